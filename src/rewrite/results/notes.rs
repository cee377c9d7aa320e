//! Notes in brackets, which stand in place of whole lines or before them. They are written once,
//! and never two on the same lines, so that each can be undone on its own.

use crate::simd::scan::{self, first_line};

/// A note must save this many times its own bytes, since its words cost more tokens than most.
pub(super) const GAIN: usize = 2;
/// Texts of more lines than this get no notes.
const MAX_LINES: usize = 1 << 18;

/// Looks at the first line of a text, and at as many after it as it likes.
pub(super) type LineRule = fn(&str) -> Taken;

/// What a rule makes of the first lines.
pub(crate) struct Taken {
    /// Their length, without the last line break.
    pub bytes: usize,
    /// What stands for them, if not they themselves.
    pub written: Option<String>,
}

impl Taken {
    pub fn unchanged(bytes: usize) -> Self {
        Self {
            bytes,
            written: None,
        }
    }

    pub fn written(bytes: usize, text: String) -> Self {
        Self {
            bytes,
            written: Some(text),
        }
    }
}

/// The first lines without their last line break, if there are that many.
pub(super) fn first_lines(text: &str, count: usize) -> Option<&str> {
    let mut ends = scan::places(text.as_bytes(), [b'\n']).chain([text.len()]);
    Some(&text[..ends.nth(count.checked_sub(1)?)?])
}

pub(super) fn count_breaks(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

pub(super) fn takes_notes(text: &str) -> bool {
    text.len() < MAX_LINES || count_breaks(text) < MAX_LINES
}

/// What follows the bracket, in each line that starts with one.
pub(super) fn bracketed(text: &str) -> impl Iterator<Item = &str> {
    let later = scan::pairs(text.as_bytes(), [b'\n'], [b'[']).map(|at| &text[at + "\n[".len()..]);
    text.strip_prefix('[').into_iter().chain(later)
}

/// Whether a note has `lead`, a number, and `sequel`.
pub(super) fn counts(note: &str, lead: &str, sequel: &str) -> bool {
    let rest = note.strip_prefix(lead);
    rest.is_some_and(|rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with(sequel)
    })
}

pub(super) fn has_any_note(text: &str) -> bool {
    bracketed(text).any(is_any_note)
}

pub(super) fn is_any_note(note: &str) -> bool {
    is_reference(note)
        || counts(note, "the next ", " lines start with ")
        || counts(note, "", " more lines from there")
        || counts(note, "the next ", " lines are grouped ")
        || note.starts_with("one space of indentation ")
}

/// `note` is what follows a line's bracket.
pub(super) fn is_reference(note: &str) -> bool {
    note.starts_with("same as the result of ") || counts(note, "", " lines as in the result of ")
}

pub(crate) fn has_reference(text: &str) -> bool {
    bracketed(text).any(is_reference)
}

pub(crate) fn is_whole_reference(text: &str) -> bool {
    text.starts_with("[same as the result of ")
}

/// The first lines that belong together: a note with the lines that it speaks of, or else one.
pub(super) fn group(text: &str) -> &str {
    let first = first_line(text);
    let announced = || {
        let (count, sequel) = first.strip_prefix("[the next ")?.split_once(" lines ")?;
        let is_note = sequel.starts_with("start with ") || sequel.starts_with("are grouped ");
        is_note.then_some(count)?.parse::<usize>().ok()
    };
    match announced() {
        Some(count) => first_lines(text, count.saturating_add(1)).unwrap_or(text),
        None => first,
    }
}

/// About how many tokens a text has: its words, its numbers by threes, and its runs of signs.
pub(super) fn rough_tokens(text: &str) -> usize {
    const DIGITS_PER_TOKEN: usize = 3;
    let class = |byte: &u8| {
        (
            byte.is_ascii_alphabetic() || !byte.is_ascii(),
            byte.is_ascii_digit(),
            byte.is_ascii_whitespace(),
        )
    };
    let runs = text
        .as_bytes()
        .chunk_by(|one, next| class(one) == class(next));
    runs.map(|run| match run {
        [b'0'..=b'9', ..] => run.len().div_ceil(DIGITS_PER_TOKEN),
        // A lone space or slash joins the word after it.
        [b' ' | b'/' | b'_' | b'.'] => 0,
        _ => 1,
    })
    .sum()
}

/// Goes through a text's lines with some rules, of which the first that writes something counts.
pub(super) fn apply(text: &str, rules: &[LineRule]) -> Option<String> {
    rewrite(text, |rest| {
        let mut passed = 0;
        for rule in rules {
            let taken = rule(rest);
            if taken.written.is_some() {
                return taken;
            }
            passed = passed.max(taken.bytes);
        }
        Taken::unchanged(passed)
    })
}

/// Goes through a text's lines with one rule. `None` if it writes nothing.
pub(super) fn rewrite(text: &str, mut rule: impl FnMut(&str) -> Taken) -> Option<String> {
    let mut out = String::new();
    let mut at = 0;
    let mut copied = 0;
    while at < text.len() {
        let taken = rule(&text[at..]);
        if let Some(written) = taken.written {
            if copied == 0 {
                out.reserve_exact(text.len());
            }
            out.extend([&text[copied..at], &written]);
            copied = at + taken.bytes;
        }
        at += taken.bytes + 1;
    }
    (copied > 0).then(|| out + &text[copied..])
}
