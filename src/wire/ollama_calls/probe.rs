//! The two ways of asking Ollama whether a prompt fits: a probe and a test run.
//!
//! With `_debug_render_only`, Ollama builds the prompt's text and does not run the model. With `truncate`, it first drops
//! messages from the front until the rest fits. So if the text is as long with and without `truncate`, it fits.

use super::runner::{RunnerOptions, RunnerSize};
use crate::wire::ollama_form::OllamaPrompt;
use crate::wire::query::ModelQuery;
use serde_json::Value;

/// One token.
const PADDING_TOKEN: &str = " x";

pub(crate) struct Probe {
    members: String,
    padding: String,
}

impl Probe {
    /// With two messages in front: one of so many tokens, and a reply. Ollama never drops the last message, so only
    /// these show that a lone one is too long.
    pub fn padded(prompt: &OllamaPrompt, tokens: u64) -> Option<Self> {
        let padding = format!("x{}", PADDING_TOKEN.repeat(tokens.try_into().ok()?));
        let messages = format!(
            r#"{{"role":"user","content":"{padding}"}},{{"role":"assistant","content":"."}}"#
        );
        Some(Self {
            members: prompt.chat_members(Some(&messages))?,
            padding,
        })
    }

    /// The prompt alone. Like [`padded`](Self::padded), it is `None` for one that `/api/chat` can't express.
    pub fn plain(prompt: &OllamaPrompt) -> Option<Self> {
        Some(Self {
            members: prompt.chat_members(None)?,
            padding: String::new(),
        })
    }

    /// Its answer holds a [`rendered_text`].
    pub fn query(
        &self,
        runner: &RunnerOptions,
        model: &str,
        size: RunnerSize,
        truncate: bool,
    ) -> ModelQuery {
        runner.render(model, size, truncate, &self.members)
    }

    /// Some templates show only the last message, and then the padding tells nothing.
    pub fn is_shown_in(&self, text: &str) -> bool {
        text.contains(&self.padding)
    }
}

/// `None` if the server has ignored `_debug_render_only`.
pub(crate) fn rendered_text(answer: &[u8]) -> Option<String> {
    let mut answer: Value = serde_json::from_slice(answer).ok()?;
    match answer.pointer_mut("/_debug_info/rendered_template")?.take() {
        Value::String(text) => Some(text),
        _ => None,
    }
}

/// Has the model read the prompt. Ollama refuses at once if that is too long. What it has read stays in its cache.
pub(crate) fn test_run(
    prompt: &OllamaPrompt,
    runner: &RunnerOptions,
    model: &str,
    size: RunnerSize,
) -> ModelQuery {
    let (path, members) = prompt.path_and_members();
    ModelQuery::post(path, runner.open_body(model, size, false) + &members + "}")
}

/// The prompt's size, from the answer to a [`test_run`].
pub(crate) fn tested_count(answer: &[u8]) -> Option<u64> {
    let answer: Value = serde_json::from_slice(answer).ok()?;
    answer["prompt_eval_count"].as_u64()
}
