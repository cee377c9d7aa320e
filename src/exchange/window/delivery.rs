//! The response that the client gets. It names the model that the client asked for.

use super::ledger::Seat;
use super::need::Attempt;
use crate::exchange::watch::Watch;
use crate::response::{ResponseHead, WholeEvents};
use crate::wire::{self, ErrorApi};
use memchr::memmem;
use std::borrow::Cow;

pub(crate) struct Delivery {
    watch: Watch,
    /// What was read before it was known that the client gets this response.
    start: Vec<u8>,
    attempt: Attempt,
    /// The derived model's name and the client's, each as a member.
    names: Option<[String; 2]>,
    stream: Option<StreamGuard>,
    has_ended: bool,
}

/// A stream on `/v1` can't be taken back if it proves to be cut. The next request then gets a larger
/// window; if there is none, the stream ends with an error.
struct StreamGuard {
    events: WholeEvents,
    errors: &'static ErrorApi,
    seat: Seat,
}

impl Delivery {
    pub(super) fn new(watch: Watch, start: Vec<u8>, attempt: Attempt) -> Self {
        Self {
            watch,
            start,
            attempt,
            names: None,
            stream: None,
            has_ended: false,
        }
    }

    pub(super) fn rename(&mut self, derived: &str, own: &str) {
        self.names = Some([derived, own].map(wire::model_member));
    }

    pub(super) fn guard(&mut self, head: &ResponseHead, errors: &'static ErrorApi, seat: Seat) {
        self.stream = WholeEvents::of(head).map(|events| StreamGuard {
            events,
            errors,
            seat,
        });
    }

    pub fn window(&self) -> Option<u64> {
        self.attempt.window
    }

    /// The prompt's size, once the response has stated it.
    pub fn processed(&self) -> Option<u64> {
        self.watch.verdict()?.processed
    }

    /// Whether the bytes may differ from the server's.
    pub fn changes_response(&self) -> bool {
        self.names.is_some() || self.stream.is_some() || self.watch.changes_response()
    }

    /// Whether an error of ours has ended the stream.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// The first bytes to pass on.
    pub fn take_start(&mut self) -> Vec<u8> {
        let start = std::mem::take(&mut self.start);
        self.renamed(start)
    }

    /// The bytes to pass on for a later chunk.
    pub fn pass<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        let chunk = self.watch.feed(chunk);
        if let Some(error) = self.act_on_cut() {
            return error.into();
        }
        match &mut self.stream {
            Some(stream) => {
                let events = stream.events.pass(&chunk);
                self.renamed(events).into()
            }
            None => chunk,
        }
    }

    /// At the response's end: the last bytes to pass on.
    pub fn finish(&mut self) -> Vec<u8> {
        self.watch.finish();
        self.act_on_cut().unwrap_or_else(|| {
            let mut rest = self
                .stream
                .as_mut()
                .map(|stream| stream.events.flush())
                .unwrap_or_default();
            rest.extend(self.watch.flush());
            self.renamed(rest)
        })
    }

    /// The stream's end, if that is to be an error.
    fn act_on_cut(&mut self) -> Option<Vec<u8>> {
        let verdict = self
            .watch
            .verdict()
            .filter(|verdict| verdict.is_too_long() && self.attempt.explains(verdict.processed))?;
        let stream = self.stream.as_mut()?;
        if self.attempt.next.is_some() {
            stream
                .seat
                .update(|model| model.grown = model.grown.max(self.attempt.next));
            return None;
        }
        self.has_ended = verdict.is_cut();
        let error = || {
            stream
                .errors
                .last_event(verdict.as_error(), &verdict.to_string())
        };
        self.has_ended
            .then(error)
            .map(|error| stream.events.end_with(error))
    }

    fn renamed(&self, bytes: Vec<u8>) -> Vec<u8> {
        let Some([derived, own]) = &self.names else {
            return bytes;
        };
        let (mut out, mut copied) = (Vec::with_capacity(bytes.len()), 0);
        for at in memmem::find_iter(&bytes, derived) {
            out.extend_from_slice(&bytes[copied..at]);
            out.extend_from_slice(own.as_bytes());
            copied = at + derived.len();
        }
        out.extend_from_slice(&bytes[copied..]);
        out
    }
}
