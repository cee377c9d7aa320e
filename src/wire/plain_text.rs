//! Requests that hold bare texts. Nothing in them is rewritten, but Ollama cuts them too.

use super::api::{Api, ResponseApi, StreamEnd};
use super::event::{Feature, Out, Role};
use super::{chat, ollama};
use crate::json::Value;

/// `/v1/embeddings` and `/v1/completions`.
pub(super) static OPENAI: Api = Api {
    read,
    harmless: &["input", "prompt"],
    ..chat::API
};

/// `/api/embed`.
pub(super) static OLLAMA: Api = Api {
    read,
    harmless: &["input"],
    response: ResponseApi {
        end: StreamEnd::Usage,
        ..ollama::API.response
    },
    ..ollama::API
};

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "input" | "prompt" => {
            out.message(Role::User, value);
            out.text(value);
        }
        "truncate_prompt_tokens" if value.is_set() => out.feature(Feature::Unbounded),
        "options" => ollama::options(value, out),
        _ => chat::reply_count(key, value, out),
    }
}
