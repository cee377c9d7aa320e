//! Takes spaces and tabs off the ends of lines.

use crate::json::is_space;
use crate::scan;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blanks {
    All,
    /// Those with a tab among them stay.
    ExceptCells,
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
    let (mut read, mut written) = (0, 0);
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
        let count = rest[..end]
            .iter()
            .rev()
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        let is_cells = blanks == Blanks::ExceptCells && rest[end - count..end].contains(&b'\t');
        (count > 0 && !is_cells).then_some(start + end - count..start + end)
    })
}
