//! The only code that changes a response. It holds no more than the event that it edits.

use super::splitter::{BodyLayout, Boundary, EventSplitter};
use crate::json::{Kind, Tape};
use memchr::memmem;

/// A longer event goes on in pieces, as it is.
const MAX_EVENT_BYTES: usize = 16 << 20;
/// A longer line is not the usage event.
const MAX_USAGE_BYTES: usize = 16 << 10;
const EMPTY_DELTA: &str = r#"[{"index":0,"delta":{},"finish_reason":null}]"#;

#[derive(Default)]
pub(crate) struct ResponseEditor {
    /// Takes out the usage event that we asked for. Its `choices` is empty, which breaks clients that don't expect it.
    pub drops_usage: bool,
    /// The derived model's name, and the client's to put in its place, each as a member.
    pub names: Option<[String; 2]>,
    /// Passes on only whole events, so that the stream can end with one of ours.
    pub keeps_events_whole: bool,
    splitter: EventSplitter,
    held: Vec<u8>,
    /// The size of `held` before any edit.
    pub held_input: usize,
    /// Where the line or object that has not ended starts in `held`.
    open_from: usize,
    /// The blank line after the usage event goes with it.
    follows_usage: bool,
    has_passed: bool,
}

impl ResponseEditor {
    /// The bytes to pass on for this chunk.
    pub fn pass(&mut self, mut chunk: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(chunk.len());
        while !chunk.is_empty() {
            let piece = self.splitter.next_piece(&mut chunk);
            self.held.extend_from_slice(piece);
            self.held_input += piece.len();
            let may_go = match self.splitter.boundary {
                Boundary::None => false,
                Boundary::Line => !self.keeps_events_whole,
                Boundary::Event => true,
            };
            if self.splitter.boundary != Boundary::None {
                self.edit_last();
            }
            if may_go || self.held.len() > self.max_held_bytes() {
                self.has_passed |= self.splitter.layout != BodyLayout::Unseen;
                out.append(&mut self.held);
                self.open_from = 0;
                self.held_input = 0;
            }
        }
        out
    }

    fn max_held_bytes(&self) -> usize {
        if self.keeps_events_whole || self.names.is_some() {
            MAX_EVENT_BYTES
        } else if self.drops_usage {
            MAX_USAGE_BYTES
        } else {
            0
        }
    }

    /// Edits the line or object that has just ended.
    fn edit_last(&mut self) {
        let follows_usage = std::mem::take(&mut self.follows_usage);
        let last = &self.held[self.open_from..];
        let rest = match self.splitter.boundary {
            Boundary::Event if follows_usage => Some(String::new()),
            Boundary::Line if self.drops_usage => without_usage(last),
            _ => None,
        };
        if let Some(rest) = rest {
            self.follows_usage = rest.is_empty() && self.splitter.boundary == Boundary::Line;
            self.held.splice(self.open_from.., rest.into_bytes());
        }
        if let Some([derived, own]) = &self.names
            && let Some(at) = memmem::find(&self.held[self.open_from..], derived.as_bytes())
        {
            let start = self.open_from + at;
            self.held.splice(start..start + derived.len(), own.bytes());
        }
        self.open_from = self.held.len();
    }

    /// At the response's end: what is still held.
    pub fn flush(&mut self) -> Vec<u8> {
        self.open_from = 0;
        self.held_input = 0;
        std::mem::take(&mut self.held)
    }

    /// The bytes that end the stream with `event`, in place of what is held and of `chunk`.
    pub fn end_with(&mut self, chunk: &[u8], event: Vec<u8>) -> Vec<u8> {
        let has_passed = self.has_passed;
        if self.splitter.layout == BodyLayout::Unseen {
            self.pass(chunk);
        }
        self.flush();
        if self.splitter.layout != BodyLayout::Array {
            return event;
        }
        let element = event.strip_prefix(b"data:").unwrap_or(&event).trim_ascii();
        [if has_passed { b"," } else { b"[" }, element, b"]"].concat()
    }
}

/// What stays of a line that is the usage event. That is nothing, unless llama.cpp has moved its
/// `timings` there. Then it is an event with those and an empty delta.
fn without_usage(line: &[u8]) -> Option<String> {
    memmem::find(line, b"prompt_tokens")?;
    let data = str::from_utf8(line.strip_prefix(b"data:")?).ok()?;
    let mut tape = Tape::default();
    let event = tape.parse(data).ok()?;
    let [usage, choices, timings] = event.fields(["usage", "choices", "timings"]);
    if usage.kind() != Kind::Object || choices.elements().next().is_some() {
        return None;
    }
    if !timings.is_set() {
        return Some(String::new());
    }
    let others = event
        .members()
        .filter(|(key, _)| !key.is("usage") && !key.is("choices"));
    let others: String = others
        .map(|(key, value)| format!(",\"{}\":{}", key.0, value.raw()))
        .collect();
    let line_end = &data[data.trim_ascii_end().len()..];
    Some(format!(
        "data: {{\"choices\":{EMPTY_DELTA}{others}}}{line_end}"
    ))
}
