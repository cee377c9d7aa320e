//! Writes JSON that stands in a JSON string as `{"$json":…}`, without its escapes.

use super::json_in_strings::starts_like_json;
use crate::json::{Splice, Tape, Value, check_and_strip};

const KEY: &str = "$json";
/// How many strings within strings are opened.
const MOST_LEVELS: usize = 3;

pub(crate) fn unquote(value: Value) -> Option<String> {
    let unquoted = unquote_within(value, MOST_LEVELS)?;
    (!value.has_key_within(KEY)).then_some(unquoted)
}

fn unquote_within(value: Value, levels: usize) -> Option<String> {
    if levels == 0 {
        return None;
    }
    let mut splice = Splice::new(value.raw());
    for string in value.descendants() {
        if let Some(json) = held_json(string, levels) {
            splice.replace(string.raw(), &json);
        }
    }
    splice.finish().ok()?
}

fn held_json(string: Value, levels: usize) -> Option<String> {
    if !starts_like_json(string.literal()?) {
        return None;
    }
    let text = string.string()?;
    let stripped = check_and_strip(&text)?.stripped;
    let json = stripped.as_deref().unwrap_or(&text);
    let mut tape = Tape::default();
    let inner = tape.parse_frugally(json).ok()?;
    // Gemini takes a `$ref` in a result for the name of a media part, and refuses the request.
    if inner.has_key_within(KEY) || inner.has_key_within("$ref") {
        return None;
    }
    let unquoted = format!(
        "{{\"{KEY}\":{}}}",
        unquote_within(inner, levels - 1).as_deref().unwrap_or(json)
    );
    (unquoted.len() < string.raw().len()).then_some(unquoted)
}
