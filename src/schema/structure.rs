//! The rules that write the same constraints in fewer keywords, where the provider's dialect takes the result.

use super::walk::{Place, Schema, is_annotation};
use super::{Context, Edits};
use crate::json::{Kind, Value};
use crate::rules::Rule;
use crate::wire::Strict;
use std::collections::HashSet;

/// Whether the server may choose strict mode by looking at this schema. Then no keyword may come or go.
pub(super) fn decides_mode(schema: &Schema, context: &Context) -> bool {
    context.dialect.strict == Strict::IfPossible
        && schema.root.get("additionalProperties").raw() == "false"
}

/// The ids of the values that pointers pass or end at. `None` if there are pointers that we can't follow.
fn pointed_at(schema: &Schema) -> Option<HashSet<usize>> {
    let references = schema.references();
    references.complete.then(|| {
        references
            .all
            .iter()
            .flat_map(|reference| reference.path.iter().copied())
            .collect()
    })
}

/// Drops the keywords that state what holds anyway.
pub(super) fn drop_defaults(schema: &Schema, context: &Context, edits: &mut Edits) {
    let nulls = context.rules.has(Rule::NullDefaults) && !decides_mode(schema, context);
    // Strict mode wants every object closed, and a server may close the ones that don't say.
    let open = context.rules.has(Rule::OpenObjects) && context.dialect.strict == Strict::No;
    let mut open_objects = Vec::new();
    for node in schema.nodes.iter().filter(|_| nulls || open) {
        let [default, additional] = node.value.fields(["default", "additionalProperties"]);
        if nulls && default.kind() == Kind::Null {
            edits.drop(default);
        }
        open_objects
            .extend(Some(additional).filter(|additional| open && additional.raw() == "true"));
    }
    // `additionalProperties: true` marks properties as evaluated, which `unevaluatedProperties` sees.
    if !open_objects.is_empty()
        && !schema.root.raw().contains("unevaluatedProperties")
        && let Some(pointed_at) = pointed_at(schema)
    {
        open_objects
            .into_iter()
            .filter(|keyword| !pointed_at.contains(&keyword.id()))
            .for_each(|keyword| edits.drop(keyword));
    }
}

/// Writes `anyOf` of one type and null as a list of types.
pub(super) fn merge_nullable(schema: &Schema, context: &Context, edits: &mut Edits) {
    if !context.rules.has(Rule::NullableTypes)
        || context.dialect.openapi
        || decides_mode(schema, context)
    {
        return;
    }
    let candidates = schema
        .nodes
        .iter()
        .filter(|node| node.place != Place::Root)
        .filter_map(|node| nullable(node.value));
    let mut candidates = candidates.peekable();
    let Some(pointed_at) = candidates.peek().and_then(|_| pointed_at(schema)) else {
        return;
    };
    for (any_of, typed) in candidates.filter(|(any_of, _)| !pointed_at.contains(&any_of.id())) {
        // Null goes last, since some templates show only the first type.
        let member = |(key, value): (crate::json::Literal, Value)| match key.is("type") {
            true => format!("\"type\":[{},\"null\"]", value.raw()),
            false => format!("\"{}\":{}", key.0, value.raw()),
        };
        edits.replace_member(
            any_of,
            typed.members().map(member).collect::<Vec<_>>().join(","),
        );
    }
}

/// The `anyOf` and its branch that is not null, if the branch's keywords all pass over null.
fn nullable<'t, 'a>(subschema: Value<'t, 'a>) -> Option<(Value<'t, 'a>, Value<'t, 'a>)> {
    let any_of = subschema.get("anyOf");
    let mut branches = any_of.elements();
    let (Some(first), Some(second), None) = (branches.next(), branches.next(), branches.next())
    else {
        return None;
    };
    let is_null = |branch: Value| branch.get("type").is("null") && branch.members().count() == 1;
    let typed = if is_null(second) {
        first
    } else {
        Some(second).filter(|_| is_null(first))?
    };
    let passes_null = |keyword: &str| {
        is_annotation(keyword)
            || matches!(
                keyword,
                "type"
                    | "format"
                    | "pattern"
                    | "minLength"
                    | "maxLength"
                    | "minimum"
                    | "maximum"
                    | "exclusiveMinimum"
                    | "exclusiveMaximum"
                    | "multipleOf"
                    | "items"
                    | "prefixItems"
                    | "minItems"
                    | "maxItems"
                    | "uniqueItems"
                    | "properties"
                    | "required"
                    | "additionalProperties"
                    | "propertyNames"
                    | "minProperties"
                    | "maxProperties"
            )
    };
    let kind = typed.get("type");
    let merges = kind.kind() == Kind::String
        && !kind.is("null")
        && typed.members().all(|(key, _)| passes_null(key.0));
    (merges && can_hold(subschema, "anyOf", typed)).then_some((any_of, typed))
}

/// Whether `inner`'s keywords can stand in `outer` in place of `keyword`, and mean the same.
pub(super) fn can_hold(outer: Value, keyword: &str, inner: Value) -> bool {
    outer
        .members()
        .all(|(key, _)| key.0 == keyword || (is_annotation(key.0) && !inner.get(key.0).exists()))
}
