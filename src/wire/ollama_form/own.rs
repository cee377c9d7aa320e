//! Requests that are in Ollama's own form already, and `/v1/completions`, which is a part of one.

use super::prompt::{Message, OllamaPrompt, max_tokens_in_notation};
use super::writer::{integer, text};
use crate::json::Value;

/// The fields of `/api/generate` that shape its prompt, and that a chat has too.
const CHAT_FIELDS: [&str; 4] = ["prompt", "system", "images", "think"];
/// With any of these, its prompt is like no chat's.
const OTHER_FIELDS: [&str; 4] = ["suffix", "raw", "template", "context"];

pub(super) fn read_chat(body: Value) -> OllamaPrompt {
    let messages = body.member("messages").elements();
    let images = messages
        .clone()
        .flat_map(|own| own.member("images").elements());
    let tools = body.member("tools");
    let prompt = OllamaPrompt {
        images: images.count() as u64,
        messages: messages.map(as_it_is).collect(),
        tools: is_stated(tools).then(|| tools.raw().to_owned()),
        ..OllamaPrompt::default()
    };
    with_own_settings(body, prompt)
}

pub(super) fn read_generation(body: Value) -> OllamaPrompt {
    let keys = [CHAT_FIELDS, OTHER_FIELDS].concat();
    with_own_settings(body, generation(body, &keys))
}

fn with_own_settings(body: Value, prompt: OllamaPrompt) -> OllamaPrompt {
    let think = body.member("think");
    OllamaPrompt {
        think: think.is_set().then(|| think.raw().to_owned()),
        reply_limit: integer(body.member("options").member("num_predict")),
        ..prompt
    }
}

pub(super) fn read_completion(body: Value) -> OllamaPrompt {
    OllamaPrompt {
        reply_limit: integer(body.member("max_tokens")),
        ..generation(body, &["prompt", "suffix"])
    }
}

/// Ollama takes an empty value for none.
fn is_stated(value: Value) -> bool {
    !matches!(value.raw(), "" | "null" | "false" | "\"\"" | "[]")
}

fn as_it_is(message: Value) -> Message {
    Message {
        json: message.raw().to_owned(),
        role: text(message.member("role")).to_ascii_lowercase(),
        max_call_tokens: max_tokens_in_notation(message.member("tool_calls").raw()),
    }
}

/// A request to `/api/generate`, with the fields that `keys` names.
fn generation(body: Value, keys: &[&str]) -> OllamaPrompt {
    let field = |key| match keys.contains(&key) {
        true => body.member(key),
        false => body.missing(),
    };
    if text(field("prompt")).is_empty() {
        return OllamaPrompt::default();
    }
    let members: Vec<String> = keys
        .iter()
        .filter(|key| field(key).is_set())
        .map(|key| format!(r#""{key}":{}"#, field(key).raw()))
        .collect();
    let images = field("images");
    let as_message = |(role, content, images): (&str, Value, Value)| {
        let images = if images.is_set() { images.raw() } else { "[]" };
        is_stated(content).then(|| Message {
            json: format!(
                r#"{{"role":"{role}","content":{},"images":{images}}}"#,
                content.raw()
            ),
            role: role.to_owned(),
            max_call_tokens: 0,
        })
    };
    let chat = [
        ("system", field("system"), body.missing()),
        ("user", field("prompt"), images),
    ];
    let is_like_chat = !OTHER_FIELDS.into_iter().any(|key| is_stated(field(key)));
    OllamaPrompt {
        messages: match is_like_chat {
            true => chat.into_iter().filter_map(as_message).collect(),
            false => Vec::new(),
        },
        generate: Some(members.join(",")),
        images: images.elements().count() as u64,
        ..OllamaPrompt::default()
    }
}
