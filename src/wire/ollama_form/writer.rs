//! What the readers of the routes under `/v1` share: Ollama's messages, calls and tools, and how they are written.
//!
//! Texts keep the client's escapes, so nothing is decoded. A reader gives `None` for what Ollama would refuse, and for
//! what we don't know how it reads.

use super::prompt::{Message, OllamaPrompt, max_tokens_in_notation};
use super::version::OllamaVersion;
use crate::json::{self, Kind, Value};
use std::fmt::Write;

/// A namespace is written again for each of its tools, and a role, name or id for each part. This keeps the size linear.
pub(super) const MAX_REPEATED_NAME_BYTES: usize = 256;

/// One of Ollama's messages. Its texts are as they stand between JSON's quotes.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub role: &'a str,
    pub content: String,
    pub thinking: &'a str,
    pub tool_name: &'a str,
    pub call_id: &'a str,
    /// In base64.
    pub images: Vec<&'a str>,
    /// As JSON.
    pub calls: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn new(role: &'a str, content: &str) -> Self {
        Self {
            role,
            content: content.to_owned(),
            ..Self::default()
        }
    }

    fn finish(self) -> Message {
        let mut json = format!(r#"{{"role":"{}","content":"{}""#, self.role, self.content);
        let texts = [
            ("thinking", self.thinking),
            ("tool_name", self.tool_name),
            ("tool_call_id", self.call_id),
        ];
        for (key, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            let _ = write!(json, r#","{key}":"{text}""#);
        }
        if !self.images.is_empty() {
            let _ = write!(json, r#","images":["{}"]"#, self.images.join(r#"",""#));
        }
        let calls = self.calls.join(",");
        if !calls.is_empty() {
            let _ = write!(json, r#","tool_calls":[{calls}]"#);
        }
        Message {
            json: json + "}",
            role: self.role.to_ascii_lowercase(),
            max_call_tokens: max_tokens_in_notation(&calls),
        }
    }
}

pub(super) struct Writer<'a> {
    pub messages: Vec<Draft<'a>>,
    /// As JSON.
    pub tools: Vec<String>,
    /// A level of effort, `true` or `false`, as JSON.
    pub think: Option<&'static str>,
    version: OllamaVersion,
    depends_on_version: bool,
}

impl Writer<'_> {
    pub fn new(version: OllamaVersion) -> Self {
        Self {
            messages: Vec::new(),
            tools: Vec::new(),
            think: None,
            version,
            depends_on_version: false,
        }
    }

    /// Ask it only at a part that versions read differently.
    pub fn is_at_least(&mut self, version: OllamaVersion) -> bool {
        self.depends_on_version = true;
        self.version >= version
    }

    /// On Responses, a call goes into the assistant's message before it, if there is one.
    pub fn add_call(&mut self, call: String) {
        match self.messages.last_mut() {
            Some(last) if last.role == "assistant" => last.calls.push(call),
            _ => self.messages.push(Draft {
                calls: vec![call],
                ..Draft::new("assistant", "")
            }),
        }
    }

    /// `parameters` is JSON, or empty.
    pub fn add_tool(&mut self, kind: &str, name: &str, description: &str, parameters: &str) {
        let parameters = if parameters.is_empty() {
            "{}"
        } else {
            parameters
        };
        self.tools.push(format!(
            r#"{{"type":"{kind}","function":{{"name":"{name}","description":"{description}","parameters":{parameters}}}}}"#
        ));
    }

    /// Ollama shows a search of the web as a function. Its descriptions must be Ollama's own, for the count to be right.
    pub fn add_search_tool(&mut self, description: &str, of_query: &str) {
        let query = format!(r#"{{"type":"string","description":"{of_query}"}}"#);
        let parameters =
            format!(r#"{{"type":"object","required":["query"],"properties":{{"query":{query}}}}}"#);
        self.add_tool("function", "web_search", description, &parameters);
    }

    /// Ollama's own routes refuse `think` for a model that can't, while `/v1/messages` leaves it out.
    pub fn finish(self, reply_limit: Value, can_think: bool) -> OllamaPrompt {
        let images: usize = self.messages.iter().map(|draft| draft.images.len()).sum();
        let think = self.think.filter(|&think| can_think || think == "false");
        OllamaPrompt {
            messages: self.messages.into_iter().map(Draft::finish).collect(),
            tools: (!self.tools.is_empty()).then(|| format!("[{}]", self.tools.join(","))),
            think: think.map(str::to_owned),
            generate: None,
            images: images as u64,
            reply_limit: integer(reply_limit),
            depends_on_version: self.depends_on_version,
        }
    }
}

/// A string as it stands between its quotes. Any other value is empty.
pub(super) fn text<'a>(value: Value<'_, 'a>) -> &'a str {
    value.literal().unwrap_or_default().0
}

pub(super) fn integer(value: Value) -> Option<i64> {
    Some(json::number(value.raw())? as i64)
}

/// `arguments` is an object, or a string that holds one.
pub(super) fn call(id: &str, name: &str, arguments: Value) -> Option<String> {
    let json = match arguments.kind() {
        Kind::String => arguments.string()?,
        _ => arguments.raw().into(),
    };
    let json = if json.is_empty() { "{}" } else { &json };
    json::is_json(json)
        .then(|| format!(r#"{{"id":"{id}","function":{{"name":"{name}","arguments":{json}}}}}"#))
}

/// The base64 in a `data:` URL. Ollama fetches no other kind.
pub(super) fn image_in<'a>(url: Value<'_, 'a>) -> Option<&'a str> {
    let (_, data) = text(url).strip_prefix("data:")?.split_once(',')?;
    Some(data)
}

/// `think` for a level of effort. Ollama's own routes took only three levels at first, so others become the nearest.
pub(super) fn think_for(effort: Value) -> Option<&'static str> {
    match text(effort) {
        "" => None,
        "none" => Some("false"),
        "minimal" | "low" => Some(r#""low""#),
        "medium" => Some(r#""medium""#),
        _ => Some(r#""high""#),
    }
}
