//! Writes a run of one line as that line and a count.

use crate::results::notes::{GAIN, Taken};
use crate::scan::first_line;

const LEAST_RUN: usize = 3;

pub(crate) fn count(text: &str) -> Taken {
    let first = first_line(text);
    let mut run = 1;
    let mut rest = &text[first.len()..];
    while let Some(after) = rest
        .strip_prefix('\n')
        .and_then(|next| next.strip_prefix(first))
        && (after.is_empty() || after.starts_with('\n'))
    {
        run += 1;
        rest = after;
    }
    let bytes = text.len() - rest.len();
    if run < LEAST_RUN || first.trim_ascii().is_empty() {
        return Taken::unchanged(bytes);
    }
    let note = format!("[the line above, {} more times]", run - 1);
    if bytes - first.len() > GAIN * note.len() {
        Taken::written(bytes, format!("{first}\n{note}"))
    } else {
        Taken::unchanged(bytes)
    }
}
