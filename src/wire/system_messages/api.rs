//! Where the formats that local servers speak keep their messages.

use crate::json::Value;
use crate::wire::api::Purpose;
use crate::wire::caching::is_billing_line;
use crate::wire::format::Format;
use crate::wire::route::Route;

#[derive(Clone, Copy)]
pub(super) struct MessagesApi {
    /// The top-level field that holds the messages.
    pub list: &'static str,
    /// The top-level field that holds system text.
    pub field: Option<&'static str>,
    /// Without that field, an opening must be moved into it: the API has no opening messages of its own.
    pub needs_field: bool,
    /// The `type` of a block of text. `None` where content is always a string.
    pub text_type: Option<&'static str>,
    /// The list also holds calls, results and reasoning, each with its `type`.
    pub has_typed_items: bool,
    /// Ollama makes a message of each block.
    pub splits_on_ollama: bool,
}

const CHAT: MessagesApi = MessagesApi {
    list: "messages",
    field: None,
    needs_field: false,
    text_type: Some("text"),
    has_typed_items: false,
    splits_on_ollama: true,
};
const OLLAMA: MessagesApi = MessagesApi {
    text_type: None,
    splits_on_ollama: false,
    ..CHAT
};
const MESSAGES: MessagesApi = MessagesApi {
    field: Some("system"),
    needs_field: true,
    splits_on_ollama: false,
    ..CHAT
};
const RESPONSES: MessagesApi = MessagesApi {
    list: "input",
    field: Some("instructions"),
    text_type: Some("input_text"),
    has_typed_items: true,
    ..OLLAMA
};

impl MessagesApi {
    pub fn of(route: &Route) -> Option<&'static Self> {
        match route.format() {
            _ if route.purpose != Purpose::Generate => None,
            Format::OpenAiChat => Some(&CHAT),
            Format::OpenAiResponses => Some(&RESPONSES),
            Format::Anthropic => Some(&MESSAGES),
            Format::Ollama => Some(&OLLAMA),
            _ => None,
        }
    }
}

/// Whether a block of system text is Claude Code's billing line, and holds nothing else.
pub(super) fn is_billing_line_alone(block: Value) -> bool {
    let text = || block.member("text").or(block).string();
    is_billing_line(block) && text().is_some_and(|text| !text.trim_end().contains(['\n', '\r']))
}
