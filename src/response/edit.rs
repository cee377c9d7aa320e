//! Takes the usage event that we asked for out of a stream again. Its `choices` is empty, which
//! breaks clients that don't expect it.

use crate::json::{Kind, Tape};
use std::borrow::Cow;

/// A longer line is not that event, and is not held.
const MAX_LINE_BYTES: usize = 16 << 10;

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
        let is_usage = is_usage_alone(&self.held);
        let is_its_blank =
            self.state == FilterState::AfterUsage && self.held.trim_ascii().is_empty();
        if !is_usage && !is_its_blank {
            out.extend_from_slice(&self.held);
        }
        self.held.clear();
        self.state = if is_usage {
            FilterState::AfterUsage
        } else {
            FilterState::Reading
        };
    }

    pub fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

fn states_size(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"prompt_tokens").is_some()
}

fn is_usage_alone(line: &[u8]) -> bool {
    if !states_size(line) {
        return false;
    }
    let Some(Ok(data)) = line.strip_prefix(b"data:").map(str::from_utf8) else {
        return false;
    };
    Tape::default().parse(data).is_ok_and(|event| {
        event.get("usage").kind() == Kind::Object
            && event.get("choices").elements().next().is_none()
    })
}
