//! The rules that put a note in brackets in place of whole lines, or before them. They run once, and never
//! on the same lines, so that each note can be undone on its own.

use crate::rules::{Rule, Rules};

/// A note must save this many times its own bytes, since its words cost more tokens than most.
pub(super) const GAIN: usize = 2;
/// Texts of more lines than this get no notes.
const MOST_LINES: usize = 1 << 18;

pub(super) fn split(text: &str) -> Option<Vec<&str>> {
    (memchr::memchr_iter(b'\n', text.as_bytes()).count() < MOST_LINES)
        .then(|| text.split('\n').collect())
}

pub(super) fn has_notation(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'[', bytes)
        .filter(|&at| at == 0 || bytes[at - 1] == b'\n')
        .any(|at| {
            let note = &text[at + 1..];
            let after_count = |lead| {
                note.strip_prefix(lead)
                    .map(|rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_digit()))
            };
            note.starts_with("same as the result of ")
                || note.starts_with("the line above, ")
                || after_count("")
                    .is_some_and(|rest| rest.starts_with(" lines as in the result of "))
                || after_count("the next ")
                    .is_some_and(|rest| rest.starts_with(" lines start with "))
        })
}

/// How many of the first lines belong together: a note with the lines that it speaks of, or else one.
pub(super) fn group(lines: &[&str]) -> usize {
    let counted = |line: &str| {
        line.strip_prefix("[the next ")?
            .split_once(" lines start with ")?
            .0
            .parse::<usize>()
            .ok()
    };
    match (lines.first().and_then(|line| counted(line)), lines.get(1)) {
        (Some(count), _) => count.saturating_add(1).min(lines.len()),
        (None, Some(note)) if note.starts_with("[the line above, ") => 2,
        _ => 1,
    }
}

/// Goes through a text's lines. `rule` says how many of the rest it takes, and what stands for them if not they
/// themselves. `None` if the text gets no shorter.
pub(super) fn rewrite(
    text: &str,
    mut rule: impl FnMut(&[&str]) -> (usize, Option<String>),
) -> Option<String> {
    let lines = split(text).filter(|lines| lines.len() > 1)?;
    let (mut out, mut rest) = (String::with_capacity(text.len() + 1), &lines[..]);
    while !rest.is_empty() {
        let (count, written) = rule(rest);
        match written {
            Some(written) => out.extend([&written, "\n"]),
            None => out.extend(rest[..count].iter().flat_map(|line| [line, "\n"])),
        }
        rest = &rest[count..];
    }
    out.pop();
    (out.len() < text.len()).then_some(out)
}

pub(super) fn shorten(text: &str, rules: Rules) -> Option<String> {
    let (runs, prefixes) = (
        rules.has(Rule::RepeatedLines),
        rules.has(Rule::PathPrefixes),
    );
    (runs || prefixes).then_some(())?;
    rewrite(text, |rest| {
        let (count, run) = if runs { repeats(rest) } else { (1, None) };
        let by_path = (run.is_none() && prefixes).then(|| paths(rest)).flatten();
        by_path.map_or((count, run), |(count, written)| (count, Some(written)))
    })
}

/// How often the first line stands in a row, and the shorter form if it pays.
fn repeats(lines: &[&str]) -> (usize, Option<String>) {
    let count = lines.iter().take_while(|line| **line == lines[0]).count();
    let note = (count > 2 && !lines[0].trim_ascii().is_empty())
        .then(|| format!("[the line above, {} more times]", count - 1));
    let note = note.filter(|note| (count - 1) * (lines[0].len() + 1) > GAIN * note.len());
    (count, note.map(|note| format!("{}\n{note}", lines[0])))
}

/// The path that a line starts with: up to its last slash, or through the colon before a line number.
fn path_start(line: &str) -> &str {
    const LONGEST: usize = 512;
    let word = line
        .bytes()
        .take(LONGEST)
        .position(|byte| matches!(byte, 0..=b' ' | b':' | b'"' | b'(' | b'[' | b'{' | b'<'));
    let word = &line[..line.floor_char_boundary(word.unwrap_or(LONGEST))];
    let Some(slash) = word.rfind(['/', '\\']) else {
        return "";
    };
    let is_match = matches!(line.as_bytes()[word.len()..], [b':', b'0'..=b'9', ..]);
    &line[..if is_match { word.len() + 1 } else { slash + 1 }]
}

/// The first lines without the path that they share, if that pays, and how many they are.
fn paths(lines: &[&str]) -> Option<(usize, String)> {
    const NOTE: usize = "[the next 10 lines start with ]".len();
    const LEAST_PREFIX: usize = 8;
    // How many lines in a row may fail to improve the saving. It keeps the time linear.
    const PATIENCE: usize = 16;
    let (mut prefix, mut best) = (path_start(lines[0]), (0, 0, ""));
    for (count, line) in (1..).zip(lines) {
        while prefix.len() >= LEAST_PREFIX
            && !(line.starts_with(prefix) && line.len() > prefix.len())
        {
            prefix = &prefix[..prefix[..prefix.len() - 1]
                .rfind(['/', '\\'])
                .map_or(0, |slash| slash + 1)];
        }
        if prefix.len() < LEAST_PREFIX || count > best.1 + PATIENCE {
            break;
        }
        if (count - 1) * prefix.len() > best.0 {
            best = ((count - 1) * prefix.len(), count, prefix);
        }
    }
    let (saving, count, prefix) = best;
    (saving > GAIN * NOTE).then(|| {
        let note = format!("[the next {count} lines start with {prefix}]");
        (
            count,
            lines[..count]
                .iter()
                .fold(note, |out, line| out + "\n" + &line[prefix.len()..]),
        )
    })
}
