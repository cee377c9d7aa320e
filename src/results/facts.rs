//! Tells the texts whose whitespace is no noise.

use super::colour::visible_start;
use crate::scan;

/// What test runners start a line with when they show two values.
const COMPARISON_LABELS: [&str; 10] = [
    "expected", "expect(", "received", "actual", "want:", "wanted", "got:", "left:", "right:",
    "assert",
];
const COMPARISON_WORDS: [&str; 4] = [
    "AssertionError",
    "AssertionFailed",
    "railing whitespace",
    "railing space",
];

#[derive(Default)]
struct Signs {
    removed: bool,
    added: bool,
    heading: bool,
    /// A fence, or two spaces that break a line.
    markdown_whitespace: bool,
}

/// Whether the text compares two values, which may differ only in their whitespace, or is a page in
/// Markdown, which an agent may write back.
pub(super) fn whitespace_matters(text: &str) -> bool {
    let mut signs = Signs::default();
    for line in scan::lines(text) {
        let start = visible_start(line);
        // pytest puts an `E` before each line of a failure.
        let start = start.strip_prefix("E ").map_or(start, visible_start);
        match start.as_bytes() {
            // Rules and the borders of tables are no signs.
            [b'-', b'-', ..] | [b'+', b'-' | b'=', ..] => {}
            [b'-' | b'<', b' ' | b'\t', ..] | [b'-', ..] => signs.removed = true,
            [b'>', b' ' | b'\t', ..] | [b'+', ..] => signs.added = true,
            [b'#', ..] => {
                signs.heading |=
                    line.trim_start_matches('#').starts_with(' ') && line.starts_with('#')
            }
            [b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..] => signs.markdown_whitespace = true,
            _ if starts_with_label(start) => return true,
            _ => {}
        }
        signs.markdown_whitespace |= matches!(
            line.trim_end_matches('\r').as_bytes(),
            [.., b'!'..=u8::MAX, b' ', b' ']
        );
    }
    (signs.removed && signs.added)
        || (signs.heading && signs.markdown_whitespace)
        || COMPARISON_WORDS.iter().any(|word| text.contains(word))
}

fn starts_with_label(text: &str) -> bool {
    let bytes = text.as_bytes();
    let first = bytes.first().map(u8::to_ascii_lowercase);
    // The first letter alone rules out most lines, and costs far less to compare.
    COMPARISON_LABELS
        .iter()
        .map(|label| label.as_bytes())
        .any(|label| {
            label.first() == first.as_ref()
                && bytes
                    .get(..label.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(label))
        })
}

/// Whether tabs separate cells in this text, so that a last one stands for an empty cell.
pub(super) fn has_tab_cells(text: &str) -> bool {
    if memchr::memchr(b'\t', text.as_bytes()).is_none() {
        return false;
    }
    let mut rows = 0;
    for line in scan::lines(text) {
        let cells = line.trim_start_matches([' ', '\t']);
        if cells.trim_ascii_end().contains('\t') {
            return true;
        }
        rows += usize::from(cells.trim_end_matches('\r').ends_with('\t'));
    }
    rows > 1
}
