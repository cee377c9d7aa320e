//! Takes runs of whitespace out of a description, outside code. Indentation becomes one space a level.

use super::docstring::{indentation, is_fence};

/// How much more than the text above it Markdown's code is indented.
const CODE_INDENTATION: std::ops::RangeInclusive<usize> = 4..=8;

/// The shorter text, or `None` if there is none.
pub(super) fn collapse(text: &str) -> Option<String> {
    if !text.contains("  ") {
        return None;
    }
    let mut out = String::with_capacity(text.len());
    let (mut levels, mut fenced, mut after_blank) = (Vec::new(), false, false);
    // Lines that are indented more than this are an example, or Markdown's indented code.
    let mut code_under = None;
    for line in text.split('\n') {
        let (width, words) = (indentation(line).len(), line.trim_ascii_start());
        let above = levels.last().copied().unwrap_or(0);
        let starts_code = after_blank
            && !words.is_empty()
            && width
                .checked_sub(above)
                .is_some_and(|more| CODE_INDENTATION.contains(&more));
        code_under = match code_under {
            None if starts_code => Some(above),
            Some(margin) if width > margin || words.is_empty() => Some(margin),
            _ => None,
        };
        if fenced
            || is_fence(line)
            || code_under.is_some()
            || words.is_empty()
            || words.starts_with(">>>")
            || words.starts_with("...")
        {
            out.push_str(line);
        } else {
            levels.truncate(levels.partition_point(|&level| level < width));
            levels.push(width);
            out.extend(std::iter::repeat_n(
                ' ',
                (levels.len() - usize::from(levels[0] == 0)).min(width),
            ));
            push_words(words, &mut out);
            code_under = heads_code(words).then_some(width);
        }
        (fenced, after_blank) = (fenced ^ is_fence(line), words.is_empty());
        out.push('\n');
    }
    out.pop();
    (out.len() < text.len()).then_some(out)
}

fn heads_code(line: &str) -> bool {
    let line = line.trim_ascii_end().to_ascii_lowercase();
    line.ends_with(['{', '[', '('])
        || (line.ends_with(':')
            && ["example", "e.g.", "usage", "format"]
                .iter()
                .any(|word| line.contains(word)))
}

/// Spaces after an open backtick or quotation mark may be part of a literal.
fn push_words(line: &str, out: &mut String) {
    let (mut open, mut previous) = (None, ' ');
    for character in line.chars() {
        if character != ' ' || previous != ' ' || open.is_some() {
            out.push(character);
        }
        let opens = matches!(character, '`' | '"')
            || (character == '\'' && !previous.is_ascii_alphanumeric());
        open = match open {
            None => opens.then_some(character),
            Some(mark) => (mark != character || previous == mark).then_some(mark),
        };
        previous = character;
    }
}
