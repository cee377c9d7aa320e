//! Writes a reference in place of lines that stand in an earlier result.

use crate::results::earlier::{Earlier, LEAST_BYTES, LEAST_LINES, opening};
use crate::results::notes::{self, GAIN, Taken};

pub(crate) fn refer(text: &str, earlier: &Earlier) -> Option<String> {
    notes::rewrite(text, |rest| {
        same_lines(rest, earlier).unwrap_or_else(|| Taken::unchanged(notes::group(rest)))
    })
}

/// A reference for as many of the first lines as stand in an earlier result, if that pays.
///
/// `lines` holds no reference, so a passage that matches is there in full.
fn same_lines(lines: &[&str], earlier: &Earlier) -> Option<Taken> {
    if lines[0].trim_ascii().is_empty() {
        return None;
    }
    let passages = earlier.passages(lines.get(..LEAST_LINES)?);
    let (count, passage) = passages
        .map(|passage| (shared_lines(lines, passage.text), passage))
        .max_by_key(|(count, _)| *count)?;
    let bytes: usize = lines[..count].iter().map(|line| line.len() + 1).sum();
    if count < LEAST_LINES || bytes < LEAST_BYTES {
        return None;
    }
    let note = format!(
        "[{count} lines as in {}, from line {}: {}]",
        passage.name,
        passage.line,
        opening(lines[0])
    );
    (bytes > GAIN * note.len()).then(|| Taken::written(count, note))
}

/// How many of the lines `theirs` starts with. A note stays with the lines that it speaks of.
fn shared_lines(ours: &[&str], theirs: &str) -> usize {
    let pairs = ours.iter().zip(theirs.split('\n'));
    let same = pairs.take_while(|(ours, theirs)| *ours == theirs).count();
    let mut end = 0;
    while end < same {
        let group_end = end + notes::group(&ours[end..]);
        if group_end > same {
            break;
        }
        end = group_end;
    }
    end
}
