//! Codex's log: items of the Responses API, and an event with the running total after each request.

use super::conversation::{Agent, LoggedConversation, LoggedTurn, count, time_of};
use crate::base::hash::hash;
use crate::json::Value;
use crate::response::BilledTokens;
use std::collections::HashSet;

const COUNTS: [&str; 4] = [
    "input_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
    "output_tokens",
];

/// A fork starts with its parent's events under new times, so an event is known by its thread and its total.
#[derive(Default)]
pub struct CountedEvents {
    threads: HashSet<u64>,
    totals: HashSet<u64>,
}

pub struct CodexLog {
    conversation: LoggedConversation,
    model: String,
    thread: Option<u64>,
    parent: Option<u64>,
    total: [u64; 4],
    /// The model has made a call, and the count of that request is still to come.
    awaits_count: bool,
}

impl Default for CodexLog {
    fn default() -> Self {
        Self {
            conversation: LoggedConversation::new(Agent::Codex, false),
            model: String::new(),
            thread: None,
            parent: None,
            total: [0; 4],
            awaits_count: false,
        }
    }
}

impl CodexLog {
    /// Returns the conversation, if this row ends it.
    pub fn read_row(
        &mut self,
        row: Value,
        place: &str,
        counted: &mut CountedEvents,
    ) -> Option<LoggedConversation> {
        let payload = row.get("payload");
        let id = |key| Some(hash(0, payload.get(key).string()?.as_bytes()));
        let kind = row.get("type").string()?;
        match &*kind {
            // A later one is the parent's, which was copied.
            "session_meta" if self.thread.is_none() => {
                (self.thread, self.parent) = (id("id"), id("forked_from_id"));
                counted.threads.extend(self.thread);
            }
            "session_meta" => self.parent = self.parent.or(id("id")),
            "turn_context" => {
                if let Some(model) = payload.get("model").string() {
                    self.model = model.into_owned();
                }
            }
            "response_item" => self.read_item(payload),
            "event_msg" if payload.get("type").is("token_count") => {
                self.read_count(row, place, counted);
            }
            _ => {}
        }
        (kind == "compacted" || self.conversation.is_full()).then(|| self.conversation.take())
    }

    pub fn end(self) -> LoggedConversation {
        self.conversation
    }

    fn read_item(&mut self, item: Value) {
        let [kind, call, output] = item.fields(["type", "call_id", "output"]);
        if kind.is("function_call") || kind.is("custom_tool_call") {
            self.awaits_count = true;
            self.conversation.add_to_history(item.raw());
        } else if (kind.is("function_call_output") || kind.is("custom_tool_call_output"))
            && call.exists()
        {
            // The count of the request that made the call may stand before its result or after it.
            let first_turn = self.conversation.turns.len() + usize::from(self.awaits_count);
            let output = self.conversation.note_result(output, first_turn);
            self.conversation.add_to_history(&format!(
                r#"{{"type":{},"call_id":{},"output":{output}}}"#,
                kind.raw(),
                call.raw()
            ));
        }
    }

    fn read_count(&mut self, row: Value, place: &str, counted: &mut CountedEvents) {
        let info = row.get("payload").get("info");
        let [total, last] = info.fields(["total_token_usage", "last_token_usage"]);
        let counts = |usage: Value| usage.is_set().then(|| usage.fields(COUNTS).map(count));
        let before = self.total;
        let total = counts(total);
        let growth = total.map(|total| [0, 1, 2, 3].map(|at| total[at].saturating_sub(before[at])));
        let Some([input, cached, written, output]) = counts(last).or(growth) else {
            return;
        };
        if total == Some(before) || input + output == 0 {
            return;
        }
        self.total = total.unwrap_or(before);
        self.awaits_count = false;
        let cache_read = cached.min(input);
        let cache_write = written.min(input - cache_read);
        let is_copy = total.is_some() && self.is_counted(counted);
        self.conversation.turns.push(LoggedTurn {
            place: place.to_owned(),
            model: self.model.clone(),
            time: time_of(row),
            billed: BilledTokens {
                input: input - cache_read - cache_write,
                cache_read,
                cache_write,
                cache_write_for_an_hour: 0,
                output,
            },
            is_sum: false,
            is_copy,
        });
    }

    /// Whether the event of the present total has been counted before. From now on it has.
    fn is_counted(&self, counted: &mut CountedEvents) -> bool {
        let Some(thread) = self.thread else {
            return false;
        };
        let key = |thread| hash(thread, self.total.map(u64::to_le_bytes).as_flattened());
        let is_parents = self.parent.is_some_and(|parent| {
            if counted.threads.contains(&parent) {
                counted.totals.contains(&key(parent))
            } else {
                // The parent's file may come later, or another fork's.
                !counted.totals.insert(key(parent))
            }
        });
        !counted.totals.insert(key(thread)) || is_parents
    }
}
