//! The rules for `$defs` and `definitions`.

use super::context::ToolContext;
use super::edits::Edits;
use super::reading::Schema;
use super::structure::{can_hold, decides_mode};
use super::walk::Place;
use crate::json::Value;
use crate::rules::Rule;
use crate::wire::Strict;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Drops the definitions that nothing reaches.
pub(super) fn prune(schema: &Schema, context: &ToolContext, edits: &mut Edits) {
    if !context.rules.has(Rule::UnusedDefinitions) || schema.definition_maps().next().is_none() {
        return;
    }
    let references = schema.references();
    if !references.complete {
        return;
    }
    let maps: HashMap<usize, Value> = schema
        .definition_maps()
        .map(|map| (map.id(), map))
        .collect();
    let mut made_in: HashMap<usize, Vec<&[usize]>> = HashMap::new();
    for reference in &references.all {
        made_in
            .entry(reference.owner)
            .or_default()
            .push(&reference.path);
    }
    let (mut reached, mut whole_maps, mut pending) =
        (HashSet::new(), HashSet::new(), vec![schema.root.id()]);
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
fn drop_entries(map: Value, goes: impl Fn(Value) -> bool, edits: &mut Edits) {
    if map.values().next().is_some() && map.values().all(&goes) {
        edits.drop(map);
    } else {
        map.values()
            .filter(|&entry| goes(entry))
            .for_each(|entry| edits.drop(entry));
    }
}

/// Writes a definition that is used once in the place of its reference.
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
    let references = schema.references();
    let mut uses: HashMap<usize, usize> = HashMap::new();
    references
        .all
        .iter()
        .flat_map(|reference| &reference.path)
        .for_each(|id| *uses.entry(*id).or_default() += 1);
    let maps: HashSet<usize> = schema.definition_maps().map(Value::id).collect();
    let points_at_map = references
        .all
        .iter()
        .any(|reference| reference.path.last().is_some_and(|id| maps.contains(id)));
    if !references.complete || points_at_map {
        return;
    }
    let moves = references.all.iter().filter_map(|reference| {
        let &[_, target] = &reference.path[..] else {
            return None;
        };
        let definition = schema.subschema(target)?;
        let site = schema.subschema(reference.holder.id())?;
        let is_used_once = definition.place == Place::Definition && uses[&target] == 1;
        if !is_used_once || !reference.is_ref || site.place == Place::Root {
            return None;
        }
        let (definition, site) = (definition.value, site.value);
        let is_movable = definition.values().next().is_some()
            && definition.members().all(|(key, _)| {
                key.is("$ref") || !(key.decode_lossy().starts_with('$') || key.is("definitions"))
            });
        (is_movable && can_hold(site, "$ref", definition)).then_some((site, definition))
    });
    let moves: Vec<_> = moves.collect();
    // A reference inside a definition that may move waits for the next round. So a cycle never moves.
    let moving: BTreeMap<usize, usize> = moves
        .iter()
        .map(|(_, definition)| (definition.id(), definition.ids().end))
        .collect();
    let mut moved = HashSet::new();
    for (site, definition) in moves {
        if moving
            .range(..=site.id())
            .next_back()
            .is_none_or(|(_, end)| site.id() >= *end)
        {
            let raw = definition.raw();
            edits.replace_member(
                site.get("$ref"),
                raw[1..raw.len() - 1].trim_ascii().to_owned(),
            );
            moved.insert(definition.id());
        }
    }
    schema
        .definition_maps()
        .for_each(|map| drop_entries(map, |entry| moved.contains(&entry.id()), edits));
}
