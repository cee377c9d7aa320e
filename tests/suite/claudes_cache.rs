//! A model of Claude's prompt cache and its bill, by Anthropic's documented rules. A token is four bytes.

use serde_json::{Value, json};
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

const MIN_TOKENS: u64 = 1024;
const BLOCKS_LOOKED_BACK: usize = 20;

#[derive(Default)]
pub struct ClaudesCache {
    entries: HashSet<u64>,
    /// In tokens of plain input.
    pub bill: f64,
}

/// The prefix that ends with one block.
struct Prefix {
    hash: u64,
    tokens: u64,
    is_marked: bool,
}

fn prefixes(body: &Value) -> Vec<Prefix> {
    let messages = body["messages"].as_array().unwrap().iter();
    let contents = [&body["system"]]
        .into_iter()
        .chain(messages.map(|message| &message["content"]));
    let blocks = contents.flat_map(|content| match content {
        Value::String(text) => vec![(&**text, false)],
        Value::Array(blocks) => blocks
            .iter()
            .map(|block| {
                (
                    block["text"].as_str().unwrap(),
                    block["cache_control"].is_object(),
                )
            })
            .collect(),
        _ => Vec::new(),
    });
    let (mut hasher, mut tokens) = (DefaultHasher::new(), 0);
    let prefix = |(text, is_marked): (&str, bool)| {
        text.hash(&mut hasher);
        tokens += text.len() as u64 / 4 + 8;
        Prefix {
            hash: hasher.finish(),
            tokens,
            is_marked,
        }
    };
    blocks.map(prefix).collect()
}

impl ClaudesCache {
    pub fn answer(&mut self, body: &Value) -> Value {
        let prefixes = prefixes(body);
        let marked = || {
            prefixes
                .iter()
                .enumerate()
                .filter(|(_, prefix)| prefix.is_marked)
        };
        assert!(marked().count() <= 4);
        let near =
            marked().flat_map(|(at, _)| &prefixes[at.saturating_sub(BLOCKS_LOOKED_BACK)..=at]);
        let found = near.filter(|prefix| self.entries.contains(&prefix.hash));
        let read = found.map(|prefix| prefix.tokens).max().unwrap_or(0);
        let mut stored = read;
        for (_, prefix) in marked().filter(|(_, prefix)| prefix.tokens >= MIN_TOKENS) {
            self.entries.insert(prefix.hash);
            stored = stored.max(prefix.tokens);
        }
        let (written, input) = (stored - read, prefixes.last().unwrap().tokens - stored);
        self.bill += 0.1 * read as f64 + 1.25 * written as f64 + input as f64;
        json!({"usage": {"input_tokens": input, "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": 1}})
    }
}

/// The requests of one chat. It opens with a document of its own, and each turn adds so many bytes.
pub fn chat(name: usize, turns: usize, document_bytes: usize, turn_bytes: usize) -> Vec<Value> {
    let said = |role: &str, turn: usize, bytes: usize| json!({"role": role, "content": format!("{name}.{turn} {}", "tide".repeat(bytes / 4))});
    let mut messages = vec![said("user", 0, document_bytes)];
    let request = |turn| {
        let request = json!({"model": "claude-sonnet-4-6", "messages": messages});
        messages.extend([said("assistant", turn, 0), said("user", turn, turn_bytes)]);
        request
    };
    (1..=turns).map(request).collect()
}
