//! Finds the tools that are always declared and never called.

use super::texts::Texts;
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct ToolUse {
    /// Those that each request with tools has declared, and that nothing has called yet.
    unused: Option<BTreeSet<String>>,
}

impl ToolUse {
    pub fn add(&mut self, texts: &Texts, response: &[u8]) {
        if texts.schemas.is_empty() {
            return;
        }
        let declared: BTreeSet<&String> = texts.schemas.iter().map(|(name, _)| name).collect();
        let unused = self
            .unused
            .get_or_insert_with(|| declared.iter().copied().cloned().collect());
        unused.retain(|name| declared.contains(name));
        for name in &texts.calls {
            unused.remove(name);
        }
        // A call in a conversation's last response stands in no later request.
        let response = String::from_utf8_lossy(response);
        let events = response
            .lines()
            .filter(|line| line.contains("\"name\""))
            .map(|line| line.trim_start_matches("data:"));
        for event in events
            .chain([&*response])
            .filter_map(|event| serde_json::from_str(event).ok())
        {
            remove_named(&event, unused);
        }
    }

    pub fn unused(&self) -> impl Iterator<Item = &String> {
        self.unused.iter().flatten()
    }
}

fn remove_named(value: &Value, names: &mut BTreeSet<String>) {
    match value {
        Value::Array(elements) => elements
            .iter()
            .for_each(|element| remove_named(element, names)),
        Value::Object(members) => {
            if let Some(name) = value["name"].as_str() {
                names.remove(name);
            }
            // The Responses API repeats the request's tools.
            for (_, member) in members.iter().filter(|(key, _)| *key != "tools") {
                remove_named(member, names);
            }
        }
        _ => {}
    }
}
