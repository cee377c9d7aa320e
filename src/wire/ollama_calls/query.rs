//! Our calls that list, show and remove Ollama's models.

use crate::wire::query::ModelQuery;
use serde_json::{Value, json};

/// A runner that fails to start may give its whole log.
const MAX_ERROR_CHARS: usize = 200;

impl ModelQuery {
    /// Its answer is a `ModelList`.
    pub const LIST: Self = Self::get("/api/tags");
    /// So is this one's.
    pub const LIST_LOADED: Self = Self::get("/api/ps");
    /// Its answer is an `OllamaVersion`.
    pub const VERSION: Self = Self::get("/api/version");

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
