//! The calls that we make to llama-server of our own accord, and how their answers are read.

use super::query::ModelQuery;
use crate::base::hash::hash;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// A model may have a second template, for requests with tools. The server's own code adapts messages to either.
const TEMPLATE_KEYS: [&str; 3] = ["chat_template", "chat_template_tool_use", "build_info"];

/// What llama-server says of a model.
#[derive(Clone, Copy)]
pub(crate) struct LlamaProps {
    /// That of one slot, which is what a request gets.
    pub window: Option<u64>,
    /// It changes with anything that decides how messages are rendered.
    pub template_hash: u64,
}

impl LlamaProps {
    /// A server of several models loads the one that is named, as it would for the request.
    pub fn query(model: &str) -> ModelQuery {
        let model = utf8_percent_encode(model, NON_ALPHANUMERIC);
        ModelQuery {
            path: format!("/props?model={model}").into(),
            ..ModelQuery::get("")
        }
    }

    /// `None` if this is no answer of llama-server's.
    pub fn read(answer: &[u8]) -> Option<Self> {
        let props: Value = serde_json::from_slice(answer).ok()?;
        props.get("chat_template").and(props.get("build_info"))?;
        let window = props["default_generation_settings"]["n_ctx"].as_u64();
        Some(Self {
            window: window.filter(|&tokens| tokens > 0),
            template_hash: TEMPLATE_KEYS.iter().fold(0, |earlier, key| {
                hash(earlier, props[key].as_str().unwrap_or_default().as_bytes())
            }),
        })
    }
}

/// The prompt's text, from an answer of `/apply-template`.
pub(crate) fn applied_template(answer: &[u8]) -> Option<String> {
    let answer: Value = serde_json::from_slice(answer).ok()?;
    Some(answer["prompt"].as_str()?.to_owned())
}
