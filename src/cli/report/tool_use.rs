//! Finds the tools that are always declared and never called.

use super::texts::Texts;
use serde_json::Value;
use std::collections::BTreeSet;

/// A tool that fewer conversations have done without may well be needed in the next.
const MIN_CONVERSATIONS: usize = 10;

#[derive(Default)]
pub struct ToolUse {
    /// Those that each request with tools has declared.
    declared: Option<BTreeSet<String>>,
    called: BTreeSet<String>,
    /// The first that have declared tools.
    conversations: BTreeSet<u64>,
}

impl ToolUse {
    pub fn declare(&mut self, texts: &Texts, conversation: Option<u64>) {
        if texts.schemas.is_empty() {
            return;
        }
        if self.conversations.len() < MIN_CONVERSATIONS {
            self.conversations.extend(conversation);
        }
        let now: BTreeSet<&String> = texts.schemas.iter().map(|(name, _)| name).collect();
        self.declared
            .get_or_insert_with(|| now.iter().copied().cloned().collect())
            .retain(|name| now.contains(name));
    }

    pub fn add_calls(&mut self, texts: &Texts) {
        texts.calls.iter().for_each(|name| self.add_call(name));
    }

    /// A call in a conversation's last response stands in no later request.
    pub fn add_response(&mut self, response: &[u8]) {
        let response = String::from_utf8_lossy(response);
        if let Ok(whole) = serde_json::from_str(&response) {
            return self.add_names_in(&whole);
        }
        let events = response
            .lines()
            .filter(|line| line.contains("\"name\""))
            .map(|line| line.trim_start_matches("data:"));
        for event in events.filter_map(|event| serde_json::from_str(event).ok()) {
            self.add_names_in(&event);
        }
    }

    pub fn is_unused(&self, tool: &str) -> bool {
        self.conversations.len() >= MIN_CONVERSATIONS && self.is_uncalled(tool)
    }

    fn is_uncalled(&self, tool: &str) -> bool {
        self.declared.iter().any(|all| all.contains(tool)) && !self.called.contains(tool)
    }

    fn add_call(&mut self, name: &str) {
        if !self.called.contains(name) {
            self.called.insert(name.to_owned());
        }
    }

    fn add_names_in(&mut self, value: &Value) {
        match value {
            Value::Array(elements) => elements
                .iter()
                .for_each(|element| self.add_names_in(element)),
            Value::Object(members) => {
                if let Some(name) = value["name"].as_str().filter(|name| self.is_uncalled(name)) {
                    self.add_call(name);
                }
                // The Responses API repeats the request's tools.
                for (_, member) in members.iter().filter(|(key, _)| *key != "tools") {
                    self.add_names_in(member);
                }
            }
            _ => {}
        }
    }
}
