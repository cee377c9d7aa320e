//! Tells by its content that a result is text which an agent will quote: a diff or a numbered file view.

use super::source_lines::is_numbered_line;
use crate::simd::scan;
use std::ops::RangeInclusive;

/// A longer number is no line number.
const MAX_DIGITS: usize = 7;
/// `cat -n` pads its numbers to this many places.
const CAT_WIDTH: usize = 6;
/// Every line that counts here starts with one of these: a colour, a number or a sign of a diff. The
/// ranges hold a few other signs, since each further range costs time.
const HEADS: [RangeInclusive<u8>; 5] = [
    0x1b..=0x1b,
    b'*'..=b'-',
    b'0'..=b'@',
    b'L'..=b'L',
    b'd'..=b'd',
];

/// Whether the first line, or the one after a heading, has a number and a sign that sets it off.
pub(super) fn starts_as_view(text: &str) -> bool {
    let mut lines = scan::lines(text).filter(|line| !line.is_empty()).take(2);
    lines.any(|line| {
        let rest = line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
        line_number(line.as_bytes()).is_some() && rest.starts_with(['\t', '→', '|', '│'])
    })
}

/// Whether so many lines are indented, or end as statements do, that this may be a file of code or data.
/// A log or a listing has few such lines.
pub(crate) fn is_laid_out_as_source(text: &str) -> bool {
    const LINES_PER_SOURCE_LINE: usize = 3;
    let mut lines = 0;
    let mut source_lines = 0;
    for line in scan::lines(text).map(str::trim_ascii_end) {
        lines += usize::from(!line.is_empty());
        source_lines +=
            usize::from(line.starts_with([' ', '\t']) || line.ends_with(['{', '}', ';', ',']));
    }
    source_lines * LINES_PER_SOURCE_LINE >= lines
}

/// A few numbered lines that are guarded one by one don't make the whole a file's.
pub(super) fn is_file_text_throughout(text: &str) -> bool {
    let bytes = text.as_bytes();
    let line_start = |at: usize| {
        bytes[..at]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |end| end + 1)
    };
    // The latest line that has a number: where the next line starts, and that number.
    let mut numbered = None;
    for head in scan::line_heads(text, HEADS) {
        let start = line_start(head);
        let previous = || {
            start
                .checked_sub(1)
                .map_or("", |end| &text[line_start(end)..end])
        };
        let line = scan::first_line(&text[start..]);
        let visible = without_colour(line.as_bytes());
        if let Some((number, is_certain)) = line_number(visible) {
            let counts_on =
                numbered.is_some_and(|(next, before)| next == start && number == before + 1);
            if is_certain
                || (counts_on && !(is_numbered_line(previous()) && is_numbered_line(line)))
            {
                return true;
            }
            numbered = Some((start + line.len() + 1, number));
        } else if is_diff_line(previous, visible) {
            return true;
        }
    }
    false
}

fn without_colour(mut line: &[u8]) -> &[u8] {
    while let Some(rest) = line.strip_prefix(b"\x1b[") {
        let parameters = rest
            .iter()
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b';'))
            .count();
        line = rest.get(parameters + 1..).unwrap_or_default();
    }
    line
}

fn is_diff_line<'t>(previous: impl Fn() -> &'t str, line: &[u8]) -> bool {
    let previous = || without_colour(previous().as_bytes());
    match line.first() {
        Some(b'@') => {
            line.starts_with(b"@@ ") || line.starts_with(b"@@@ -") || line.trim_ascii_end() == b"@@"
        }
        Some(b'+') => line.starts_with(b"+++ ") && previous().starts_with(b"--- "),
        Some(b'-') => line.starts_with(b"--- ") && previous().starts_with(b"*** "),
        Some(b'd') => line.starts_with(b"diff --git "),
        Some(b'*') => line.starts_with(b"*** Begin Patch") || line.starts_with(b"*** Update File:"),
        Some(b'<' | b'>') => {
            line.starts_with(b"<<<<<<< ")
                || (line.get(1) == Some(&b' ') && is_change_command(previous()))
        }
        _ => false,
    }
}

/// The head of a hunk in plain `diff` output, such as `3,4c3`.
fn is_change_command(line: &[u8]) -> bool {
    let mut sides = line
        .trim_ascii_end()
        .split(|byte| matches!(byte, b'a' | b'c' | b'd'));
    let mut is_range = || {
        sides.next().is_some_and(|side| {
            !side.is_empty() && side.iter().all(|b| b.is_ascii_digit() || *b == b',')
        })
    };
    is_range() && is_range()
}

/// The number that a line starts with, and whether its form alone proves a file view.
fn line_number(line: &[u8]) -> Option<(u32, bool)> {
    let indentation = line.iter().take_while(|&&byte| byte == b' ').count();
    let text = &line[indentation..];
    let text = text.strip_prefix(b"L").unwrap_or(text);
    let digits = text
        .iter()
        .take(MAX_DIGITS + 1)
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    if !(1..=MAX_DIGITS).contains(&digits) {
        return None;
    }
    let number = text[..digits]
        .iter()
        .fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    let rest = &text[digits..];
    let certain = rest.starts_with("→".as_bytes())
        || (rest.starts_with(b"\t") && indentation + digits == CAT_WIDTH);
    let separated = matches!(
        rest,
        [] | [b'\t' | b'|' | b':' | b'-' | b' ' | b'\r' | b'#' | 0x1b, ..]
    ) || rest.starts_with("│".as_bytes());
    (certain || separated).then_some((number, certain))
}
