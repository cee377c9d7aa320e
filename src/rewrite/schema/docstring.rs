//! Takes out what a description owes to having been a docstring: its margin and its surplus blank lines.

use crate::json::is_space;
use crate::simd::scan;

const BLANKS: [char; 2] = [' ', '\t'];
/// A docstring stands in a function, so its margin is at least one level of code.
const MIN_MARGIN: usize = 4;

/// The dedented text, or `None` if nothing changes.
pub(super) fn dedent(text: &str) -> Option<String> {
    let is_plain = memchr::memchr(b'\n', text.as_bytes()).is_none()
        && text.trim_matches(is_space).len() == text.len();
    if is_plain || text.chars().all(is_space) {
        return None;
    }
    let mut out = dedent_once(text);
    if out.len() >= text.len() {
        return None;
    }
    // "Title\n    code" would now read as a docstring whose margin is still there. A leading line break keeps
    // the indentation of its code from being taken on a second run.
    if dedent_once(&out) != out {
        out.insert(0, '\n');
    }
    (out.len() < text.len()).then_some(out)
}

pub(super) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(BLANKS).len()]
}

pub(super) fn is_fence(line: &str) -> bool {
    let line = line.trim_start_matches(BLANKS);
    (line.starts_with("```") && !line.trim_start_matches('`').contains('`'))
        || line.starts_with("~~~")
}

fn dedent_once(text: &str) -> String {
    let margin = margin(text);
    let mut out = String::with_capacity(text.len() + 1);
    let mut fenced = false;
    let mut blank_before = false;
    for line in scan::lines(text) {
        let has_margin = common_start(line, margin).len() == margin.len();
        let line = if has_margin {
            &line[margin.len()..]
        } else {
            line
        };
        let blank = line.chars().all(is_space);
        if blank && !fenced && (blank_before || out.is_empty()) {
            continue;
        }
        fenced ^= is_fence(line);
        out.push_str(if fenced {
            line
        } else {
            line.trim_end_matches(is_space)
        });
        out.push('\n');
        blank_before = blank;
    }
    out.truncate(out.trim_end_matches(is_space).len());
    out
}

/// The indentation that the lines share. A docstring's first line follows its quotes, and so may lack it.
fn margin(text: &str) -> &str {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let indentations = scan::lines(rest)
        .filter(|line| !line.chars().all(is_space))
        .map(indentation);
    let Some(shared) = indentations.reduce(common_start) else {
        return indentation(first);
    };
    // The closing quotes stand at the margin.
    let closing = rest
        .rsplit('\n')
        .next()
        .filter(|last| !last.is_empty() && indentation(last) == *last);
    if first.chars().all(is_space) {
        shared
    } else if !indentation(first).is_empty() {
        common_start(shared, indentation(first))
    } else if let Some(closing) = closing {
        common_start(shared, closing)
    } else if first.trim_end_matches(is_space).ends_with(':')
        || is_fence(first)
        || (shared.len() < MIN_MARGIN && !shared.contains('\t'))
    {
        // The indentation means something: a list under its heading, or code.
        ""
    } else {
        shared
    }
}

fn common_start<'a>(a: &'a str, b: &'a str) -> &'a str {
    &a[..a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()]
}
