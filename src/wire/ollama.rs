//! Ollama's own API: `/api/chat` and `/api/generate`.

use super::api::{Aim, Amendment, Api, Purpose, ResponseApi, Server, Sign, StreamEnd};
use super::chat;
use super::event::{Event, Feature, Out, Role};
use crate::json::{Kind, Value};

pub(super) static API: Api = Api {
    route: |path| {
        (path.ends_with("/api/chat") || path.ends_with("/api/generate"))
            .then_some(Purpose::Generate)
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
    server: Server::Ollama,
    amendments: &[Amendment {
        aim: Aim::PreventCut,
        key: "truncate",
        inner_key: None,
        value: "false",
        replaces: &[],
        only_if: None,
    }],
    response: ResponseApi {
        members: &["prompt_eval_count", "done"],
        wrappers: &[],
        needles: &["prompt_eval_count", "true", "\"error\""],
        usage: &[],
        size_parts: &[&["prompt_eval_count"]],
        spare_size: None,
        end: StreamEnd::LineWith("done"),
    },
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

/// Whether a response in another vendor's format comes from Ollama. Its Chat route has a
/// fingerprint, and its Anthropic and Responses routes have ids of their own kind.
pub(super) fn has_answered(event: Value) -> bool {
    const MESSAGE_ID_DIGITS: usize = 24;
    const MOST_RESPONSE_ID_DIGITS: usize = 6;

    let [id, fingerprint] = event.fields(["id", "system_fingerprint"]);
    let id = id.literal().unwrap_or_default().0;
    let is_message_id = id.strip_prefix("msg_").is_some_and(|digits| {
        digits.len() == MESSAGE_ID_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    });
    let is_response_id = id.strip_prefix("resp_").is_some_and(|digits| {
        (1..=MOST_RESPONSE_ID_DIGITS).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    fingerprint.is("fp_ollama") || is_message_id || is_response_id
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "messages" => {
            let role = value.get("role");
            // Ollama's templates know no such role, and skip the message.
            let ignored = role.is("developer") || role.is("model");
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
        "options" => {
            if let Ok(window @ 1..) = value.get("num_ctx").raw().parse() {
                out.feature(Feature::Window(window));
            }
        }
        _ => {}
    }
}
