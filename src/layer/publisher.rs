//! Carries one exchange's verdict from its watch to the hook, the log and the handle, exactly once.
//!
//! Two layers may judge one exchange, as when a `GrowWindowLayer` stands inside a `PromptPressLayer`. If only the inner
//! one has asked the server, its verdict counts for both. What it has logged, the outer one does not log again.

use super::convert::pairs;
use super::handle::VerdictHandle;
use super::state::{Hook, LayerState};
use super::telemetry;
use crate::base::doubt::Doubt;
use crate::cut::Verdict;
use crate::exchange::Watch;
use bytes::Bytes;
use std::borrow::Cow;

pub(super) struct VerdictPublisher {
    watch: Watch,
    hook: Option<Hook<Verdict>>,
    handle: VerdictHandle,
    /// The verdict of a layer further in.
    inner: Option<VerdictHandle>,
    /// The bytes of its `Content-Length` that are still to come. A server that passes it on does not ask for more.
    left: Option<usize>,
}

impl VerdictPublisher {
    pub fn new(watch: Watch, layer: &LayerState, changes_nothing: bool) -> Box<Self> {
        let mut handle = VerdictHandle::new();
        handle.changes_nothing = changes_nothing;
        Box::new(Self {
            watch,
            hook: layer.on_verdict.clone(),
            handle,
            inner: None,
            left: None,
        })
    }

    pub fn respond(&mut self, response: &mut http::response::Parts) {
        self.watch
            .respond(response.status.as_u16(), pairs(&response.headers));
        self.handle.is_stream = self.watch.is_stream();
        self.handle.knows_server = self.watch.knows_server();
        self.handle.answers_cuts = self.watch.answers_cuts();
        self.left = response
            .headers
            .get(http::header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        if self.changes_response() {
            response.headers.remove(http::header::CONTENT_LENGTH);
        }
        self.inner = response.extensions.insert(self.handle.clone());
        self.publish();
    }

    pub fn changes_response(&self) -> bool {
        self.watch.changes_response()
    }

    /// Returns the bytes to pass on.
    pub fn feed(&mut self, mut chunk: Bytes) -> Bytes {
        self.left = self.left.and_then(|left| left.checked_sub(chunk.len()));
        if let Cow::Owned(changed) = self.watch.feed(&chunk) {
            chunk = changed.into();
        }
        if self.left == Some(0) {
            self.watch.finish();
        }
        self.publish();
        chunk
    }

    /// Returns the bytes that were still held.
    pub fn finish(&mut self) -> Bytes {
        self.watch.finish();
        self.publish();
        self.watch.flush().into()
    }

    pub fn give_up(&mut self, doubt: Doubt) {
        self.watch.give_up(doubt);
        self.publish();
    }

    fn publish(&mut self) {
        let (Some(own), None) = (self.watch.verdict(), self.handle.get()) else {
            return;
        };
        let inner = self.inner.as_ref().and_then(VerdictHandle::get);
        let inner_knows_more = !self.handle.knows_server
            && self.inner.as_ref().is_some_and(|inner| inner.knows_server);
        let verdict = match inner {
            Some(inner) if inner_knows_more => Verdict {
                cache: own.cache.clone().or_else(|| inner.cache.clone()),
                ..inner.clone()
            },
            _ => {
                self.log_notices(own);
                own.clone()
            }
        };
        if inner.is_none_or(|inner| inner.outcome != verdict.outcome) {
            telemetry::verdict(&verdict);
        }
        if inner.is_none() {
            telemetry::usage(own);
        }
        telemetry::effects(own);
        telemetry::cache(own);
        // Taken, so that a hook that panics is not called again as the body is dropped.
        if let Some(hook) = self.hook.take() {
            hook(&verdict);
        }
        self.handle.resolve(verdict);
    }

    fn log_notices(&self, verdict: &Verdict) {
        let is_counted_on =
            self.watch.is_counted_on() || self.hook.is_some() || self.handle.is_counted_on();
        for &notice in &verdict.notices {
            telemetry::notice(notice, is_counted_on);
        }
    }
}

impl Drop for VerdictPublisher {
    fn drop(&mut self) {
        self.give_up(Doubt::Abandoned);
    }
}
