//! Tells from a request's events whether a chat template could spoil its system messages. That takes no read of its own.

use super::api::{MessagesApi, is_billing_line_alone};
use crate::json::{Kind, Value};
use crate::wire::event::{Event, Role};
use crate::wire::route::Route;
use crate::wire::server::ServerKind;

#[derive(Clone, Copy, Default)]
pub(crate) struct SystemOutline {
    api: Option<&'static MessagesApi>,
    has_field: bool,
    has_opening_message: bool,
    is_past_opening: bool,
    /// It has a later system message, a `developer` one, two that open it, or one that is malformed.
    is_unusual: bool,
    has_several_blocks: bool,
    pub has_billing_line: bool,
}

impl SystemOutline {
    pub fn new(route: &Route) -> Self {
        Self {
            api: MessagesApi::of(route),
            ..Self::default()
        }
    }

    pub fn take(&mut self, event: Event) {
        let Some(api) = self.api else { return };
        match event {
            Event::Item { key, value, .. } if api.field == Some(key) && !self.has_field => {
                self.has_field = true;
                self.has_billing_line = is_billing_line_alone(value);
            }
            Event::Message { role, value } if !self.is_unusual => self.take_message(role, value),
            _ => {}
        }
    }

    fn take_message(&mut self, role: Role, message: Value) {
        // A message that Claude shows only for a while has no role in its event.
        let role = match role {
            Role::Other => Role::of(message.member("role")),
            role => role,
        };
        if !matches!(role, Role::System | Role::Developer) {
            self.is_past_opening = true;
            return;
        }
        let content = message.member("content");
        let mut blocks = 0;
        content.each_element(|_| blocks += 1);
        self.has_several_blocks = blocks > 1;
        self.is_unusual = role == Role::Developer
            || self.is_past_opening
            || self.has_opening_message
            || !matches!(content.kind(), Kind::String | Kind::Array);
        self.has_opening_message = true;
    }

    /// Whether this server's template gets more system messages than one `system` at the start.
    pub fn is_in_doubt(&self, server: ServerKind) -> bool {
        let splits =
            server == ServerKind::Ollama && self.api.is_some_and(|api| api.splits_on_ollama);
        self.is_unusual
            || (self.has_field && self.has_opening_message)
            || (splits && self.has_several_blocks)
    }
}
