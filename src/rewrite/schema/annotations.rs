//! The rules that look at one keyword of one subschema.

use super::context::ToolContext;
use super::edits::Edits;
use super::prose;
use super::reading::Schema;
use super::walk::{Place, Subschema};
use crate::json::{Kind, Value, is_space};
use crate::settings::rules::Rule;

pub(super) fn tidy(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    let on = |rule| context.rules.has(rule);
    for &subschema in schema.subschemas() {
        let [comment, dialect, examples, title, kind, description] = subschema.value.fields([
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
                || (on(Rule::RepeatedTitles) && repeats_name(&text, subschema, context)))
        {
            edits.drop(title);
        }
        let mut types = kind.elements();
        if on(Rule::SingleTypes)
            && let (Some(only), None) = (types.next(), types.next())
            && only.kind() == Kind::String
        {
            edits.replace(kind, only.raw().to_owned());
        }
        tidy_description(description, subschema, context, edits);
    }
}

fn repeats_name(title: &str, subschema: Subschema, context: &ToolContext) -> bool {
    let name = match subschema.place {
        Place::Root => context.name.into(),
        Place::Property | Place::Definition => subschema.value.key().decode_lossy(),
        Place::Other => return false,
    };
    let title_letters = prose::letters(title);
    let name_letters = prose::letters(&name);
    let has_its_letters = !name_letters.is_empty()
        && matches!(
            title_letters.strip_prefix(&name_letters),
            Some("" | "arguments")
        );
    has_its_letters && prose::has_signs_of(&name, title)
}

fn tidy_description(
    description: Value,
    subschema: Subschema,
    context: &ToolContext,
    edits: &mut Edits,
) {
    let on = |rule| context.rules.has(rule);
    let Some(text) = description.string() else {
        return;
    };
    let is_blank = on(Rule::BlankDescriptions) && text.chars().all(is_space);
    let repeats_tool = on(Rule::RootDescription)
        && subschema.place == Place::Root
        && prose::says_the_same(context.description, &text);
    let restates_name = on(Rule::RestatedNames)
        && subschema
            .property
            .is_some_and(|name| prose::restates(&text, &name.decode_lossy()));
    if is_blank || repeats_tool || restates_name {
        edits.drop(description);
    } else if let Some(tidy) = prose::tidy(&text, context.rules) {
        edits.replace_text(description, &tidy);
    }
}
