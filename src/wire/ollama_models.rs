//! Ollama's routes that list, describe and derive models.

use crate::base::hash::hash;
use serde::Deserialize;
use serde_json::{Value, json};

/// The routes on which Ollama takes a prompt.
const PROMPT_ROUTES: [&str; 8] = [
    "/api/chat",
    "/api/generate",
    "/api/embed",
    "/v1/chat/completions",
    "/v1/completions",
    "/v1/embeddings",
    "/v1/messages",
    "/v1/responses",
];
/// A derived model is `promptpress/<digits of its model's digest>:<window>`.
const DERIVED_SPACE: &str = "promptpress/";
const DIGEST_DIGITS: usize = 12;
/// A model that is kept for ever expires in some 290 years.
const MIN_PINNED_YEAR: &str = "2200";
/// The words of a template are prose and special tokens.
const TEMPLATE_BYTES_PER_TOKEN: usize = 2;
/// The most that a template adds around one of the model's own messages.
const TOKENS_PER_OWN_MESSAGE: usize = 16;

/// The server's URL, if `url` is one of the routes on which Ollama takes a prompt.
pub(crate) fn ollama_server(url: &str) -> Option<&str> {
    let url = url.split(['?', '#']).next()?.trim_end_matches('/');
    PROMPT_ROUTES
        .iter()
        .find_map(|route| url.strip_suffix(route))
}

pub(crate) fn is_cloud_model(name: &str) -> bool {
    let tag = name
        .rsplit_once(':')
        .map_or("", |(_, tag)| tag)
        .to_ascii_lowercase();
    tag == "cloud" || tag.ends_with("-cloud")
}

/// A request to the server, apart from the user's own.
#[derive(Debug)]
pub(crate) struct ModelQuery {
    pub method: &'static str,
    /// It follows the server's URL.
    pub path: &'static str,
    pub body: Option<String>,
}

impl ModelQuery {
    /// Its answer is a [`ModelList`].
    pub const LIST: Self = Self::get("/api/tags");
    /// So is this one's.
    pub const LIST_LOADED: Self = Self::get("/api/ps");

    const fn get(path: &'static str) -> Self {
        Self {
            method: "GET",
            path,
            body: None,
        }
    }

    pub(super) fn post(path: &'static str, body: impl ToString) -> Self {
        Self {
            method: "POST",
            path,
            body: Some(body.to_string()),
        }
    }

    /// Its answer is a [`ModelInfo`].
    pub fn show(model: &str) -> Self {
        Self::post("/api/show", json!({"model": model}))
    }

    pub fn remove(model: &str) -> Self {
        Self {
            method: "DELETE",
            ..Self::post("/api/delete", json!({"model": model}))
        }
    }

    pub fn derive(model: &ListedModel, window: u64) -> Self {
        let name = model.derived_name(window);
        let parameters = json!({"num_ctx": window});
        Self::post(
            "/api/create",
            json!({"model": name, "from": model.name, "parameters": parameters, "stream": false}),
        )
    }
}

#[derive(Deserialize)]
pub(crate) struct ModelList {
    pub models: Vec<ListedModel>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ListedModel {
    pub name: String,
    pub digest: String,
    /// The window of a model that is loaded.
    pub context_length: u64,
    expires_at: String,
    remote_host: String,
    details: Value,
}

impl ModelList {
    /// `None` if this is no answer of Ollama's. Other servers copy the route, but have no digests.
    pub fn read(answer: &[u8]) -> Option<Self> {
        let list: Self = serde_json::from_slice(answer).ok()?;
        list.models
            .iter()
            .all(|model| model.digits().is_some())
            .then_some(list)
    }

    pub fn find(&self, name: &str) -> Option<&ListedModel> {
        let name = plain_name(name);
        self.models
            .iter()
            .find(|model| plain_name(&model.name) == name)
    }

    /// The windows for which `model` has a derived one.
    pub fn derived_windows(&self, model: &ListedModel) -> Vec<u64> {
        self.models
            .iter()
            .filter_map(|other| other.window_derived_from(model))
            .collect()
    }

    /// The derived models whose own model is gone, or has been made anew.
    pub fn orphans(&self) -> impl Iterator<Item = &str> {
        let names = self.models.iter().map(|model| model.name.as_str());
        names.filter(|name| {
            derivation(name).is_some_and(|(digits, _)| {
                self.models
                    .iter()
                    .all(|model| model.digits() != Some(digits))
            })
        })
    }

    /// Among the loaded models: this one, or one that is derived from it.
    pub fn runner_of(&self, model: &ListedModel) -> Option<&ListedModel> {
        let is_it = |other: &&ListedModel| {
            other.digest == model.digest || other.window_derived_from(model).is_some()
        };
        self.models.iter().find(is_it)
    }

    /// Among the loaded models: the window that this one runs in. Models with the same weights share a runner,
    /// which is listed under the one that started it, so one of the same build stands in.
    pub fn window_of(&self, model: &ListedModel) -> Option<u64> {
        let is_alike = |other: &&ListedModel| {
            let keys = ["family", "parameter_size", "quantization_level"];
            keys.iter()
                .all(|key| other.details[key] == model.details[key])
        };
        let alike = self
            .models
            .iter()
            .filter(is_alike)
            .min_by_key(|other| other.context_length);
        let window = self.runner_of(model).or(alike)?.context_length;
        (window > 0).then_some(window)
    }
}

impl ListedModel {
    fn digits(&self) -> Option<&str> {
        let digits = self
            .digest
            .trim_start_matches("sha256:")
            .get(..DIGEST_DIGITS)?;
        digits
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit())
            .then_some(digits)
    }

    pub fn derived_name(&self, window: u64) -> String {
        format!(
            "{DERIVED_SPACE}{}:{window}",
            self.digits().unwrap_or_default()
        )
    }

    fn window_derived_from(&self, model: &Self) -> Option<u64> {
        let (digits, window) = derivation(&self.name)?;
        (model.digits() == Some(digits)).then_some(window)
    }

    pub fn digest_hash(&self) -> u64 {
        hash(0, self.digest.as_bytes())
    }

    pub fn is_pinned(&self) -> bool {
        self.expires_at.as_str() >= MIN_PINNED_YEAR
    }

    pub fn takes_no_window(&self) -> bool {
        takes_no_window(&self.remote_host, &self.details)
    }
}

/// A model that runs on another server, or on MLX, is never cut here.
fn takes_no_window(remote_host: &str, details: &Value) -> bool {
    !remote_host.is_empty() || details["format"] == "safetensors"
}

/// One spelling for all that Ollama takes for the same name.
fn plain_name(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(":local").unwrap_or(&name);
    let name = name.split_once("://").map_or(name, |(_, rest)| rest);
    let name = name.strip_prefix("registry.ollama.ai/").unwrap_or(name);
    let name = name.strip_prefix("library/").unwrap_or(name);
    name.strip_suffix(":latest").unwrap_or(name).to_owned()
}

/// The digits and the window in a derived model's name.
fn derivation(name: &str) -> Option<(&str, u64)> {
    let (digits, window) = name.strip_prefix(DERIVED_SPACE)?.split_once(':')?;
    let is_digest =
        digits.len() == DIGEST_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest.then_some((digits, window.parse().ok()?))
}

#[cfg(feature = "cli")]
pub(crate) fn is_derived(name: &str) -> bool {
    derivation(name).is_some()
}

/// What the server says of a model.
#[derive(Debug, Default)]
pub(crate) struct ModelInfo {
    /// The window that the model itself sets.
    pub window: Option<u64>,
    pub trained_length: Option<u64>,
    /// The most that its template, its system text and its messages add to a prompt.
    pub added_tokens: u64,
    pub takes_no_window: bool,
    /// The texts of the messages that it puts before each conversation.
    pub(super) own_messages: Vec<String>,
}

impl ModelInfo {
    /// `None` if this is no answer of Ollama's.
    pub fn read(answer: &[u8]) -> Option<Self> {
        let shown: Value = serde_json::from_slice(answer).ok()?;
        let known = ["model_info", "modelfile", "parameters", "remote_host"];
        known.iter().find_map(|key| shown.get(key))?;
        let text = |key: &str| shown[key].as_str().unwrap_or_default();
        let info = &shown["model_info"];
        let architecture = info["general.architecture"].as_str().unwrap_or_default();
        // Go prints large numbers as floats.
        let window = text("parameters")
            .lines()
            .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse::<f64>().ok());
        let messages = shown["messages"].as_array().into_iter().flatten();
        let own_messages: Vec<String> = messages
            .filter_map(|message| Some(message["content"].as_str()?.to_owned()))
            .collect();
        let template_words = text("template")
            .split("{{")
            .map(|piece| piece.rsplit("}}").next().unwrap_or(piece).trim());
        let added_tokens = template_words.map(str::len).sum::<usize>() / TEMPLATE_BYTES_PER_TOKEN
            + text("system").len()
            + own_messages
                .iter()
                .map(|text| text.len() + TOKENS_PER_OWN_MESSAGE)
                .sum::<usize>();
        Some(Self {
            window: window
                .map(|window| window as u64)
                .filter(|&window| window > 0),
            trained_length: info[format!("{architecture}.context_length")]
                .as_u64()
                .filter(|&length| length > 0),
            added_tokens: added_tokens as u64,
            takes_no_window: takes_no_window(text("remote_host"), &shown["details"]),
            own_messages,
        })
    }
}
