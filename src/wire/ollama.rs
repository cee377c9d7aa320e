//! Ollama's own API: `/api/chat` and `/api/generate`.

use super::{Api, Event, Feature, Out, Purpose, Role, Usage, chat};
use crate::json::{Kind, Value};

pub(super) static API: Api = Api {
    route: |path| {
        (path.ends_with("/api/chat") || path.ends_with("/api/generate"))
            .then_some(Purpose::Generate)
    },
    sign: |key, value| match key {
        "options" | "keep_alive" | "think" => 3,
        "messages" => {
            let object_arguments =
                |call: Value| call.get("function").get("arguments").kind() == Kind::Object;
            3 * u8::from(
                value.get("tool_name").exists()
                    || value.get("tool_calls").elements().any(object_arguments),
            )
        }
        "prompt" => 1,
        _ => 0,
    },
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
    // The count stands in the response itself, which so serves as the usage object.
    usage: Usage {
        parts: &[&["prompt_eval_count"]],
        needles: &["prompt_eval_count", "true", "\"error\""],
        last_events: &[],
    },
};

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
