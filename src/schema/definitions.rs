//! The rules for `$defs` and `definitions`.

use super::walk::Schema;
use super::{Context, Edits};
use crate::json::Value;
use crate::rules::Rule;
use std::collections::{HashMap, HashSet};

/// Drops the definitions that nothing reaches.
pub(super) fn prune(schema: &Schema, context: &Context, edits: &mut Edits) {
    if !context.rules.has(Rule::UnusedDefinitions) || schema.definition_maps().next().is_none() {
        return;
    }
    let references = schema.references();
    if !references.complete {
        return;
    }
    let maps: HashMap<usize, Value> = schema.definition_maps().map(|map| (map.id(), map)).collect();
    let mut made_in: HashMap<usize, Vec<&[usize]>> = HashMap::new();
    for reference in &references.all {
        made_in.entry(reference.owner).or_default().push(&reference.path);
    }
    let (mut reached, mut whole_maps, mut pending) = (HashSet::new(), HashSet::new(), vec![schema.root.id()]);
    while let Some(owner) = pending.pop() {
        for path in made_in.remove(&owner).unwrap_or_default() {
            // A pointer to a map itself reaches all that is in it.
            let map = path.last().and_then(|id| maps.get(id)).filter(|map| whole_maps.insert(map.id()));
            let entries = map.into_iter().flat_map(|map| map.values().map(Value::id));
            pending.extend(path.iter().copied().chain(entries).filter(|&id| reached.insert(id)));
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
        map.values().filter(|&entry| goes(entry)).for_each(|entry| edits.drop(entry));
    }
}
