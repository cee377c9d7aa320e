//! Cohere chat, version 2.

use super::api::{Api, Purpose, ResponseApi, Sign, StreamEnd};
use super::caching::{CacheApi, Section};
use super::chat;
use super::errors::{ErrorApi, named_event};
use super::event::{Feature, Out, Role};
use super::server::Server;
use crate::json::Value;
use serde_json::json;

pub(super) static API: Api = Api {
    route: |path| path.ends_with("/v2/chat").then_some(Purpose::Generate),
    sign,
    read,
    harmless: &[
        "messages",
        "frequency_penalty",
        "k",
        "logprobs",
        "max_tokens",
        "p",
        "presence_penalty",
        "priority",
        "seed",
        "stop_sequences",
        "stream",
        "temperature",
    ],
    wrapper: None,
    has_open_templates: false,
    server: Server::Generic,
    hides_usage: false,
    response: ResponseApi {
        wrappers: &["delta"],
        needles: &["message-end", "input_tokens", "\"error\""],
        size_parts: &[&["tokens", "input_tokens"]],
        cached: &[&["cached_tokens"]],
        reply_parts: &[&["tokens", "output_tokens"]],
        end: StreamEnd::EventType(&["message-end"]),
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

static CACHE: CacheApi = CacheApi {
    fields: &[
        ("tools", Section::Tools),
        ("documents", Section::System),
        ("messages", Section::History),
    ],
    ..CacheApi::USUAL
};

static ERRORS: ErrorApi = ErrorApi {
    too_long: |prompt, window| {
        format!(
            "too many tokens: the prompt resulted in {prompt} tokens, over the limit of {window}"
        )
    },
    body: |_, message| json!({"message": message}),
    event: |body| {
        named_event(
            json!({"type": "message-end", "delta": {"error": body["message"], "finish_reason": "ERROR"}}),
        )
    },
    header: None,
    refuses_in_stream: false,
};

fn sign(key: &str, value: Value) -> Sign {
    match key {
        "strict_tools" | "citation_options" | "safety_mode" => Sign::Likely,
        "messages" if value.get("tool_plan").exists() => Sign::Likely,
        _ => Sign::None,
    }
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "messages" => chat::message(Role::of(value.get("role")), value, out),
        "tools" => chat::tool(value, out),
        "strict_tools" if value.raw() == "true" => out.feature(Feature::StrictTools),
        _ => {}
    }
}
