//! The rules that write the same constraints in fewer keywords, where the provider's dialect takes the result.

use super::context::ToolContext;
use super::edits::Edits;
use super::reading::Schema;
use super::walk::{Place, is_annotation};
use crate::base::hash::HashSet;
use crate::json::{Kind, Literal, Value};
use crate::settings::rules::Rule;
use crate::wire::Strict;

/// Whether the server may choose strict mode by looking at this schema. Then no keyword may come or go.
pub(super) fn decides_mode(schema: &Schema, context: &ToolContext) -> bool {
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

pub(super) fn drop_null_defaults(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    if context.rules.has(Rule::NullDefaults) && !decides_mode(schema, context) {
        for subschema in schema.subschemas() {
            let default = subschema.value.get("default");
            if default.kind() == Kind::Null {
                edits.drop(default);
            }
        }
    }
}

/// Writes `anyOf` of one type and null as a list of types.
pub(super) fn merge_nullable(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    if !context.rules.has(Rule::NullableTypes)
        || context.dialect.openapi
        || context.dialect.single_type
        || decides_mode(schema, context)
    {
        return;
    }
    let candidates = schema
        .subschemas()
        .iter()
        .filter(|subschema| subschema.place != Place::Root)
        .filter_map(|subschema| nullable(subschema.value));
    let candidates: Vec<_> = candidates.collect();
    if candidates.is_empty() {
        return;
    }
    let Some(pointed_at) = pointed_at(schema) else {
        return;
    };
    for (any_of, typed) in candidates {
        if !pointed_at.contains(&any_of.id()) {
            let members: Vec<String> = typed.members().map(nullable_member).collect();
            edits.replace_member(any_of, members.join(","));
        }
    }
}

fn nullable_member((key, value): (Literal, Value)) -> String {
    if key.is("type") {
        // Null goes last, since some templates show only the first type.
        format!("\"type\":[{},\"null\"]", value.raw())
    } else {
        format!("\"{}\":{}", key.0, value.raw())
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
    let typed = match (is_null(first), is_null(second)) {
        (_, true) => first,
        (true, false) => second,
        (false, false) => return None,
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
