//! Ollama's own API: `/api/chat` and `/api/generate`.

use super::api::{Api, Purpose, ResponseApi, Sign, StreamEnd};
use super::caching::{CacheApi, MINUTE, Section};
use super::chat;
use super::errors::ErrorApi;
use super::event::{Event, Feature, Out, Role};
use super::reply::count;
use super::server::Server;
use crate::json::{Kind, Value};
use serde_json::json;

pub(super) static API: Api = Api {
    route: |path| match path.rsplit_once("/api/")?.1 {
        "chat" | "generate" => Some(Purpose::Generate),
        "embed" => Some(Purpose::Embed),
        _ => None,
    },
    sign,
    read,
    harmless: &[
        "messages",
        "prompt",
        "system",
        "keep_alive",
        "logprobs",
        "options",
        "shift",
        "stream",
        "top_logprobs",
        "truncate",
    ],
    wrapper: None,
    has_open_templates: true,
    server: Server::Ollama,
    hides_usage: false,
    response: ResponseApi {
        members: &[
            "prompt_eval_count",
            "prompt_eval_cached_count",
            "eval_count",
            "done",
        ],
        needles: &["prompt_eval_count", "true", "\"error\""],
        usage: &[],
        size_parts: &[&["prompt_eval_count"]],
        cached: &[&["prompt_eval_cached_count"]],
        reply_parts: &[&["eval_count"]],
        end: StreamEnd::LineWith("done"),
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

static CACHE: CacheApi = CacheApi {
    fields: &[
        ("tools", Section::Tools),
        ("system", Section::System),
        ("messages", Section::History),
        ("prompt", Section::History),
        ("think", Section::Option),
    ],
    lifetime: MINUTE.saturating_mul(5),
    omits_zero: true,
    ..CacheApi::USUAL
};

static ERRORS: ErrorApi = ErrorApi {
    too_long: |prompt, window| {
        format!(
            "input length ({prompt} tokens) is longer than the context length ({window} tokens)"
        )
    },
    body: |_, message| json!({"error": message}),
    event: |body| format!("{body}\n").into(),
    header: None,
    refuses_in_stream: false,
};

fn sign(key: &str, value: Value) -> Sign {
    // Chat's arguments are a string.
    let is_own_call = |call: Value| call.get("function").get("arguments").kind() == Kind::Object;
    match key {
        "options" | "keep_alive" | "think" => Sign::Likely,
        "messages" if value.get("tool_name").exists() => Sign::Likely,
        "messages" if value.get("tool_calls").any_element(is_own_call) => Sign::Likely,
        "prompt" => Sign::Faint,
        _ => Sign::None,
    }
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "messages" => {
            let role = value.get("role");
            // Ollama's templates know no such role, and skip the message.
            let ignored = role.is("model");
            chat::message(
                if ignored { Role::Other } else { Role::of(role) },
                value,
                out,
            );
        }
        "tools" => chat::tool(value, out),
        "system" => out.system(value),
        "prompt" => {
            out.message(Role::User, value);
            out.text(value);
        }
        "images" => out.emit(Event::Media),
        "context" if value.is_set() => out.feature(Feature::ServerState),
        // Each of these takes the template, and with it the system text, out of play.
        "raw" | "template" | "suffix" if !matches!(value.raw(), "false" | "null" | "\"\"") => {
            out.feature(Feature::Unbounded);
        }
        "options" => options(value, out),
        "format" if value.is_set() && !value.is("") => out.feature(Feature::FormattedReply),
        "think" if value.is_set() && value.raw() != "false" => out.feature(Feature::Thinks),
        _ => {}
    }
}

pub(super) fn options(options: Value, out: &mut Out) {
    if let Some(window) = count(options.get("num_ctx")).filter(|&window| window > 0) {
        out.feature(Feature::Window(window));
    }
}
