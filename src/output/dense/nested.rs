//! Writes JSON that stands in a JSON string as `{"$json":…}`, without its escapes.

use super::{has_key, visit};
use crate::json::{Splice, Tape, Value, check_and_strip};

const KEY: &str = "$json";
/// How many strings within strings are opened.
const MOST_LEVELS: usize = 3;

pub(super) fn unquote(value: Value) -> Option<String> {
    unquote_within(value, MOST_LEVELS).filter(|_| !has_key(value, KEY))
}

fn unquote_within(value: Value, levels: usize) -> Option<String> {
    let mut splice = Splice::new(value.raw());
    visit(value, &mut |string| {
        if let Some(json) = held_json(string, levels) {
            splice.replace(string.raw(), json);
        }
    });
    splice.finish()
}

fn held_json(string: Value, levels: usize) -> Option<String> {
    let start = string
        .literal()?
        .0
        .trim_start_matches(' ')
        .trim_start_matches("\\n");
    let text = (levels > 0 && start.starts_with(['{', '['])).then(|| string.string())??;
    let stripped = check_and_strip(&text)?.stripped;
    let json = stripped.as_deref().unwrap_or(&text);
    let mut tape = Tape::default();
    let inner = tape
        .parse(json)
        .ok()
        .filter(|&inner| !has_key(inner, KEY))?;
    let unquoted = format!(
        "{{\"{KEY}\":{}}}",
        unquote_within(inner, levels - 1).as_deref().unwrap_or(json)
    );
    (unquoted.len() < string.raw().len()).then_some(unquoted)
}
