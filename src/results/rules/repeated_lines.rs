//! Writes a run of one line as that line and a count.

use crate::results::notes::{GAIN, Taken};

const LEAST_RUN: usize = 3;

pub(crate) fn count(lines: &[&str]) -> Taken {
    let first = lines[0];
    let run = lines.iter().take_while(|line| **line == first).count();
    if run < LEAST_RUN || first.trim_ascii().is_empty() {
        return Taken::unchanged(run);
    }
    let note = format!("[the line above, {} more times]", run - 1);
    let saving = (run - 1) * (first.len() + 1);
    if saving > GAIN * note.len() {
        Taken::written(run, format!("{first}\n{note}"))
    } else {
        Taken::unchanged(run)
    }
}
