//! Notes in brackets, which stand in place of whole lines or before them. They are written once,
//! and never two on the same lines, so that each can be undone on its own.

/// A note must save this many times its own bytes, since its words cost more tokens than most.
pub(super) const GAIN: usize = 2;
/// Texts of more lines than this get no notes.
const MOST_LINES: usize = 1 << 18;

/// Looks at the first of some lines, and at as many after it as it likes.
pub(super) type LineRule = fn(&[&str]) -> Taken;

/// What a rule makes of the first lines.
pub(crate) struct Taken {
    pub lines: usize,
    /// What stands for them, if not they themselves.
    pub written: Option<String>,
}

impl Taken {
    pub fn unchanged(lines: usize) -> Self {
        Self {
            lines,
            written: None,
        }
    }

    pub fn written(lines: usize, text: String) -> Self {
        Self {
            lines,
            written: Some(text),
        }
    }
}

pub(super) fn split(text: &str) -> Option<Vec<&str>> {
    let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    (breaks < MOST_LINES).then(|| text.split('\n').collect())
}

pub(super) fn has_bracket_note(text: &str) -> bool {
    let bytes = text.as_bytes();
    let mut brackets = memchr::memchr_iter(b'[', bytes);
    brackets.any(|at| (at == 0 || bytes[at - 1] == b'\n') && is_note(&text[at + 1..]))
}

fn is_note(after_bracket: &str) -> bool {
    let counts = |lead: &str, sequel: &str| {
        let rest = after_bracket.strip_prefix(lead);
        rest.is_some_and(|rest| {
            rest.trim_start_matches(|c: char| c.is_ascii_digit())
                .starts_with(sequel)
        })
    };
    after_bracket.starts_with("same as the result of ")
        || after_bracket.starts_with("the line above, ")
        || counts("", " lines as in the result of ")
        || counts("the next ", " lines start with ")
}

/// How many of the first lines belong together: a note with the lines that it speaks of, or one.
pub(super) fn group(lines: &[&str]) -> usize {
    let announced = |line: &str| {
        let (count, _) = line
            .strip_prefix("[the next ")?
            .split_once(" lines start with ")?;
        count.parse::<usize>().ok()
    };
    match (lines.first().and_then(|line| announced(line)), lines.get(1)) {
        (Some(count), _) => count.saturating_add(1).min(lines.len()),
        (None, Some(note)) if note.starts_with("[the line above, ") => 2,
        _ => 1,
    }
}

/// Goes through a text's lines with some rules, of which the first that writes something counts.
pub(super) fn apply(text: &str, rules: &[LineRule]) -> Option<String> {
    if rules.is_empty() {
        return None;
    }
    rewrite(text, |rest| {
        let mut passed = 1;
        for rule in rules {
            let taken = rule(rest);
            if taken.written.is_some() {
                return taken;
            }
            passed = passed.max(taken.lines);
        }
        Taken::unchanged(passed)
    })
}

/// Goes through a text's lines with one rule. `None` if the text gets no shorter.
pub(super) fn rewrite(text: &str, mut rule: impl FnMut(&[&str]) -> Taken) -> Option<String> {
    let lines = split(text).filter(|lines| lines.len() > 1)?;
    let mut out = String::with_capacity(text.len() + 1);
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let taken = rule(rest);
        match taken.written {
            Some(written) => out.extend([&written, "\n"]),
            None => out.extend(rest[..taken.lines].iter().flat_map(|line| [line, "\n"])),
        }
        rest = &rest[taken.lines..];
    }
    out.pop();
    (out.len() < text.len()).then_some(out)
}
