//! Writes a reference in place of a result that repeats an earlier one.

use crate::rewrite::results::earlier::Earlier;
use crate::rewrite::results::notes::GAIN;

pub(crate) fn refer(text: &str, earlier: &Earlier) -> Option<String> {
    let name = earlier.name_of(text)?;
    let note = format!(
        "[same as {name}: {}…]",
        earlier.quote(text.trim_ascii_start())?
    );
    (text.len() > GAIN * note.len()).then_some(note)
}
