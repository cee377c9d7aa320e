//! Takes the text out of an MCP result that holds nothing else.

use super::python;
use crate::json::{Kind, Tape, Value, check_and_strip, is_space, strip_whitespace};

/// The keys under which structured content may repeat the text.
const ECHO_KEYS: [&str; 3] = ["result", "content", "text"];

pub(super) fn open(result: &str, tape: &mut Tape) -> Option<String> {
    let result = result.trim_matches(is_space);
    let text = match result.as_bytes().first()? {
        b'{' | b'[' if result.contains("\"text\"") => {
            tape.parse_bounded(result).ok().and_then(text_of)
        }
        _ => None,
    };
    let text = text.or_else(|| text_of(tape.parse_bounded(&python::to_json(result)?).ok()?))?;
    may_stand_alone(&text).then_some(text)
}

pub(super) fn may_stand_alone(text: &str) -> bool {
    // Providers refuse an empty result.
    let is_blank = text.chars().all(is_space);
    // A gateway makes such JSON the fields of a Gemini result, which must have no `$ref`.
    let has_ref = text.contains("$ref") && check_and_strip(text).is_some();
    !is_blank && !has_ref
}

fn text_of(result: Value) -> Option<String> {
    let content = if result.kind() == Kind::Array {
        result
    } else {
        result.get("content")
    };
    let mut blocks = content.elements();
    let (Some(block), None) = (blocks.next(), blocks.next()) else {
        return None;
    };
    let text = block.get("text").string()?;
    let block_is_bare = block.get("type").is("text")
        && block.members().all(|(key, value)| match key.0 {
            "type" | "text" => value.id() == block.get(key.0).id(),
            "annotations" | "meta" | "_meta" => !value.is_set(),
            _ => false,
        });
    let result_is_bare = result.members().all(|(key, value)| match key.0 {
        "content" => value.id() == content.id(),
        "meta" | "_meta" => !value.is_set(),
        "isError" | "is_error" => matches!(value.raw(), "false" | "null"),
        "resultType" => value.is("complete"),
        "structuredContent" | "structured_content" => !value.is_set() || repeats(value, &text),
        _ => false,
    });
    (block_is_bare && result_is_bare).then(|| text.into_owned())
}

/// Whether structured content is the text's value, alone or under a key, where servers put what is no object.
fn repeats(structured: Value, text: &str) -> bool {
    let tight = |json: &str| strip_whitespace(json).unwrap_or_else(|| json.to_owned());
    let is_text = |value: Value| {
        value.string().is_some_and(|own| own == text) || tight(value.raw()) == tight(text)
    };
    is_text(structured)
        || (structured.members().count() == 1
            && ECHO_KEYS.iter().any(|key| is_text(structured.get(key))))
}
