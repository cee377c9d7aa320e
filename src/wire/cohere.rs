//! Cohere chat, version 2.

use super::api::{Api, Purpose, ResponseApi, Server, Sign, StreamEnd};
use super::chat;
use super::event::{Feature, Out, Role};
use crate::json::Value;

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
    embedding: None,
    server: Server::Generic,
    amendments: &[],
    response: ResponseApi {
        members: &["usage"],
        wrappers: &["delta"],
        needles: &["message-end", "input_tokens", "\"error\""],
        usage: &["usage"],
        size_parts: &[&["tokens", "input_tokens"]],
        spare_size: None,
        reply_size: None,
        end: StreamEnd::EventType(&["message-end"]),
    },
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
