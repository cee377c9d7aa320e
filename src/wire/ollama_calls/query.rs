//! A call of ours, and the server that it goes to.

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
/// A runner that fails to start may give its whole log.
const MAX_ERROR_CHARS: usize = 200;

/// The server's URL, if `url` is one of the routes on which Ollama takes a prompt.
pub(crate) fn ollama_server(url: &str) -> Option<&str> {
    let url = url.split(['?', '#']).next()?.trim_end_matches('/');
    PROMPT_ROUTES
        .iter()
        .find_map(|route| url.strip_suffix(route))
}

/// A request to the server, apart from the user's own.
#[derive(Debug)]
pub(crate) struct ModelQuery {
    pub method: &'static str,
    /// It follows the server's URL.
    pub path: &'static str,
    pub body: Option<String>,
    /// The server may be no Ollama, and may never answer.
    pub may_time_out: bool,
}

impl ModelQuery {
    /// Its answer is a `ModelList`.
    pub const LIST: Self = Self::get("/api/tags");
    /// So is this one's.
    pub const LIST_LOADED: Self = Self::get("/api/ps");
    /// Its answer is an `OllamaVersion`.
    pub const VERSION: Self = Self::get("/api/version");

    const fn get(path: &'static str) -> Self {
        Self {
            method: "GET",
            path,
            body: None,
            may_time_out: false,
        }
    }

    pub(super) fn post(path: &'static str, body: String) -> Self {
        Self {
            method: "POST",
            path,
            body: Some(body),
            may_time_out: false,
        }
    }

    /// Its answer is a `ModelInfo`. `runner` chooses among the variants of one name, if it is not empty.
    pub fn show(model: &str, runner: &str) -> Self {
        let mut body = json!({"model": model});
        if !runner.is_empty() {
            body["runner"] = runner.into();
        }
        Self::post("/api/show", body.to_string())
    }

    pub fn remove(model: &str) -> Self {
        Self {
            method: "DELETE",
            ..Self::post("/api/delete", json!({"model": model}).to_string())
        }
    }
}

/// The start of what Ollama says in an error.
pub(crate) fn error_text(answer: &[u8]) -> String {
    let answer: Value = serde_json::from_slice(answer).unwrap_or_default();
    let text = answer["error"].as_str().unwrap_or_default();
    text.chars().take(MAX_ERROR_CHARS).collect()
}
