//! Tells the texts whose whitespace is no noise.

use crate::json::offset_in;
use crate::rewrite::results::colour::visible_start;
use crate::rewrite::results::json_lines::json_spans;
use crate::simd::scan;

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

/// Clients put up to five lines about the command above its output.
const MAX_HEADER_LINES: usize = 6;

#[derive(Default)]
struct Signs {
    removed: bool,
    added: bool,
    heading: bool,
    /// Two spaces that break a line.
    line_break: bool,
}

/// Whether the text compares two values, which may differ only in their whitespace, quotes code in a
/// fence, or is a page in Markdown, which an agent may write back.
pub(crate) fn whitespace_matters(text: &str) -> bool {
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
            [b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..] => return true,
            _ if starts_with_label(start) => return true,
            _ => {}
        }
        signs.line_break |= matches!(
            line.trim_end_matches('\r').as_bytes(),
            [.., b'!'..=u8::MAX, b' ', b' ']
        );
    }
    (signs.removed && signs.added)
        || (signs.heading && signs.line_break)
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

/// Whether the text is JSON at the margin, with at most a few other lines around it. JSON in a longer
/// text, or indented in a block of YAML, is part of that document.
pub(crate) fn is_json_with_header(text: &str) -> bool {
    let count = |lines: &str| {
        let filled = scan::lines(lines).filter(|line| !line.trim_ascii().is_empty());
        filled.take(MAX_HEADER_LINES + 1).count()
    };
    let mut other_lines = 0;
    let mut read = 0;
    for span in json_spans(text).map_while(Result::ok) {
        let before = &text[read..offset_in(text, span)];
        other_lines += count(before);
        if other_lines > MAX_HEADER_LINES || before.ends_with([' ', '\t']) {
            return false;
        }
        read += before.len() + span.len();
    }
    other_lines + count(&text[read..]) <= MAX_HEADER_LINES
}
