//! Finds the JSON objects and arrays that fill whole lines of a text.

use crate::base::limits::MAX_RESULT_DEPTH;
use crate::base::reason::Reason;
use crate::json::{Fault, offset_in, value_end};
use crate::simd::scan;

/// The text with each such value that `shorten` changes replaced, or `None` if it changes none.
pub(super) fn rewrite_json_spans(
    text: &str,
    mut shorten: impl FnMut(&str) -> Option<String>,
) -> Result<Option<String>, Reason> {
    let mut out = String::new();
    let mut copied = 0;
    for span in json_spans(text) {
        let span = span?;
        if let Some(shorter) = shorten(span) {
            let start = offset_in(text, span);
            if copied == 0 {
                out.reserve_exact(text.len() - span.len() + shorter.len());
            }
            out.extend([&text[copied..start], &shorter]);
            copied = start + span.len();
        }
    }
    Ok((copied > 0).then(|| out + &text[copied..]))
}

/// Each such value, without the indentation before it and the blanks after it.
pub(super) fn json_spans(text: &str) -> impl Iterator<Item = Result<&str, Reason>> {
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    std::iter::from_fn(move || {
        while let Some(at) = scan::line_heads(rest, [b'{'..=b'{', b'['..=b'[']).next() {
            let line = &rest[at..];
            let stop = match value_end(line, MAX_RESULT_DEPTH) {
                Ok(end) if ends_line(&line[end..]) => {
                    rest = next_line(&line[end..]);
                    return Some(Ok(&line[..end]));
                }
                Ok(stop) | Err(Fault::Syntax(stop)) => stop,
                Err(Fault::TooDeep(_)) => {
                    rest = "";
                    return Some(Err(Reason::TooDeep));
                }
            };
            // Going on at the line where it failed keeps the time linear, and broken JSON in one piece.
            rest = match memchr::memrchr(b'\n', &line.as_bytes()[..stop]) {
                Some(at) => &line[at + 1..],
                None => next_line(line),
            };
        }
        None
    })
}

fn next_line(text: &str) -> &str {
    memchr::memchr(b'\n', text.as_bytes()).map_or("", |at| &text[at + 1..])
}

fn ends_line(rest: &str) -> bool {
    matches!(
        rest.trim_start_matches([' ', '\t', '\r']).as_bytes(),
        [] | [b'\n', ..]
    )
}
