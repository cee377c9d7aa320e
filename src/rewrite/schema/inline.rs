//! Writes a definition that is used once in the place of its reference.

use super::context::ToolContext;
use super::definitions::{are_picked_by_name, drop_entries};
use super::edits::Edits;
use super::prose;
use super::reading::Schema;
use super::references::Reference;
use super::structure::{can_hold, decides_mode};
use super::walk::{Place, Subschema};
use crate::base::hash::{HashMap, HashSet};
use crate::json::Value;
use crate::settings::rules::Rule;
use crate::wire::Strict;

/// Each link of a chain of definitions takes a round over the whole schema. So if a chain is longer
/// than this, nothing is moved.
const LONGEST_CHAIN: usize = 5;

struct Move<'t, 'a> {
    site: Value<'t, 'a>,
    definition: Value<'t, 'a>,
    /// The id of the definition that the site stands in, or of the root.
    owner: usize,
    /// The name would be lost, and so becomes a title.
    needs_title: bool,
}

pub(super) fn inline(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    // Strict modes limit how deeply objects nest.
    let is_taken = !context.dialect.openapi
        && context.dialect.strict != Strict::Yes
        && !decides_mode(schema, context);
    if !context.rules.has(Rule::SingleUseDefinitions)
        || !is_taken
        || schema.definition_maps().next().is_none()
    {
        return;
    }
    let moves = possible_moves(schema);
    let owners: HashMap<usize, usize> = moves
        .iter()
        .map(|step| (step.definition.id(), step.owner))
        .collect();
    let chain = |start: usize| {
        std::iter::successors(Some(start), |definition| owners.get(definition).copied())
    };
    // The last of a chain is the owner that stays.
    if owners
        .keys()
        .any(|&start| chain(start).nth(LONGEST_CHAIN + 1).is_some())
    {
        return;
    }
    let mut moved = HashSet::default();
    // A reference inside a definition that moves waits for the next round.
    for step in moves
        .iter()
        .filter(|step| !owners.contains_key(&step.owner))
    {
        edits.replace_member(step.site.get("$ref"), members(step));
        moved.insert(step.definition.id());
    }
    for map in schema.definition_maps() {
        drop_entries(map, |entry| moved.contains(&entry.id()), edits);
    }
}

fn possible_moves<'t, 'a>(schema: &Schema<'t, 'a>) -> Vec<Move<'t, 'a>> {
    let references = schema.references();
    let maps: HashSet<usize> = schema.definition_maps().map(Value::id).collect();
    let points_at_map =
        |reference: &Reference| reference.path.last().is_some_and(|id| maps.contains(id));
    if !references.complete
        || references.all.iter().any(points_at_map)
        || are_picked_by_name(schema)
    {
        return Vec::new();
    }
    let mut uses: HashMap<usize, usize> = HashMap::default();
    for id in references.all.iter().flat_map(|reference| &reference.path) {
        *uses.entry(*id).or_default() += 1;
    }
    let possible = |reference: &Reference| {
        let &[_, target] = &reference.path[..] else {
            return None;
        };
        let definition = schema.subschema(target)?;
        let site = schema.subschema(reference.holder.id())?;
        let is_used_once = definition.place == Place::Definition && uses[&target] == 1;
        if !is_used_once || !reference.is_ref || site.place == Place::Root {
            return None;
        }
        plan(site, definition.value, reference.owner)
    };
    references.all.iter().filter_map(possible).collect()
}

fn plan<'t, 'a>(
    site: Subschema<'t, 'a>,
    definition: Value<'t, 'a>,
    owner: usize,
) -> Option<Move<'t, 'a>> {
    let is_bound_to_its_place =
        |key: &str| key != "$ref" && (key.starts_with('$') || key == "definitions");
    let is_empty = definition.values().next().is_none();
    if is_empty
        || definition
            .members()
            .any(|(key, _)| is_bound_to_its_place(&key.decode_lossy()))
        || !can_hold(site.value, "$ref", definition)
    {
        return None;
    }
    let name = definition.key().decode_lossy();
    let [title, own_title] = [site.value, definition].map(|subschema| subschema.get("title"));
    let stated = [site.property, title.literal(), own_title.literal()];
    let keeps_name = stated
        .into_iter()
        .flatten()
        .any(|text| prose::has_words_of(&text.decode_lossy(), &name));
    let has_title = title.exists() || own_title.exists();
    (keeps_name || !has_title).then_some(Move {
        site: site.value,
        definition,
        owner,
        needs_title: !keeps_name,
    })
}

fn members(step: &Move) -> String {
    let raw = step.definition.raw();
    let members = raw[1..raw.len() - 1].trim_ascii();
    if step.needs_title {
        format!("\"title\":\"{}\",{members}", step.definition.key().0)
    } else {
        members.to_owned()
    }
}
