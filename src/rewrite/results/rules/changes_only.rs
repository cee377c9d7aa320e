//! Keeps only the lines that differ from earlier results.
//!
//! The first reference to a result names it, and quotes a line that fits no other place. Those that
//! follow it are short, and so pay for fewer lines.

use crate::base::chars;
use crate::rewrite::results::earlier::{Earlier, MIN_LINES, Passage};
use crate::rewrite::results::guard::LineRuns;
use crate::rewrite::results::notes::{self, GAIN, Taken};
use crate::rewrite::results::pieces::TextPieces;
use crate::simd::scan;

/// How many lines of the earlier result may have gone before the two agree again.
const MAX_SKIPPED_LINES: usize = 6;
const MAX_SKIPPED_BYTES: usize = 2048;
/// How much of a result is tried for a quote, from the passage on and from the top.
const MAX_QUOTE_LINES: usize = 48;
const MAX_QUOTE_BYTES: usize = 4096;
/// No passage is shorter than its note.
const MIN_BYTES: usize = 60;
/// What a note must save, since it is harder to read than the lines.
const MIN_SAVED_TOKENS: usize = 6;

pub(crate) fn refer(line_runs: &LineRuns, earlier: &Earlier) -> Option<String> {
    let text = line_runs.text();
    let mut changes = Changes {
        pieces: TextPieces { line_runs },
        earlier,
        named: None,
        next: None,
    };
    notes::rewrite(text, |rest| changes.take(text.len() - rest.len()))
}

struct Changes<'c> {
    pieces: TextPieces<'c, 'c>,
    earlier: &'c Earlier<'c>,
    /// In the result that the latest reference points to.
    named: Option<Passage<'c>>,
    /// Where that result goes on.
    next: Option<Passage<'c>>,
}

impl<'c> Changes<'c> {
    fn take(&mut self, start: usize) -> Taken {
        let rest = &self.pieces.line_runs.text()[start..];
        let nearby = self.nearby(scan::first_line(rest));
        let anywhere =
            notes::first_lines(rest, MIN_LINES).and_then(|lines| self.earlier.passage(lines));
        let candidates = [anywhere, nearby]
            .into_iter()
            .flatten()
            .map(|passage| (self.pieces.shared(start, passage.text()), passage));
        let Some((shared, passage)) = candidates
            .filter(|(shared, _)| !shared.is_empty())
            .max_by_key(|(shared, _)| shared.len())
        else {
            return Taken::unchanged(self.pieces.at(start).len());
        };
        let is_named = self
            .named
            .is_some_and(|named| named.is_in_result_of(passage));
        let note = self
            .note(shared, passage, is_named)
            .filter(|note| pays(note, shared));
        if note.is_some() || is_named {
            self.named = Some(passage);
            self.next = passage.after(shared.len());
        }
        Taken {
            bytes: shared.len(),
            written: note,
        }
    }

    /// The place of this line shortly after the last one that agreed.
    fn nearby(&self, line: &str) -> Option<Passage<'c>> {
        let next = self.next?;
        let near = &next.text()[..chars::boundary_before(next.text(), MAX_SKIPPED_BYTES)];
        let found = near
            .split('\n')
            .take(MAX_SKIPPED_LINES + 1)
            .find(|theirs| *theirs == line)?;
        match crate::json::offset_in(near, found) {
            0 => Some(next),
            skipped => next.after(skipped - 1),
        }
    }

    fn note(&self, shared: &str, passage: Passage<'c>, is_named: bool) -> Option<String> {
        let count = notes::count_breaks(shared) + 1;
        if count < 2 || shared.len() < MIN_BYTES {
            return None;
        }
        let line = passage.line();
        if is_named {
            return Some(format!("[{count} more lines from there, from line {line}]"));
        }
        // Lines that many results have can't be quoted. Then another line tells which result it is.
        let lines = |text: &'c str| {
            text[..chars::boundary_before(text, MAX_QUOTE_BYTES)]
                .split('\n')
                .take(MAX_QUOTE_LINES)
        };
        let lines = lines(passage.text())
            .chain(lines(passage.whole_result()))
            .enumerate();
        let mut lines =
            lines.filter(|(_, line)| !line.strip_prefix('[').is_some_and(notes::is_any_note));
        let (index, quote) = lines.find_map(|(index, line)| {
            Some((index, self.earlier.quote(line.trim_ascii_start())?))
        })?;
        let lead = if index == 0 { "" } else { "; that result has" };
        Some(format!(
            "[{count} lines as in {}, from line {line}{lead}: {quote}…]",
            passage.name()
        ))
    }
}

fn pays(note: &str, shared: &str) -> bool {
    const SURE_GAIN: usize = 2 * GAIN;
    let saves_tokens =
        || notes::rough_tokens(shared) >= notes::rough_tokens(note) + MIN_SAVED_TOKENS;
    shared.len() > SURE_GAIN * note.len() || (shared.len() > note.len() && saves_tokens())
}
