//! Takes the usage event that we asked for out of a Chat stream again. Its `choices` is empty, which breaks
//! clients that don't expect it.

use crate::json::{Kind, Tape};
use std::borrow::Cow;

/// A longer line is not that event, and is not held.
const MAX_LINE: usize = 16 << 10;

#[derive(Default)]
pub(in crate::cut) struct UsageFilter {
    held: Vec<u8>,
    /// The start of this line has gone on already.
    passing: bool,
    /// The blank line after the event goes with it.
    just_dropped: bool,
}

impl UsageFilter {
    pub fn pass<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        let is_whole_lines =
            self.held.is_empty() && !self.passing && !self.just_dropped && chunk.ends_with(b"\n");
        if is_whole_lines && !has_figure(chunk) {
            return chunk.into();
        }
        let mut out = Vec::with_capacity(self.held.len() + chunk.len());
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            let ends_line = piece.ends_with(b"\n");
            if self.passing || self.held.len() + piece.len() > MAX_LINE {
                out.append(&mut self.held);
                out.extend_from_slice(piece);
                (self.passing, self.just_dropped) = (!ends_line, false);
                continue;
            }
            self.held.extend_from_slice(piece);
            if ends_line {
                let is_its_blank = self.just_dropped && self.held.trim_ascii().is_empty();
                self.just_dropped = is_usage_alone(&self.held);
                if is_its_blank || self.just_dropped {
                    self.held.clear();
                }
                out.append(&mut self.held);
            }
        }
        out.into()
    }

    pub fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

fn has_figure(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"prompt_tokens").is_some()
}

fn is_usage_alone(line: &[u8]) -> bool {
    let data = line
        .strip_prefix(b"data:")
        .filter(|data| has_figure(data))
        .and_then(|data| str::from_utf8(data).ok());
    data.is_some_and(|data| {
        Tape::default().parse(data).is_ok_and(|event| {
            event.get("usage").kind() == Kind::Object
                && event.get("choices").elements().next().is_none()
        })
    })
}
