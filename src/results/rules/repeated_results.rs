//! Writes a reference in place of a result that repeats an earlier one.

use crate::results::earlier::{Earlier, opening};
use crate::results::notes::GAIN;

pub(crate) fn refer(text: &str, earlier: &Earlier) -> Option<String> {
    let name = earlier.name_of(text)?;
    let note = format!("[same as {name}: {}]", opening(text));
    (text.len() > GAIN * note.len()).then_some(note)
}
