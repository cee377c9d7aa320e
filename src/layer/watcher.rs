//! Carries one exchange's verdict from its watch to the hook, the log and the handle, exactly once.

use super::VerdictHandle;
use super::pipeline::Hook;
use crate::cut::{Doubt, Outcome, Verdict, Watch};
use crate::telemetry;
use bytes::Bytes;
use std::borrow::Cow;

pub(super) struct Watcher {
    /// `None` if the request could not be read.
    watch: Option<Watch>,
    hook: Option<Hook<Verdict>>,
    tag: Option<String>,
    handle: VerdictHandle,
}

impl Watcher {
    pub fn new(watch: Option<Watch>, hook: Option<Hook<Verdict>>, tag: Option<String>) -> Box<Self> {
        Box::new(Self { watch, hook, tag, handle: VerdictHandle::new() })
    }

    pub fn respond(&mut self, response: &mut http::response::Parts) {
        match &mut self.watch {
            None => self.give_up(Doubt::UnreadRequest),
            Some(watch) => {
                watch.respond(
                    response.status.as_u16(),
                    response.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())),
                );
                self.handle.is_stream = watch.is_stream();
                if watch.changes_response() {
                    response.headers.remove(http::header::CONTENT_LENGTH);
                }
            }
        }
        response.extensions.insert(self.handle.clone());
    }

    pub fn changes_response(&self) -> bool {
        self.watch.as_ref().is_some_and(Watch::changes_response)
    }

    /// Returns the bytes to pass on.
    pub fn feed(&mut self, mut chunk: Bytes) -> Bytes {
        if let Some(Cow::Owned(changed)) = self.watch.as_mut().map(|watch| watch.feed(&chunk)) {
            chunk = changed.into();
        }
        self.publish();
        chunk
    }

    /// Returns the bytes that were still held.
    pub fn finish(&mut self) -> Bytes {
        let Some(watch) = &mut self.watch else { return Bytes::new() };
        watch.finish();
        let held = watch.flush();
        self.publish();
        held.into()
    }

    pub fn give_up(&mut self, doubt: Doubt) {
        if let Some(watch) = &mut self.watch {
            watch.give_up(doubt);
        }
        self.publish();
    }

    fn publish(&mut self) {
        if self.handle.get().is_some() {
            return;
        }
        let unread = || Some(Verdict::new(Outcome::Unknown(Doubt::UnreadRequest)));
        let Some(mut verdict) = self.watch.as_ref().map_or_else(unread, |watch| watch.verdict().cloned())
        else {
            return;
        };
        verdict.tag = self.tag.take();
        telemetry::verdict(&verdict);
        // Taken, so that a hook that panics is not called again as the body is dropped.
        if let Some(hook) = self.hook.take() {
            hook(&verdict);
        }
        self.handle.resolve(verdict);
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.give_up(Doubt::Abandoned);
    }
}
