//! The rules that take words out of descriptions. They run once, last, and are not idempotent.

use super::context::ToolContext;
use super::edits::Edits;
use super::reading::Schema;
use crate::base::hash::HashSet;
use crate::json::is_space;
use crate::settings::rules::Rule;

pub(super) fn shorten_descriptions(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    if context.rules.has(Rule::DescriptionCap) {
        for description in schema
            .subschemas()
            .iter()
            .map(|subschema| subschema.value.get("description"))
        {
            if let Some(text) = description.string()
                && let Some(capped) = cap(&text, context.max_description_chars)
            {
                edits.replace_text(description, &capped);
            }
        }
    }
    if context.rules.has(Rule::SiblingDescriptions) {
        for map in schema.name_maps() {
            let mut seen = HashSet::default();
            for description in map.values().map(|sibling| sibling.get("description")) {
                if description.string().is_some_and(|text| !seen.insert(text)) {
                    edits.drop(description);
                }
            }
        }
    }
}

/// Cuts at the last word boundary within `most` characters, or at `most` if there is none.
pub(super) fn cap(text: &str, most: usize) -> Option<String> {
    let (end, next) = text.char_indices().nth(most)?;
    let head = &text[..end];
    let whole_words = if is_space(next) {
        head
    } else {
        &head[..head.rfind(is_space).unwrap_or(0)]
    };
    let kept = whole_words.trim_end_matches(is_space);
    Some(format!("{}…", if kept.is_empty() { head } else { kept }))
}
