//! A tiny conversation with a sentinel in each message. The server renders it, to show what its template does.

use super::conversation::SystemRole;
use crate::wire::ollama_calls::{RunnerOptions, RunnerSize};
use crate::wire::query::ModelQuery;
use serde_json::json;

/// A longer opening is tested by its start.
const MAX_OPENING_MESSAGES: usize = 6;
/// Some templates treat system messages otherwise when there are tools.
const TOOLS: &str = r#","tools":[{"type":"function","function":{"name":"look","description":"Looks a word up","parameters":{"type":"object","properties":{"word":{"type":"string","description":"The word"}},"required":["word"]}}}]"#;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct TestChat {
    roles: Vec<&'static str>,
    has_tools: bool,
}

/// Where a later system message stands, with others of its kind left aside. An input is a user's message or a result.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// Whatever follows, since the next request may add that, and must be repaired alike.
    AfterInput,
    /// After a reply, and before an input.
    BetweenTurns,
    /// After a reply, and before another or the end.
    AfterReply,
}

impl SystemRole {
    fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Developer => "developer",
        }
    }
}

impl TestChat {
    /// These roles, and then a user's message. A third of the same role in a row would show nothing new.
    pub fn of_opening(opening: impl IntoIterator<Item = SystemRole>, has_tools: bool) -> Self {
        let mut roles = Vec::new();
        for role in opening.into_iter().map(SystemRole::name) {
            if roles.len() < MAX_OPENING_MESSAGES && !roles.ends_with(&[role, role]) {
                roles.push(role);
            }
        }
        roles.push("user");
        Self { roles, has_tools }
    }

    /// What ends one request stands before a reply in the next, so such a place is tested both ways.
    pub fn of_later(role: SystemRole, place: Place, has_tools: bool) -> Self {
        let role = role.name();
        let rest: &[&str] = match place {
            Place::AfterInput => &[role, "assistant", "user", role],
            Place::BetweenTurns => &["assistant", role, "user"],
            Place::AfterReply => &["assistant", role, "assistant", "user", "assistant", role],
        };
        let roles = [&["system", "user"], rest].concat();
        Self { roles, has_tools }
    }

    /// A user's message alone, which every template renders.
    pub fn control(&self) -> Self {
        Self::of_opening([], self.has_tools)
    }

    /// Whether it has no system message but one `system` at the start.
    pub fn is_plain(&self) -> bool {
        matches!(self.roles[..], ["user"] | ["system", "user"])
    }

    fn sentinels(&self) -> impl Iterator<Item = String> {
        (0..self.roles.len()).map(|index| format!("Sentinel{index}X"))
    }

    fn members(&self) -> String {
        let message = |(role, sentinel)| format!(r#"{{"role":"{role}","content":"{sentinel}"}}"#);
        let messages: Vec<String> = self
            .roles
            .iter()
            .zip(self.sentinels())
            .map(message)
            .collect();
        let tools = if self.has_tools { TOOLS } else { "" };
        format!(r#""messages":[{}]{tools}"#, messages.join(","))
    }

    /// Its answer holds a [`rendered_text`](crate::wire::rendered_text).
    pub fn for_ollama(&self, runner: &RunnerOptions, model: &str, size: RunnerSize) -> ModelQuery {
        runner.render(model, size, false, &self.members())
    }

    /// Its answer holds an [`applied_template`](crate::wire::applied_template).
    pub fn for_llama_server(&self, model: &str) -> ModelQuery {
        let body = format!(r#"{{"model":{},{}}}"#, json!(model), self.members());
        ModelQuery::post("/apply-template", body)
    }

    /// Whether each sentinel stands in the text once, and in order.
    pub fn is_shown_in(&self, text: &str) -> bool {
        let only_place = |sentinel: String| {
            let first = text.find(&sentinel)?;
            (text.rfind(&sentinel) == Some(first)).then_some(first)
        };
        let places: Option<Vec<usize>> = self.sentinels().map(only_place).collect();
        places.is_some_and(|places| places.is_sorted())
    }
}
