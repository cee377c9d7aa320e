//! A tiny conversation with a sentinel in each message. The server renders it, to show what its template does.

use super::conversation::SystemRole;
use crate::wire::ollama_calls::{RunnerOptions, RunnerSize};
use crate::wire::query::ModelQuery;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A longer opening is tested by its start.
const MAX_OPENING_MESSAGES: usize = 6;
/// Some templates treat system messages otherwise when there are tools.
const TOOLS: &str = r#","tools":[{"type":"function","function":{"name":"look","description":"Looks a word up","parameters":{"type":"object","properties":{"word":{"type":"string","description":"The word"}},"required":["word"]}}}]"#;
const ARGUMENTS: &str = r#"{"word":"tide"}"#;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct TestChat {
    turns: Vec<Turn>,
    has_tools: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Turn {
    System(SystemRole),
    User,
    Assistant,
    /// A tool's call and its result. They hold no sentinel, since no repair helps a template that drops them.
    ToolUse,
}

/// Where a later system message stands, with others of its kind left aside.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// Whatever follows, since the next request may add that, and must be repaired alike.
    AfterUser,
    /// The same, for a message that is or holds a tool's result.
    AfterResult,
    /// After a reply, and before a user's message or a result.
    BetweenTurns,
    /// After a reply, and before another or the end.
    AfterReply,
}

const SYSTEM: Turn = Turn::System(SystemRole::System);

fn sentinel(index: usize) -> String {
    format!("Sentinel{index}X")
}

impl Turn {
    /// Its one or two messages. `arguments` is the JSON of a call's arguments.
    fn write(self, index: usize, arguments: &str) -> String {
        let role = match self {
            Self::System(SystemRole::System) => "system",
            Self::System(SystemRole::Developer) => "developer",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::ToolUse => {
                // Mistral's templates take only ids of nine letters and digits.
                let id = format!("call{index:05}");
                let function = format!(r#"{{"name":"look","arguments":{arguments}}}"#);
                let call = format!(r#"{{"id":"{id}","type":"function","function":{function}}}"#);
                return format!(
                    r#"{{"role":"assistant","content":"","tool_calls":[{call}]}},{{"role":"tool","tool_call_id":"{id}","content":"Found"}}"#
                );
            }
        };
        format!(r#"{{"role":"{role}","content":"{}"}}"#, sentinel(index))
    }
}

impl TestChat {
    /// These roles, and then a user's message. A third of the same role in a row would show nothing new.
    pub fn of_opening(opening: impl IntoIterator<Item = SystemRole>, has_tools: bool) -> Self {
        let mut turns = Vec::new();
        for turn in opening.into_iter().map(Turn::System) {
            if turns.len() < MAX_OPENING_MESSAGES && !turns.ends_with(&[turn, turn]) {
                turns.push(turn);
            }
        }
        turns.push(Turn::User);
        Self { turns, has_tools }
    }

    /// Goes on with a message of this role in this place. What ends one request stands before a reply in the next, so such
    /// a place is tested both ways.
    pub fn with_later(mut self, role: SystemRole, place: Place) -> Self {
        use Turn::{Assistant, ToolUse, User};
        let later = Turn::System(role);
        self.turns.extend(match place {
            Place::AfterUser => vec![later, Assistant, User, later],
            Place::AfterResult => vec![ToolUse, later, Assistant, User, later, ToolUse, later],
            Place::BetweenTurns => vec![Assistant, later, User],
            Place::AfterReply => vec![Assistant, later, Assistant, User, Assistant, later],
        });
        self
    }

    /// A user's message alone, which every template renders.
    pub fn control(&self) -> Self {
        Self::of_opening([], self.has_tools)
    }

    /// Whether it has no system message but one `system` at the start.
    pub fn is_plain(&self) -> bool {
        matches!(self.turns[..], [Turn::User] | [SYSTEM, Turn::User])
    }

    fn members(&self, arguments: &str) -> String {
        let write = |(index, turn): (usize, &Turn)| turn.write(index, arguments);
        let messages: Vec<String> = self.turns.iter().enumerate().map(write).collect();
        let tools = if self.has_tools { TOOLS } else { "" };
        format!(r#""messages":[{}]{tools}"#, messages.join(","))
    }

    /// Its answer holds a [`rendered_text`](crate::wire::rendered_text).
    pub fn for_ollama(&self, runner: &RunnerOptions, model: &str, size: RunnerSize) -> ModelQuery {
        runner.render(model, size, false, &self.members(ARGUMENTS))
    }

    /// Its answer holds an [`applied_template`](crate::wire::applied_template).
    pub fn for_llama_server(&self, model: &str) -> ModelQuery {
        let members = self.members(&json!(ARGUMENTS).to_string());
        let body = format!(r#"{{"model":{},{members}}}"#, json!(model));
        ModelQuery::post("/apply-template", body)
    }

    /// Whether each sentinel stands in the text once, and in order.
    pub fn is_shown_in(&self, text: &str) -> bool {
        let only_place = |sentinel: String| {
            let first = text.find(&sentinel)?;
            (text.rfind(&sentinel) == Some(first)).then_some(first)
        };
        let marked = (0..self.turns.len()).filter(|&index| self.turns[index] != Turn::ToolUse);
        let places: Option<Vec<usize>> = marked.map(sentinel).map(only_place).collect();
        places.is_some_and(|places| places.is_sorted())
    }
}
