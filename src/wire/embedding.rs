//! Requests for embeddings. Nothing in them is rewritten, but Ollama drops a long document's end in
//! silence.

use super::api::{Api, ResponseApi, StreamEnd};
use super::event::{Feature, Out, Role};
use super::{chat, ollama};
use crate::json::Value;

/// `/v1/embeddings`.
pub(super) static OPENAI: Api = Api {
    read,
    harmless: &["input"],
    amendments: &[],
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
        "input" => {
            out.message(Role::User, value);
            out.text(value);
        }
        "truncate_prompt_tokens" if value.is_set() => out.feature(Feature::Unbounded),
        "options" => ollama::options(value, out),
        _ => {}
    }
}
