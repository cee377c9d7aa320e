//! Moves a text of many lines out of its JSON wrapper, to stand unescaped under it.

use super::visit;
use crate::json::{Splice, Tape, Value};

const PLACEHOLDER: &str = "(text below)";
/// The placeholder costs about as many tokens as the escapes of a few lines.
const LEAST_LINES: usize = 4;

pub(super) fn lift(result: &str, tape: &mut Tape) -> Option<String> {
    // The wrapper must be one line, so that it is plain where the text starts.
    if !result.starts_with(['{', '[']) || result.contains('\n') {
        return None;
    }
    let (mut best, mut most, mut is_ambiguous): (Option<Value>, _, _) = (None, 0, false);
    visit(tape.parse(result).ok()?, &mut |value| {
        let escapes = value.literal().map_or(0, |text| {
            memchr::memchr_iter(b'\\', text.0.as_bytes()).count()
        });
        if escapes > most {
            (best, most) = (Some(value), escapes);
        }
        is_ambiguous |= value.is(PLACEHOLDER);
    });
    let string = best.filter(|_| !is_ambiguous)?;
    let text = string
        .string()
        .filter(|text| text.lines().nth(LEAST_LINES - 1).is_some())?;
    let mut wrapper = Splice::new(result);
    wrapper.replace(string.literal()?.0, PLACEHOLDER.to_owned());
    Some(wrapper.finish()? + "\n" + &text)
}
