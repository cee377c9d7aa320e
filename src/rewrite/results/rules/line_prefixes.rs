//! States once the words that several lines start with: a pod's name, a date or a folder.

use crate::base::chars;
use crate::rewrite::results::notes::{Taken, first_lines, rough_tokens};
use crate::simd::scan::{self, first_line};

/// The note's own words, with a margin.
const NOTE_TOKENS: usize = 16;
const MIN_PREFIX_BYTES: usize = 8;
const MAX_PREFIX_BYTES: usize = 256;
/// How many lines in a row may fail to improve the saving. It keeps the time linear.
const TIMEOUT: usize = 16;

pub(crate) fn state_once(text: &str) -> Taken {
    let first = first_line(text);
    // An indented line is part of a tree, whose shape must show.
    if first.starts_with([' ', '\t']) {
        return Taken::unchanged(first.len());
    }
    let mut prefix = &first[..chars::boundary_before(first, MAX_PREFIX_BYTES)];
    let mut tokens = None;
    let mut best_prefix = "";
    let mut best_lines = 1;
    let mut best_saving = NOTE_TOKENS;
    for (count, line) in (2..).zip(scan::lines(text).skip(1)) {
        if tokens.is_none() || !(line.starts_with(prefix) && line.len() > prefix.len()) {
            prefix = shared_words(prefix, line, first);
            if prefix.len() < MIN_PREFIX_BYTES {
                break;
            }
            tokens = Some(rough_tokens(prefix));
        }
        let saving = (count - 1) * tokens.unwrap_or(0);
        if saving > best_saving {
            best_prefix = prefix;
            best_lines = count;
            best_saving = saving;
        } else if count > best_lines + TIMEOUT {
            break;
        }
    }
    let note = || format!("[the next {best_lines} lines start with {best_prefix}]");
    if best_lines == 1 || (best_lines - 1) * best_prefix.len() <= note().len() {
        return Taken::unchanged(first.len());
    }
    let lines = first_lines(text, best_lines).unwrap_or(text);
    let mut out = note();
    out.reserve_exact(lines.len() + 1 - best_lines * best_prefix.len());
    for line in scan::lines(lines) {
        out.extend(["\n", &line[best_prefix.len()..]]);
    }
    Taken::written(lines.len(), out)
}

/// The start that `line` shares with `prefix`, up to a sign after a word, and short of either end.
fn shared_words<'t>(prefix: &'t str, line: &str, first: &str) -> &'t str {
    let same = prefix
        .bytes()
        .zip(line.bytes())
        .take_while(|(ours, theirs)| ours == theirs)
        .count();
    let most = same.min(line.len().min(first.len()).saturating_sub(1));
    let bytes = &prefix.as_bytes()[..most];
    // A number is never cut at its point or its sign.
    let is_edge = |at: &usize| {
        matches!(
            bytes[*at],
            b' ' | b'\t' | b'/' | b'\\' | b':' | b'|' | b']' | b'=' | b'_'
        ) || (bytes[*at] == b'-' && *at > 0 && bytes[*at - 1].is_ascii_alphanumeric())
    };
    &prefix[..(0..most).rfind(is_edge).map_or(0, |at| at + 1)]
}
