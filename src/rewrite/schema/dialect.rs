//! Drops `$schema` where the schema means the same without it, that is, read as draft 2020-12.

use super::context::ToolContext;
use super::edits::Edits;
use super::reading::Schema;
use super::walk::is_annotation;
use crate::json::{Kind, Value};
use crate::settings::rules::Rule;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Draft {
    Six,
    Seven,
    Of2019,
    Of2020,
}

pub(super) fn drop_if_needless(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    if !context.rules.has(Rule::NeedlessDialect) {
        return;
    }
    let declarations = || {
        schema
            .subschemas()
            .iter()
            .map(|subschema| subschema.value.get("$schema"))
            .filter(|value| value.exists())
    };
    let Some(Some(oldest)) = declarations().map(draft).min() else {
        return;
    };
    let differs = || {
        // What a reference finds outside the subschemas is read in this dialect too, and we have not seen it.
        let references = schema.references();
        let is_unseen = |path: &[usize]| {
            path.last()
                .is_some_and(|&id| schema.subschema(id).is_none())
        };
        !references.complete
            || references
                .all
                .iter()
                .any(|reference| reference.is_ref && is_unseen(&reference.path))
            || schema
                .subschemas()
                .iter()
                .any(|subschema| reads_differently(subschema.value, oldest))
    };
    if oldest == Draft::Of2020 || !differs() {
        declarations().for_each(|declaration| edits.drop(declaration));
    }
}

/// `None` for older drafts, which differ in too many ways, and for dialects that we don't know.
fn draft(declaration: Value) -> Option<Draft> {
    let uri = declaration.string()?;
    match uri
        .strip_prefix("https://")
        .or(uri.strip_prefix("http://"))?
        .trim_end_matches('#')
    {
        "json-schema.org/draft-06/schema" => Some(Draft::Six),
        "json-schema.org/draft-07/schema" => Some(Draft::Seven),
        "json-schema.org/draft/2019-09/schema" => Some(Draft::Of2019),
        "json-schema.org/draft/2020-12/schema" => Some(Draft::Of2020),
        _ => None,
    }
}

fn reads_differently(subschema: Value, draft: Draft) -> bool {
    let ignores_siblings = draft <= Draft::Seven && subschema.get("$ref").exists();
    subschema
        .members()
        .any(|(key, value)| match &*key.decode_lossy() {
            "$ref" | "$schema" | "$defs" | "definitions" => false,
            keyword if ignores_siblings => !is_annotation(keyword),
            "items" => value.kind() == Kind::Array,
            "$id" => value.raw().trim_end_matches(['"', '#']).contains('#'),
            "if" => draft == Draft::Six,
            "dependentRequired"
            | "dependentSchemas"
            | "unevaluatedProperties"
            | "minContains"
            | "maxContains"
            | "$anchor" => draft <= Draft::Seven,
            "dependencies" | "additionalItems" | "prefixItems" | "unevaluatedItems"
            | "$dynamicAnchor" | "$recursiveAnchor" => true,
            _ => false,
        })
}
