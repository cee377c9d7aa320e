//! How a verdict gets from the response's body to whoever waits for it.

use crate::base::monitor::Monitor;
use crate::cut::Verdict;
use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

/// A response extension through which the exchange's [`Verdict`] comes. It can be cloned, awaited, or read
/// without waiting.
///
/// The verdict is in the response's body, so it comes only as the body is read: at the protocol's last event,
/// or as `unknown` when the body is dropped before that.
#[derive(Clone)]
pub struct VerdictHandle {
    slot: Arc<VerdictSlot>,
    pub(super) is_stream: bool,
    /// Its layer gave the request a window, showed that it fits, or checked its messages.
    pub(super) knows_server: bool,
    /// The exchange is a dry run, so no layer may act on its verdict.
    pub(super) changes_nothing: bool,
    /// A proven cut reaches the client as the API's own error.
    pub(super) answers_cuts: bool,
}

#[derive(Default)]
struct VerdictSlot {
    verdict: OnceLock<Verdict>,
    arrival: Monitor<()>,
    /// A layer outside acts on the verdict.
    is_counted_on: AtomicBool,
}

impl VerdictHandle {
    pub(super) fn new() -> Self {
        Self {
            slot: Arc::default(),
            is_stream: false,
            knows_server: false,
            changes_nothing: false,
            answers_cuts: false,
        }
    }

    /// The verdict, if it has come.
    pub fn get(&self) -> Option<&Verdict> {
        self.slot.verdict.get()
    }

    pub(super) fn count_on(&self) {
        self.slot.is_counted_on.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_counted_on(&self) -> bool {
        self.slot.is_counted_on.load(Ordering::Relaxed)
    }

    pub(super) fn resolve(&self, verdict: Verdict) {
        self.slot
            .arrival
            .update(|()| _ = self.slot.verdict.set(verdict));
    }
}

impl Future for VerdictHandle {
    type Output = Verdict;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Verdict> {
        self.slot.arrival.poll(cx.waker(), |()| self.get().cloned())
    }
}

impl fmt::Debug for VerdictHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VerdictHandle").field(&self.get()).finish()
    }
}
