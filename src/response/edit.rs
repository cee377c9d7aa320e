//! Takes the usage event that we asked for out of a stream again. Its `choices` is empty, which
//! breaks clients that don't expect it.

use crate::json::{Kind, Tape};
use std::borrow::Cow;

/// A longer line is not that event, and is not held.
const MAX_LINE_BYTES: usize = 16 << 10;
const EMPTY_DELTA: &str = r#"[{"index":0,"delta":{},"finish_reason":null}]"#;

#[derive(Default)]
pub(crate) struct UsageFilter {
    /// The start of a line that has not ended yet.
    held: Vec<u8>,
    state: FilterState,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum FilterState {
    #[default]
    Reading,
    /// The start of this line has gone on already.
    InLongLine,
    /// The blank line after the event goes with it.
    AfterUsage,
}

impl UsageFilter {
    pub fn pass<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        let is_whole_lines =
            self.held.is_empty() && self.state == FilterState::Reading && chunk.ends_with(b"\n");
        if is_whole_lines && !states_size(chunk) {
            return chunk.into();
        }
        let mut out = Vec::with_capacity(self.held.len() + chunk.len());
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            let ends_line = piece.ends_with(b"\n");
            if self.state == FilterState::InLongLine
                || self.held.len() + piece.len() > MAX_LINE_BYTES
            {
                out.append(&mut self.held);
                out.extend_from_slice(piece);
                self.state = if ends_line {
                    FilterState::Reading
                } else {
                    FilterState::InLongLine
                };
                continue;
            }
            self.held.extend_from_slice(piece);
            if ends_line {
                self.end_line(&mut out);
            }
        }
        out.into()
    }

    fn end_line(&mut self, out: &mut Vec<u8>) {
        let is_its_blank =
            self.state == FilterState::AfterUsage && self.held.trim_ascii().is_empty();
        self.state = FilterState::Reading;
        match without_usage(&self.held) {
            Some(rest) if rest.is_empty() => self.state = FilterState::AfterUsage,
            Some(rest) => out.extend_from_slice(rest.as_bytes()),
            None if is_its_blank => {}
            None => out.extend_from_slice(&self.held),
        }
        self.held.clear();
    }

    pub fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

fn states_size(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"prompt_tokens").is_some()
}

/// What stays of a line that is the usage event. That is nothing, unless llama.cpp has moved its
/// `timings` there. Then it is an event with those and an empty delta.
fn without_usage(line: &[u8]) -> Option<String> {
    if !states_size(line) {
        return None;
    }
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
