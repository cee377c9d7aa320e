use crate::observe::cut::Verdict;
use crate::wire::ErrorApi;
use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};

/// A response extension through which the exchange's [`Verdict`] comes. It can be cloned, awaited, or read
/// without waiting.
///
/// The verdict is in the response's body, so it comes only as the body is read: at the protocol's last event,
/// or as `unknown` when the body is dropped before that.
#[derive(Clone)]
pub struct VerdictHandle {
    slot: Arc<VerdictSlot>,
    pub(super) is_stream: bool,
    /// Its layer gave the request a window, or showed that it fits.
    pub(super) knows_window: bool,
    /// The exchange is a dry run, so no layer may act on its verdict.
    pub(super) changes_nothing: bool,
    /// How the exchange's API writes errors.
    pub(super) errors: Option<&'static ErrorApi>,
}

#[derive(Default)]
struct VerdictSlot {
    verdict: OnceLock<Verdict>,
    waiting: Mutex<Vec<Waker>>,
    /// A layer outside acts on the verdict.
    is_counted_on: AtomicBool,
}

impl VerdictHandle {
    pub(super) fn new() -> Self {
        Self {
            slot: Arc::default(),
            is_stream: false,
            knows_window: false,
            changes_nothing: false,
            errors: None,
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
        self.slot.verdict.get_or_init(|| verdict);
        let waiting = std::mem::take(
            &mut *self
                .slot
                .waiting
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        );
        waiting.into_iter().for_each(Waker::wake);
    }
}

impl Future for VerdictHandle {
    type Output = Verdict;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Verdict> {
        // Looking under the lock means that `resolve` can't slip in between the look and the waker.
        let mut waiting = self
            .slot
            .waiting
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(verdict) = self.get() {
            return Poll::Ready(verdict.clone());
        }
        if !waiting.iter().any(|waker| waker.will_wake(cx.waker())) {
            waiting.push(cx.waker().clone());
        }
        Poll::Pending
    }
}

impl fmt::Debug for VerdictHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VerdictHandle").field(&self.get()).finish()
    }
}
