//! A request's messages, as far as they matter to its system messages.

use super::api::{MessagesApi, is_billing_line_alone};
use crate::json::{Kind, Value};
use crate::wire::route::Route;
use crate::wire::server::ServerKind;
use serde::{Deserialize, Serialize};

/// With one of these fields, the server holds the start of the conversation.
const HELD_HISTORY: [&str; 2] = ["previous_response_id", "conversation"];
/// The items of the Responses API whose `output` is text.
const TEXT_RESULTS: [&str; 2] = ["function_call_output", "custom_tool_call_output"];
const TEXT_TYPES: [&str; 3] = ["text", "input_text", "output_text"];
/// Beside its content, a message may hold these.
const MORE_THAN_TEXT: [&str; 2] = ["images", "tool_calls"];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum SystemRole {
    System,
    Developer,
}

pub(crate) struct Conversation<'t, 'a> {
    pub(super) api: &'static MessagesApi,
    pub(super) list: Value<'t, 'a>,
    /// `instructions` or `system`. It may be missing.
    pub(super) field: Value<'t, 'a>,
    /// How many of the field's first blocks are billing lines.
    pub billing_lines: usize,
    /// The field's other texts, as they stand in the JSON. `None` if it holds more than text.
    pub field_texts: Option<Vec<&'a str>>,
    pub opening: Vec<SystemMessage<'t, 'a>>,
    pub rest: Vec<Item<'t, 'a>>,
    pub has_tools: bool,
}

pub(crate) enum Item<'t, 'a> {
    System(SystemMessage<'t, 'a>),
    /// A user's message, or a tool's result.
    Input(TextHolder<'t, 'a>),
    Other,
}

pub(crate) struct SystemMessage<'t, 'a> {
    pub(super) value: Value<'t, 'a>,
    pub role: SystemRole,
    /// As they stand in the JSON. `None` if it holds more than text.
    pub texts: Option<Vec<&'a str>>,
}

/// An object, and its member that holds a string or blocks. That member may be missing.
#[derive(Clone, Copy)]
pub(crate) struct TextHolder<'t, 'a> {
    pub(super) object: Value<'t, 'a>,
    pub(super) key: &'static str,
}

impl<'t, 'a> Conversation<'t, 'a> {
    /// `None` if a message is malformed, or if the request holds only a part of the conversation.
    pub fn read(route: &Route, body: Value<'t, 'a>) -> Option<Self> {
        let api = MessagesApi::of(route)?;
        let list = body.member(api.list);
        let is_partial = HELD_HISTORY.iter().any(|key| body.member(key).is_set());
        if list.kind() != Kind::Array || (is_partial && api.has_typed_items) {
            return None;
        }
        let field = match api.field {
            Some(key) => checked_content(api, body, key)?,
            None => body.missing(),
        };
        let is_billing = |block: &Value| is_billing_line_alone(*block);
        let billing_lines = field.one_or_many().take_while(is_billing).count();
        let mut conversation = Self {
            api,
            list,
            field,
            billing_lines,
            field_texts: field
                .one_or_many()
                .skip(billing_lines)
                .map(text_of)
                .collect(),
            opening: Vec::new(),
            rest: Vec::new(),
            has_tools: body.member("tools").elements().next().is_some(),
        };
        for item in list.elements() {
            match read_item(api, item)? {
                Item::System(message) if conversation.rest.is_empty() => {
                    conversation.opening.push(message);
                }
                item => conversation.rest.push(item),
            }
        }
        Some(conversation)
    }

    /// The opening as this server's template gets it, once the billing line is gone.
    pub fn opening_roles(&self, server: ServerKind) -> impl Iterator<Item = SystemRole> {
        let is_ollama = server == ServerKind::Ollama;
        let has_field = match &self.field_texts {
            // llama-server makes a message even of an empty field.
            Some(texts) if is_ollama => texts.iter().any(|text| !text.is_empty()),
            _ => self.field.exists() && !self.has_only_billing_lines(),
        };
        let splits = is_ollama && self.api.splits_on_ollama;
        let of_messages = self.opening.iter().flat_map(move |message| {
            let blocks = message.value.member("content").one_or_many();
            std::iter::repeat_n(message.role, if splits { blocks.count() } else { 1 })
        });
        has_field
            .then_some(SystemRole::System)
            .into_iter()
            .chain(of_messages)
    }

    pub(super) fn has_only_billing_lines(&self) -> bool {
        self.billing_lines > 0 && self.billing_lines == self.field.one_or_many().count()
    }
}

impl TextHolder<'_, '_> {
    /// Whether it is a tool's result, or a user's message that holds one.
    pub fn has_result(self) -> bool {
        let role = self.object.member("role").string();
        !role.is_some_and(|role| role.eq_ignore_ascii_case("user"))
            || self.object.member(self.key).elements().any(is_result_block)
    }
}

/// `None` if it is malformed.
fn read_item<'t, 'a>(api: &MessagesApi, item: Value<'t, 'a>) -> Option<Item<'t, 'a>> {
    let input = |key| {
        checked_content(api, item, key)?;
        Some(Item::Input(TextHolder { object: item, key }))
    };
    let kind = item.member("type");
    if api.has_typed_items && kind.is_set() && !kind.is("message") {
        let is_result = TEXT_RESULTS.iter().any(|result| kind.is(result));
        return if is_result {
            input("output")
        } else {
            Some(Item::Other)
        };
    }
    // Ollama takes a role in any case.
    let role = match &*item.member("role").string()?.to_ascii_lowercase() {
        "system" => SystemRole::System,
        "developer" => SystemRole::Developer,
        "user" | "tool" => return input("content"),
        _ => return Some(Item::Other),
    };
    let content = checked_content(api, item, "content")?;
    // Only Ollama's own API lets a system message lack content, and its clients leave an empty one out. A text
    // under another key would be lost with the message.
    let is_bare = || {
        item.members()
            .all(|(key, value)| key.is("role") || value.literal().is_none())
    };
    if !(content.is_set() || (api.text_type.is_none() && is_bare())) {
        return None;
    }
    let holds_more = |key: &&str| item.member(key).elements().next().is_some();
    Some(Item::System(SystemMessage {
        value: item,
        role,
        texts: match MORE_THAN_TEXT.iter().any(holds_more) {
            true => None,
            false => content.one_or_many().map(text_of).collect(),
        },
    }))
}

/// A member that holds nothing, a string, or blocks. `None` if it is malformed.
fn checked_content<'t, 'a>(
    api: &MessagesApi,
    object: Value<'t, 'a>,
    key: &str,
) -> Option<Value<'t, 'a>> {
    // Ollama takes a key in any case, so such a member holds text that we would not see.
    let is_respelt =
        |name: &[u8]| name != key.as_bytes() && name.eq_ignore_ascii_case(key.as_bytes());
    if object.named_members().any(|(name, _)| is_respelt(&name)) {
        return None;
    }
    let is_well_formed = |block: Value| match block.kind() {
        Kind::Object if is_text_block(block) => text_of(block).is_some(),
        Kind::Object if is_result_block(block) => checked_content(api, block, "content").is_some(),
        kind => kind == Kind::Object,
    };
    let content = object.member(key);
    match content.kind() {
        Kind::Missing | Kind::Null | Kind::String => Some(content),
        Kind::Array if api.text_type.is_some() && content.elements().all(is_well_formed) => {
            Some(content)
        }
        _ => None,
    }
}

pub(super) fn is_text_block(block: Value) -> bool {
    let kind = block.member("type");
    TEXT_TYPES.iter().any(|name| kind.is(name))
}

pub(super) fn is_result_block(block: Value) -> bool {
    block.member("type").is("tool_result")
}

/// Of a string, or of a block of text.
fn text_of<'a>(value: Value<'_, 'a>) -> Option<&'a str> {
    let text = if is_text_block(value) {
        value.member("text")
    } else {
        value
    };
    Some(text.literal()?.0)
}
