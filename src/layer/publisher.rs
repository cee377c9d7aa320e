//! Carries one exchange's verdict from its watch to the hook, the log and the handle, exactly once.

use super::convert::pairs;
use super::handle::VerdictHandle;
use super::state::{Hook, LayerState};
use super::telemetry;
use crate::base::doubt::Doubt;
use crate::exchange::{Watch, WindowNote};
use crate::observe::cut::Verdict;
use bytes::Bytes;
use std::borrow::Cow;

pub(super) struct VerdictPublisher {
    watch: Watch,
    hook: Option<Hook<Verdict>>,
    handle: VerdictHandle,
    /// Only its notices are told.
    only_grows: bool,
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
            only_grows: layer.engine.only_grows,
            left: None,
        })
    }

    pub fn respond(&mut self, response: &mut http::response::Parts) {
        if let Some(note) = response.extensions.get() {
            self.watch.take_note(note);
        }
        self.watch
            .respond(response.status.as_u16(), pairs(&response.headers));
        self.handle.is_stream = self.watch.is_stream();
        self.handle.errors = self.watch.errors();
        self.left = response
            .headers
            .get(http::header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        if self.changes_response() {
            response.headers.remove(http::header::CONTENT_LENGTH);
        }
        if self.only_grows {
            response
                .extensions
                .insert::<WindowNote>(self.watch.window_note());
        } else {
            response.extensions.insert(self.handle.clone());
        }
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
        let (Some(verdict), None) = (self.watch.verdict(), self.handle.get()) else {
            return;
        };
        if !self.only_grows {
            telemetry::verdict(verdict);
        }
        let is_counted_on =
            self.watch.is_counted_on || self.hook.is_some() || self.handle.is_counted_on();
        for &notice in &verdict.notices {
            telemetry::notice(notice, is_counted_on);
        }
        // Taken, so that a hook that panics is not called again as the body is dropped.
        if let Some(hook) = self.hook.take() {
            hook(verdict);
        }
        self.handle.resolve(verdict.clone());
    }
}

impl Drop for VerdictPublisher {
    fn drop(&mut self) {
        self.give_up(Doubt::Abandoned);
    }
}
