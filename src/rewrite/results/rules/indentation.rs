//! Writes each level of a tree's indentation as one space, and says so in a first line.

use crate::rewrite::results::guard::LineRuns;
use crate::simd::scan;

/// Fewer indented lines than this don't pay for the note.
const MIN_LINES: usize = 24;

pub(crate) fn shorten(line_runs: &LineRuns) -> Option<String> {
    let text = line_runs.text();
    let (blank, step) = unit(text)?;
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    if line_runs
        .guarded()
        .any(|lines| scan::lines(lines).any(is_indented))
    {
        return None;
    }
    let unit = if blank == b'\t' {
        "one tab".to_owned()
    } else {
        format!("{step} spaces")
    };
    let mut out = String::with_capacity(text.len());
    out += &format!("[one space of indentation stands for {unit}]");
    for line in scan::lines(text) {
        let width = indentation(line).len();
        out.push('\n');
        out.extend(std::iter::repeat_n(' ', width / step));
        out.push_str(&line[width..]);
    }
    Some(out)
}

fn indentation(line: &str) -> &[u8] {
    let bytes = line.as_bytes();
    &bytes[..bytes
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .count()]
}

/// The blank that all indentation is made of, and how many of them make a level.
fn unit(text: &str) -> Option<(u8, usize)> {
    let mut blank = None;
    let mut step = 0;
    let mut lines = 0;
    for indentation in scan::lines(text)
        .map(indentation)
        .filter(|indentation| !indentation.is_empty())
    {
        let blank = *blank.get_or_insert(indentation[0]);
        if indentation.iter().any(|&byte| byte != blank) {
            return None;
        }
        step = if blank == b'\t' {
            1
        } else {
            common_divisor(step, indentation.len())
        };
        lines += 1;
    }
    let blank = blank?;
    if blank == b'\t' {
        return (lines >= MIN_LINES).then_some((blank, step));
    }
    // A run of spaces is one token at any length, so only the first level gains. And YAML, whose
    // indentation is no tree's, has lines that are no list items.
    let is_item = |line: &str| line.trim_ascii_start().starts_with(['-', '[']);
    let indented = || scan::lines(text).filter(|line| line.starts_with(' '));
    let first_level = indented()
        .filter(|line| indentation(line).len() == step)
        .count();
    (step > 1 && first_level >= MIN_LINES && indented().all(is_item)).then_some((blank, step))
}

fn common_divisor(one: usize, other: usize) -> usize {
    if other == 0 {
        one
    } else {
        common_divisor(other, one % other)
    }
}
