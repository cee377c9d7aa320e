//! Hashes a message, a tool or another field by what reaches the model. A cache marker that moves
//! changes nothing, and neither does a string that becomes one block of text.

use crate::base::hash::{hash, mix};
use crate::json::{Kind, Value};

const MARKERS: [&str; 3] = ["cache_control", "cachePoint", "prompt_cache_breakpoint"];
/// The members that hold a string, or a list of blocks or tools.
const LISTS: [&str; 4] = ["content", "output", "parts", "tools"];
const TEXT_TYPES: [&str; 3] = ["text", "input_text", "output_text"];
/// A message's role counts apart, and servers don't show the rest.
const BOOKKEEPING: [&str; 4] = ["role", "type", "id", "status"];
/// No marker stands deeper than in a block of a result of a message.
const MAX_DEPTH: u8 = 3;

/// `None` for a block that is only a marker.
pub(crate) fn content_hash(value: Value) -> Option<u64> {
    block(value, 0)
}

/// A message apart from its role. A string stands for a message with that content.
pub(super) fn message_content_hash(message: Value) -> u64 {
    if message.kind() != Kind::Object {
        return hash(list(message, 0), b"content");
    }
    let skipped: &[&str] = if message.get("role").exists() {
        &BOOKKEEPING
    } else {
        &[]
    };
    members(message, skipped, 0).unwrap_or(0)
}

fn block(value: Value, depth: u8) -> Option<u64> {
    let [kind, text] = value.fields(["type", "text"]);
    let is_text = TEXT_TYPES.iter().any(|name| kind.is(name));
    let is_beside_text =
        |key: &str| matches!(key, "type" | "text" | "annotations") || MARKERS.contains(&key);
    if is_text && value.members().all(|(key, _)| is_beside_text(key.0)) {
        Some(hash(0, text.raw().as_bytes()))
    } else {
        members(value, &[], depth)
    }
}

fn members(value: Value, skipped: &[&str], depth: u8) -> Option<u64> {
    // A very large object may look empty.
    if depth == MAX_DEPTH || value.members().next().is_none() {
        return Some(hash(0, value.raw().as_bytes()));
    }
    let counted = value
        .members()
        .filter(|(key, _)| !MARKERS.contains(&key.0) && !skipped.contains(&key.0));
    let hashes = counted.map(|(key, inner)| {
        let inner = if LISTS.contains(&key.0) {
            list(inner, depth + 1)
        } else {
            hash(0, inner.raw().as_bytes())
        };
        hash(inner, key.0.as_bytes())
    });
    // A sum, because clients write the members in any order.
    hashes.reduce(u64::wrapping_add)
}

fn list(value: Value, depth: u8) -> u64 {
    let mut total = 0;
    value.each_part(|part| {
        if let Some(next) = block(part, depth) {
            total = mix(total, next);
        }
    });
    total
}
