//! What Ollama says of one model, in answer to `/api/show`.

use super::derived::short_digest;
use super::list::is_never_cut;
use crate::json;
use serde_json::Value;

#[derive(Debug)]
pub(crate) struct ModelInfo {
    /// The file of its weights. Models with the same one share a runner.
    pub weights: Option<String>,
    pub trained_length: Option<u64>,
    /// The model's own `num_ctx`, `num_predict` and `stop`.
    pub window: Option<u64>,
    pub reply_limit: Option<i64>,
    pub stop: Vec<String>,
    pub can_think: bool,
    pub is_never_cut: bool,
    /// The size of the system text and the messages that it puts before a conversation.
    pub own_bytes: u64,
    /// The size of its template, without the actions.
    pub template_bytes: u64,
    /// Of several variants under one name: the start of the digest of the one that runs.
    pub selected: Option<u64>,
}

impl ModelInfo {
    /// `None` if this is no answer of Ollama's.
    pub fn read(answer: &[u8]) -> Option<Self> {
        let shown: Value = serde_json::from_slice(answer).ok()?;
        let known = ["model_info", "modelfile", "parameters", "remote_host"];
        known.iter().find_map(|key| shown.get(key))?;
        let text = |key: &str| shown[key].as_str().unwrap_or_default();
        let list = |key: &str| shown[key].as_array().into_iter().flatten();
        let parameter = |name| values_of(text("parameters"), name);
        // Go prints large numbers as floats.
        let number = |name| Some(json::number(parameter(name).last()?)? as i64);
        let stop: Result<_, _> = parameter("stop").map(serde_json::from_str).collect();

        let facts = &shown["model_info"];
        let architecture = facts["general.architecture"].as_str().unwrap_or_default();
        let trained_length = facts[format!("{architecture}.context_length")].as_u64();
        let message_bytes: usize = list("messages").map(|own| own.to_string().len()).sum();
        let between_actions = text("template")
            .split("{{")
            .map(|piece| piece.rsplit("}}").next().unwrap_or(piece).trim());
        let selected = list("manifests").find(|manifest| manifest["selected"] == true);
        Some(Self {
            weights: values_of(text("modelfile"), "FROM").next().map(Into::into),
            trained_length: trained_length.filter(|&length| length > 0),
            window: number("num_ctx")
                .filter(|&window| window > 0)
                .map(i64::unsigned_abs),
            reply_limit: number("num_predict"),
            stop: stop.unwrap_or_default(),
            can_think: list("capabilities").any(|capability| capability == "thinking"),
            is_never_cut: is_never_cut(text("remote_host"), &shown["details"]),
            own_bytes: (text("system").len() + message_bytes) as u64,
            template_bytes: between_actions.map(str::len).sum::<usize>() as u64,
            selected: selected.and_then(|manifest| short_digest(manifest["digest"].as_str()?)),
        })
    }
}

/// What follows `name` on each line that starts with it.
fn values_of<'a>(lines: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    lines.lines().filter_map(move |line| {
        let (first, rest) = line.split_once(' ')?;
        (first == name).then(|| rest.trim())
    })
}
