//! Finds the lines of source code within other output: tracebacks, compilers' errors and search
//! matches. An agent quotes them in its edits, so they keep their bytes and stay in one piece.

use crate::base::growth::push_bounded;
use crate::rewrite::results::colour::{split_code, visible_start};
use crate::simd::scan;

/// A longer word is no path.
const MAX_PATH_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LineClass {
    Free,
    /// A path and a line number, and then maybe the file's text.
    Match,
    Source,
}

/// A text as runs of whole lines of one class.
pub(crate) struct LineRuns<'t> {
    text: &'t str,
    /// Where each run ends, before its last line break.
    ends: Vec<(u32, LineClass)>,
}

/// The indented and blank lines since the last line at the margin.
#[derive(Default)]
struct IndentedBlock {
    /// The end of its last line that is not blank.
    end: Option<usize>,
    is_source: bool,
}

impl<'t> LineRuns<'t> {
    pub fn whole(text: &'t str, class: LineClass) -> Self {
        Self {
            text,
            ends: vec![(text.len() as u32, class)],
        }
    }

    pub fn of(text: &'t str) -> Self {
        let mut line_runs = Self {
            text,
            ends: Vec::new(),
        };
        let mut block = IndentedBlock::default();
        let mut lines = scan::lines(text).peekable();
        let mut start = 0;
        while let Some(line) = lines.next() {
            let end = start + line.len();
            let words = visible_start(line).trim_ascii_end();
            // Each frame of a traceback has a block of its own.
            let is_frame = is_frame(words);
            if !is_frame && (is_indented(line) || words.is_empty() || is_pointed_at(words)) {
                if !words.is_empty() {
                    block.end = Some(end);
                    block.is_source |= marks_source(words);
                }
            } else {
                // pytest explains a failure right under its source.
                block.is_source |= words.starts_with("E  ");
                line_runs.close(&block, start);
                let is_underlined = lines
                    .peek()
                    .is_some_and(|next| is_underline(visible_start(next).trim_ascii_end()));
                let after_place = after_place(words);
                let class = if is_underlined || has_gutter(words) {
                    LineClass::Source
                } else if is_numbered_match(words)
                    || after_place.is_some_and(|rest| !is_diagnostic(rest))
                {
                    LineClass::Match
                } else {
                    LineClass::Free
                };
                line_runs.push(end, class);
                block = IndentedBlock {
                    end: None,
                    is_source: class != LineClass::Free || is_frame || after_place.is_some(),
                };
            }
            start = end + 1;
        }
        line_runs.close(&block, start);
        line_runs
    }

    /// Ends a block before the line that starts at `next`.
    fn close(&mut self, block: &IndentedBlock, next: usize) {
        if block.is_source
            && let Some(end) = block.end
        {
            self.push(end, LineClass::Source);
        }
        let has_more_lines = self
            .ends
            .last()
            .map_or(next > 0, |&(end, _)| end as usize + 1 < next);
        if has_more_lines {
            self.push(next - 1, LineClass::Free);
        }
    }

    fn push(&mut self, end: usize, class: LineClass) {
        match self.ends.last_mut() {
            Some(last) if last.1 == class => last.0 = end as u32,
            _ => push_bounded(&mut self.ends, (end as u32, class)),
        }
    }

    pub fn last_class(&self) -> LineClass {
        self.ends
            .last()
            .map_or(LineClass::Free, |(_, class)| *class)
    }

    /// The runs of lines that are not free.
    pub fn guarded(&self) -> impl Iterator<Item = &'t str> {
        let starts = [0]
            .into_iter()
            .chain(self.ends.iter().map(|&(end, _)| end as usize + 1));
        let runs = starts
            .zip(&self.ends)
            .filter(|(_, (_, class))| *class != LineClass::Free);
        runs.map(|(start, &(end, _))| &self.text[start..end as usize])
    }

    pub fn are_all_free(&self) -> bool {
        self.ends.iter().all(|(_, class)| *class == LineClass::Free)
    }

    pub fn text(&self) -> &'t str {
        self.text
    }

    /// The end of the lines that must stay in one piece with the line that ends at `end`.
    pub fn block_end(&self, end: usize) -> usize {
        match self
            .ends
            .get(self.ends.partition_point(|&(own, _)| (own as usize) < end))
        {
            Some(&(block_end, class)) if class != LineClass::Free => block_end as usize,
            _ => end,
        }
    }

    /// Gives `change` each run of lines whose class is at most `most`. `None` if it changes none.
    pub fn rewrite(
        &self,
        most: LineClass,
        mut change: impl FnMut(&'t str) -> Option<String>,
    ) -> Option<String> {
        self.rewrite_each(|lines, class| if class <= most { change(lines) } else { None })
    }

    pub fn rewrite_each(
        &self,
        mut change: impl FnMut(&'t str, LineClass) -> Option<String>,
    ) -> Option<String> {
        if let [(_, class)] = self.ends[..] {
            return change(self.text, class);
        }
        let mut out = String::new();
        let mut start = 0;
        let mut copied = 0;
        for &(end, class) in &self.ends {
            if let Some(changed) = change(&self.text[start..end as usize], class) {
                if copied == 0 {
                    out.reserve_exact(self.text.len());
                }
                out.extend([&self.text[copied..start], &changed]);
                copied = end as usize;
            }
            start = end as usize + 1;
        }
        (copied > 0).then(|| out + &self.text[copied..])
    }
}

/// Whether a line has a number in a form that is classed here.
pub(super) fn is_numbered_line(line: &str) -> bool {
    is_numbered_match(line.trim_ascii()) || has_gutter(line.trim_ascii())
}

fn is_indented(mut line: &str) -> bool {
    while let Some((_, rest)) = split_code(line) {
        line = rest;
    }
    line.starts_with([' ', '\t'])
}

/// The line where a test failed, as pytest, Jest and IPython mark it.
fn is_pointed_at(words: &str) -> bool {
    let Some(rest) = words.trim_start_matches('-').strip_prefix('>') else {
        return false;
    };
    let is_arrow = words.starts_with('-');
    rest.starts_with("  ") || has_gutter(rest.trim_start()) || (is_arrow && rest.starts_with(' '))
}

fn is_frame(words: &str) -> bool {
    words.starts_with("File \"") && words.contains("\", line ")
}

fn marks_source(words: &str) -> bool {
    // A group of exceptions has a bar before each line.
    is_frame(words.trim_start_matches(['|', ' ']))
        || is_pointed_at(words)
        || is_underline(words)
        || has_gutter(words)
        || words.starts_with("Failure/Error:")
        || is_numbered_match(words)
}

/// `^^^` or `~~~` under a place in the line above.
fn is_underline(words: &str) -> bool {
    let rest = words.trim_start_matches(['^', '~', '-', ' ']);
    let marks = &words[..words.len() - rest.len()];
    let is_fence = words == "~~~";
    (rest.is_empty() || rest.starts_with('\x1b')) && marks.contains(['^', '~']) && !is_fence
}

/// A line number and a bar, as in `12 | code`.
fn has_gutter(words: &str) -> bool {
    let rest = words.trim_start_matches(|c: char| c.is_ascii_digit());
    let bar = visible_start(rest).strip_prefix(['|', '│']);
    rest.len() < words.len()
        && bar.is_some_and(|code| code.is_empty() || code.starts_with([' ', '\t', '\x1b']))
}

/// A match under the name of its file, as in `Line 12: code`, `L12: code` or `12:code`.
fn is_numbered_match(words: &str) -> bool {
    let number = words
        .strip_prefix("Line ")
        .or(words.strip_prefix('L'))
        .unwrap_or(words);
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    // Digits after the colon make it a time of day.
    rest.len() < number.len()
        && rest
            .strip_prefix(':')
            .is_some_and(|code| !code.starts_with(|c: char| c.is_ascii_digit()))
}

/// What follows the file and line that `words` start with: `src/a.rs:12:`, `a.rs-13-` or `a.ts(5,`.
fn after_place(words: &str) -> Option<&[u8]> {
    let bytes = words.as_bytes();
    let mut has_folder = false;
    let mut has_extension = false;
    for (at, &byte) in bytes.iter().take(MAX_PATH_BYTES).enumerate() {
        match (byte, &bytes[at + 1..]) {
            (b' ' | b'\t' | b'"' | b'{' | b'=', _) | (b':', [b'/', b'/', ..]) => break,
            (b'/', _) => has_folder = true,
            (b'.', [letter, ..]) if letter.is_ascii_alphabetic() => has_extension = true,
            // Names of pods and builds have numbers between dashes too, but no extension.
            (b':' | b'-' | b'(', number @ [b'0'..=b'9', ..])
                if has_extension || (has_folder && byte == b':') =>
            {
                let rest = &number[number
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count()..];
                if matches!(
                    (byte, rest),
                    (b':', [] | [b':', ..]) | (b'-', [b'-', ..]) | (b'(', [b',' | b')', ..])
                ) {
                    return Some(rest);
                }
            }
            _ => {}
        }
    }
    None
}

/// Whether a compiler's own words follow a place, and not the file's.
fn is_diagnostic(after_place: &[u8]) -> bool {
    let column = after_place
        .iter()
        .take_while(|byte| matches!(byte, b'0'..=b'9' | b':' | b',' | b')'))
        .count();
    let message = &after_place[column..];
    [
        " error",
        " warning",
        " note:",
        " fatal error",
        " - error",
        " - warning",
    ]
    .iter()
    .any(|kind| {
        message.strip_prefix(kind.as_bytes()).is_some_and(|rest| {
            kind.ends_with(':') || matches!(rest, [b':' | b'[', ..] | [b' ', b'A'..=b'Z', ..])
        })
    })
}
