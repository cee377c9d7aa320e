//! Writes a reference in place of lines that stand in an earlier result.

use crate::results::earlier::{Earlier, LEAST_BYTES, LEAST_LINES};
use crate::results::guard::Stretches;
use crate::results::notes::{self, GAIN, Taken};
use crate::results::pieces::TextPieces;
use crate::scan;

pub(crate) fn refer(stretches: &Stretches, earlier: &Earlier) -> Option<String> {
    let text = stretches.text();
    let pieces = TextPieces {
        stretches,
        group: notes::group,
    };
    notes::rewrite(text, |rest| {
        let start = text.len() - rest.len();
        same_lines(pieces, start, earlier)
            .unwrap_or_else(|| Taken::unchanged(pieces.at(start).len()))
    })
}

/// A reference for as many lines from `start` on as stand in an earlier result, if that pays.
///
/// The text holds no reference, so a passage that matches is there in full.
fn same_lines(pieces: TextPieces, start: usize, earlier: &Earlier) -> Option<Taken> {
    let rest = &pieces.stretches.text()[start..];
    let passage = earlier.passage(notes::first_lines(rest, LEAST_LINES)?)?;
    // A long passage without a quote must not be compared again for each of its lines.
    let quote = earlier.quote(scan::first_line(rest).trim_ascii_start())?;
    let shared = pieces.shared(start, passage.text());
    let count = notes::count_breaks(shared) + 1;
    let bytes = shared.len() + 1;
    if count < LEAST_LINES || bytes < LEAST_BYTES {
        return None;
    }
    let note = format!(
        "[{count} lines as in {}, from line {}: {quote}…]",
        passage.name(),
        passage.line()
    );
    (bytes > GAIN * note.len()).then(|| Taken::written(shared.len(), note))
}
