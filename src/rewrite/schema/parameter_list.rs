//! Drops the entries of a description's `Args:` list that say no more than their properties do.

use super::docstring::{indentation, is_fence};
use super::prose;
use crate::base::chars::identifier_words;
use crate::base::hash::{HashMap, HashSet};
use crate::json::Value;
use std::borrow::Cow;

/// The shorter description, or `None` if no entry goes.
pub(super) fn prune(description: &str, schema: Value) -> Option<String> {
    let is_heading = |line: &str| {
        matches!(
            line.trim_ascii(),
            "Args:" | "Arguments:" | "Parameters:" | "Params:"
        )
    };
    let mut unfenced = description.split('\n').take_while(|line| !is_fence(line));
    let heading = unfenced.position(is_heading)?;
    let lines: Vec<&str> = description.split('\n').collect();
    let mut properties: HashMap<_, _> = schema
        .get("properties")
        .members()
        .map(|(key, value)| (key.decode_lossy(), value))
        .collect();

    let required: HashSet<_> = schema
        .get("required")
        .elements()
        .filter_map(Value::string)
        .collect();

    let width = |line: &str| {
        if line.trim_ascii().is_empty() {
            0
        } else {
            indentation(line).len() + 1
        }
    };
    let entry_width = width(lines.get(heading + 1)?);
    let mut kept = lines[..=heading].to_vec();
    let mut at = heading + 1;
    while entry_width > 0 && lines.get(at).is_some_and(|line| width(line) == entry_width) {
        let length = 1 + lines[at + 1..]
            .iter()
            .take_while(|line| width(line) > entry_width)
            .count();
        if !is_repeated(
            &lines[at..at + length].join(" "),
            &mut properties,
            &required,
        ) {
            kept.extend(&lines[at..at + length]);
        }
        at += length;
    }
    if kept.len() == at {
        return None;
    }
    // What follows a blank line may still belong to the list.
    let list_goes_on = lines[at..]
        .iter()
        .map(|line| width(line))
        .find(|&width| width > 0)
        > Some(width(lines[heading]));
    if kept.len() == heading + 1 && !list_goes_on {
        kept.pop();
    }
    kept.extend(&lines[at..]);
    let shorter = kept.join("\n").trim_ascii_end().to_owned();
    (!shorter.is_empty()).then_some(shorter)
}

/// Whether `name (type): text` says only what the property does. Each property answers for one entry.
fn is_repeated(
    entry: &str,
    properties: &mut HashMap<Cow<str>, Value>,
    required: &HashSet<Cow<str>>,
) -> bool {
    let Some((head, text)) = entry
        .trim_ascii()
        .trim_start_matches(['-', '*', ' '])
        .split_once(':')
    else {
        return false;
    };
    let (name, note) = head.split_once('(').unwrap_or((head, ""));
    let name = name.trim_matches([' ', '`']);
    let Some(property) = properties.remove(name) else {
        return false;
    };
    let types = stated_types(property);
    let is_stated = |word: &str| match &*word.to_ascii_lowercase() {
        "required" => required.contains(name),
        "optional" => !required.contains(name) || types.contains("null"),
        "str" | "string" => types.contains("string"),
        "int" | "integer" => types.contains("integer"),
        "float" | "number" => types.contains("number"),
        "bool" | "boolean" => types.contains("boolean"),
        "list" => types.contains("array"),
        "dict" => types.contains("object"),
        _ => false,
    };
    let own = property.get("description").string().unwrap_or_default();
    identifier_words(note).all(is_stated)
        && (prose::says_the_same(&own, text) || prose::restates(text, name))
}

/// The types that a property, its branches and its elements state.
fn stated_types<'a>(property: Value<'_, 'a>) -> HashSet<Cow<'a, str>> {
    let mut types = HashSet::default();
    let mut pending = vec![property];
    while let Some(subschema) = pending.pop() {
        let [kind, inner @ ..] =
            subschema.fields(["type", "anyOf", "oneOf", "items", "additionalProperties"]);
        types.extend(kind.one_or_many().filter_map(Value::string));
        pending.extend(inner.into_iter().flat_map(Value::one_or_many));
    }
    types
}
