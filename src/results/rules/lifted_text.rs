//! Moves a text of many lines out of its JSON wrapper, to stand unescaped under it.

use crate::json::{Splice, Tape, Value};

pub(super) const PLACEHOLDER: &str = "(text below)";
pub(super) const QUOTED_PLACEHOLDER: &str = "\"(text below)\"";
/// The placeholder costs about as many tokens as the escapes of a few lines.
const LEAST_LINES: usize = 4;

/// Lifted text keeps its bytes, so no rule may follow this one.
pub(crate) fn is_lifted(text: &str) -> bool {
    let wrapper = || text.split_once('\n').map_or("", |(wrapper, _)| wrapper);
    text.starts_with(['{', '[']) && wrapper().contains(QUOTED_PLACEHOLDER)
}

pub(crate) fn lift(result: &str, tape: &mut Tape) -> Option<String> {
    // The wrapper must be one line, so that it is plain where the text starts.
    if !result.starts_with(['{', '[']) || result.contains('\n') {
        return None;
    }
    let wrapper = tape.parse_frugally(result).ok()?;
    if wrapper.descendants().any(|value| value.is(PLACEHOLDER)) {
        return None;
    }
    let string = most_escaped(wrapper)?;
    let text = string.string()?;
    if text.lines().take(LEAST_LINES).count() < LEAST_LINES {
        return None;
    }
    let mut splice = Splice::new(result);
    splice.replace(string.literal()?.0, PLACEHOLDER);
    Some([&splice.finish().ok()??, "\n", &text].concat())
}

/// The first of the strings with the most escapes.
pub(super) fn most_escaped<'t, 'a>(wrapper: Value<'t, 'a>) -> Option<Value<'t, 'a>> {
    let mut best = None;
    let mut most = 0;
    for value in wrapper.descendants() {
        let raw = value.literal().unwrap_or_default().0;
        if raw.len() <= most {
            continue;
        }
        let escapes = memchr::memchr_iter(b'\\', raw.as_bytes()).count();
        if escapes > most {
            best = Some(value);
            most = escapes;
        }
    }
    best
}
