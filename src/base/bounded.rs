//! Maps of what can be learned again, and so may be forgotten all at once.

use crate::base::hash::HashMap;
use std::hash::Hash;

/// Empties a map that has `max_entries` before it inserts.
pub(crate) fn insert_bounded<K: Eq + Hash, V>(
    map: &mut HashMap<K, V>,
    max_entries: usize,
    key: K,
    value: V,
) {
    if map.len() >= max_entries {
        map.clear();
    }
    map.insert(key, value);
}
