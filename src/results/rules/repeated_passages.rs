//! Writes a reference in place of lines that stand in an earlier result.

use crate::results::earlier::{Earlier, LEAST_BYTES, LEAST_LINES};
use crate::results::guard::Stretches;
use crate::results::notes::{self, GAIN, Taken};

pub(crate) fn refer(stretches: &Stretches, earlier: &Earlier) -> Option<String> {
    let text = stretches.text();
    notes::rewrite(text, |rest| {
        let start = text.len() - rest.len();
        same_lines(stretches, start, earlier)
            .unwrap_or_else(|| Taken::unchanged(piece_end(stretches, start) - start))
    })
}

/// A reference for as many lines from `start` on as stand in an earlier result, if that pays.
///
/// The text holds no reference, so a passage that matches is there in full.
fn same_lines(stretches: &Stretches, start: usize, earlier: &Earlier) -> Option<Taken> {
    let rest = &stretches.text()[start..];
    let passage = earlier.passage(notes::first_lines(rest, LEAST_LINES)?)?;
    // A long passage without a quote must not be compared again for each of its lines.
    let quote = earlier.quote(notes::first_line(rest).trim_ascii_start())?;
    let shared = shared_lines(stretches, start, passage.text());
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

/// The whole pieces from `start` on that `theirs` starts with too.
pub(crate) fn shared_lines<'t>(stretches: &Stretches<'t>, start: usize, theirs: &str) -> &'t str {
    let ours = &stretches.text()[start..];
    let same = ours
        .bytes()
        .zip(theirs.bytes())
        .take_while(|(ours, theirs)| ours == theirs)
        .count();
    let (mut next, mut length) = (0, 0);
    while next <= same {
        let end = piece_end(stretches, start + next) - start;
        if end > same || !matches!(theirs.as_bytes().get(end), None | Some(b'\n')) {
            break;
        }
        length = end;
        next = end + 1;
    }
    &ours[..length]
}

/// The end of the lines from `start` on that no reference may cut in two: a note with the lines
/// that it speaks of, or a block of source.
pub(crate) fn piece_end(stretches: &Stretches, start: usize) -> usize {
    stretches.block_end(start + notes::group(&stretches.text()[start..]).len())
}
