//! Drops the entries of `$defs` and `definitions` that nothing reaches.

use super::context::ToolContext;
use super::edits::Edits;
use super::reading::Schema;
use crate::base::hash::{HashMap, HashSet};
use crate::json::Value;
use crate::settings::rules::Rule;

pub(super) fn prune(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    if !context.rules.has(Rule::UnusedDefinitions) || schema.definition_maps().next().is_none() {
        return;
    }
    let references = schema.references();
    if !references.complete || are_picked_by_name(schema) {
        return;
    }
    let maps: HashMap<usize, Value> = schema
        .definition_maps()
        .map(|map| (map.id(), map))
        .collect();
    let mut made_in: HashMap<usize, Vec<&[usize]>> = HashMap::default();
    for reference in &references.all {
        made_in
            .entry(reference.owner)
            .or_default()
            .push(&reference.path);
    }
    let mut reached = HashSet::default();
    let mut whole_maps = HashSet::default();
    let mut pending = vec![schema.root.id()];
    while let Some(owner) = pending.pop() {
        for path in made_in.remove(&owner).unwrap_or_default() {
            pending.extend(path.iter().filter(|&&id| reached.insert(id)));
            // A pointer to a map itself reaches all that is in it.
            if let Some(map) = path.last().and_then(|id| maps.get(id))
                && whole_maps.insert(map.id())
            {
                pending.extend(map.values().map(Value::id).filter(|&id| reached.insert(id)));
            }
        }
    }
    for map in schema.definition_maps() {
        drop_entries(map, |entry| !reached.contains(&entry.id()), edits);
    }
}

/// Drops some entries of a map, and the map if that empties it.
pub(super) fn drop_entries(map: Value, goes: impl Fn(Value) -> bool, edits: &mut Edits) {
    if map.values().next().is_some() && map.values().all(&goes) {
        edits.drop(map);
    } else {
        map.values()
            .filter(|&entry| goes(entry))
            .for_each(|entry| edits.drop(entry));
    }
}

/// Whether a `discriminator` may pick a definition by its name, with no pointer to it. Its mapping
/// can hold bare names, and without one the value is itself a name.
pub(super) fn are_picked_by_name(schema: &Schema) -> bool {
    schema.subschemas().iter().any(|subschema| {
        let [discriminator, one_of, any_of] =
            subschema.value.fields(["discriminator", "oneOf", "anyOf"]);
        let is_pointer = |target: Value| {
            target
                .string()
                .is_some_and(|target| target.starts_with('#'))
        };
        let mapping = discriminator.get("mapping");
        let branches = one_of.or(any_of).elements().count();
        let maps_all = || {
            (1..=mapping.values().count()).contains(&branches) && mapping.values().all(is_pointer)
        };
        discriminator.is_set() && !maps_all()
    })
}
