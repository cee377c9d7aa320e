//! Takes the padding off the ends of lines.

use crate::json::is_space;
use crate::simd::scan;
use std::ops::Range;

/// A shorter run of spaces is often part of a value.
pub(crate) const MIN_PADDING: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blanks {
    /// Any spaces and tabs, as `classic` has it.
    All,
    /// A long run of spaces after a line's text. A tab may stand for an empty cell, a line of spaces
    /// may be a file's, and spaces before a lone carriage return erase.
    Padding,
}

pub(crate) fn strip(text: &str, blanks: Blanks) -> Option<String> {
    // Providers refuse an empty result.
    if text.chars().all(is_space) {
        return None;
    }
    next_run(text.as_bytes(), 0, blanks)?;
    Some(strip_in_place(text.to_owned(), blanks))
}

/// Needs no second copy of the text.
pub(crate) fn strip_in_place(text: String, blanks: Blanks) -> String {
    let mut bytes = text.into_bytes();
    let mut read = 0;
    let mut written = 0;
    while read < bytes.len() {
        let run = next_run(&bytes, read, blanks).unwrap_or(bytes.len()..bytes.len());
        bytes.copy_within(read..run.start, written);
        written += run.start - read;
        read = run.end;
    }
    bytes.truncate(written);
    // Only ASCII has gone.
    String::from_utf8(bytes).unwrap_or_default()
}

/// The first blanks from `start` on that end a line.
fn next_run(text: &[u8], start: usize, blanks: Blanks) -> Option<Range<usize>> {
    let rest = &text[start..];
    let before_breaks = scan::pairs(rest, [b' ', b'\t'], [b'\n', b'\r']);
    let mut ends = before_breaks.map(|blank| blank + 1).chain([rest.len()]);
    ends.find_map(|end| {
        let is_blank = |byte: &&u8| **byte == b' ' || (**byte == b'\t' && blanks == Blanks::All);
        let count = rest[..end].iter().rev().take_while(is_blank).count();
        let goes = match blanks {
            Blanks::All => count > 0,
            Blanks::Padding => {
                count >= MIN_PADDING
                    && rest[..end - count]
                        .last()
                        .is_some_and(|byte| !byte.is_ascii_whitespace())
                    && matches!(rest[end..], [] | [b'\n', ..] | [b'\r', b'\n', ..])
            }
        };
        goes.then_some(start + end - count..start + end)
    })
}
