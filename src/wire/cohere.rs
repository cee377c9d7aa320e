//! Cohere chat, version 2.

use super::{Api, Feature, Out, Purpose, Role, Usage, chat};
use crate::json::Value;

pub(super) static API: Api = Api {
    route: |path| path.ends_with("/v2/chat").then_some(Purpose::Generate),
    sign: |key, value| match key {
        "strict_tools" | "citation_options" | "safety_mode" => 3,
        "messages" => 3 * u8::from(value.get("tool_plan").exists()),
        _ => 0,
    },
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
    usage: Usage {
        parts: &[&["tokens", "input_tokens"]],
        needles: &["message-end", "input_tokens", "\"error\""],
        last_events: &["message-end"],
    },
};

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "messages" => chat::message(Role::of(value.get("role")), value, out),
        "tools" => chat::tool(value, out),
        "strict_tools" if value.raw() == "true" => out.feature(Feature::StrictTools),
        _ => {}
    }
}
