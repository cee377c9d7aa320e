//! The rules that look at one keyword of one subschema.

use super::walk::{Node, Place, Schema};
use super::{Context, Edits, prose};
use crate::json::{Kind, Value, is_space};
use crate::rules::Rule;

pub(super) fn tidy(schema: &Schema, context: &Context, edits: &mut Edits) {
    let on = |rule| context.rules.has(rule);
    for &node in &schema.nodes {
        let [comment, dialect, examples, title, kind, description] = node.value.fields([
            "$comment",
            "$schema",
            "examples",
            "title",
            "type",
            "description",
        ]);
        if on(Rule::Comments) && comment.kind() == Kind::String {
            edits.drop(comment);
        }
        if on(Rule::AllDialects) {
            edits.drop(dialect);
        }
        if on(Rule::Examples) {
            edits.drop(examples);
        }
        if let Some(text) = title.string()
            && (on(Rule::AllTitles)
                || (on(Rule::RepeatedTitles) && repeats_name(&text, node, context)))
        {
            edits.drop(title);
        }
        let mut types = kind.elements();
        if let (true, Some(only), None) = (on(Rule::SingleTypes), types.next(), types.next())
            && only.kind() == Kind::String
        {
            edits.replace(kind, only.raw().to_owned());
        }
        tidy_description(description, node, context, edits);
    }
}

fn repeats_name(title: &str, node: Node, context: &Context) -> bool {
    let name = match node.place {
        Place::Root => context.name.into(),
        Place::Property | Place::Definition => node.value.key().decode_lossy(),
        Place::Other => return false,
    };
    let (title, name) = (prose::letters(title), prose::letters(&name));
    !name.is_empty() && matches!(title.strip_prefix(&name), Some("" | "arguments"))
}

fn tidy_description(description: Value, node: Node, context: &Context, edits: &mut Edits) {
    let on = |rule| context.rules.has(rule);
    let Some(text) = description.string() else {
        return;
    };
    if (on(Rule::BlankDescriptions) && text.chars().all(is_space))
        || (on(Rule::RootDescription)
            && node.place == Place::Root
            && prose::contains(context.description, &text))
        || (on(Rule::RestatedNames)
            && node
                .property
                .is_some_and(|name| prose::restates(&text, &name.decode_lossy())))
    {
        edits.drop(description);
    } else if let Some(tidy) = prose::tidy(&text, context.rules) {
        edits.replace_text(description, &text, &tidy);
    }
}
