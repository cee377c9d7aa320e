//! Ollama's routes that describe, load and derive models.

use serde_json::{Value, json};

/// What stands between a derived model's tag and its window.
const DERIVED_MARK: &str = "-promptpress-";

/// A request to the server, apart from the user's own.
#[derive(Debug)]
pub struct ModelQuery {
    /// It follows the server's URL.
    pub path: &'static str,
    /// `None` for a GET.
    pub body: Option<String>,
}

impl ModelQuery {
    fn post(path: &'static str, body: Value) -> Self {
        Self {
            path,
            body: Some(body.to_string()),
        }
    }

    /// Its answer is a [`ModelCard`].
    pub fn show(model: &str) -> Self {
        Self::post("/api/show", json!({"model": model}))
    }

    /// Loads the model with the window that the server gives it by default.
    pub(crate) fn load(model: &str) -> Self {
        Self::post("/api/generate", json!({"model": model, "stream": false}))
    }

    pub(crate) fn list_loaded() -> Self {
        Self {
            path: "/api/ps",
            body: None,
        }
    }

    pub(crate) fn derive(model: &str, window: u64) -> Self {
        let (name, parameters) = (derived_name(model, window), json!({"num_ctx": window}));
        Self::post(
            "/api/create",
            json!({"model": name, "from": model, "parameters": parameters, "stream": false}),
        )
    }
}

/// The name with its tag, as the server lists it.
pub(crate) fn full_name(model: &str) -> String {
    let has_tag = model
        .rsplit('/')
        .next()
        .is_some_and(|last| last.contains(':'));
    if has_tag {
        model.to_owned()
    } else {
        format!("{model}:latest")
    }
}

pub(crate) fn derived_name(model: &str, window: u64) -> String {
    format!("{}{DERIVED_MARK}{window}", full_name(model))
}

/// The window in a derived model's name.
#[cfg(feature = "cli")]
pub fn derived_window(name: &str) -> Option<u64> {
    name.rsplit_once(DERIVED_MARK)?.1.parse().ok()
}

/// What the server says of a model.
#[derive(Clone, Debug, Default)]
pub struct ModelCard {
    /// The window that the model itself sets.
    pub window: Option<u64>,
    pub(crate) trained_length: Option<u64>,
    /// The size of its template and its own system text, which add to each prompt.
    pub(crate) added_bytes: u64,
    /// It runs on another server.
    pub(crate) is_remote: bool,
    parent: String,
    /// The lines of its Modelfile but for comments and the window, sorted since their order varies.
    recipe: Vec<String>,
}

/// What a model is that has the name of one to derive.
pub(crate) enum Namesake {
    Derived,
    /// The model that it was derived from has changed since.
    Outdated,
    Foreign,
}

impl ModelCard {
    /// `None` if this is no answer of Ollama's.
    pub fn read(answer: &[u8]) -> Option<Self> {
        let card: Value = serde_json::from_slice(answer).ok()?;
        let known = ["model_info", "modelfile", "parameters", "remote_host"];
        known.iter().find_map(|key| card.get(key))?;
        let text = |key: &str| card[key].as_str().unwrap_or_default();
        let info = &card["model_info"];
        let architecture = info["general.architecture"].as_str().unwrap_or_default();
        let window = text("parameters")
            .lines()
            .find_map(|line| line.strip_prefix("num_ctx"));
        let recipe = text("modelfile")
            .lines()
            .filter(|line| !line.starts_with('#') && !line.starts_with("PARAMETER num_ctx "));
        let mut recipe: Vec<String> = recipe.map(str::to_owned).collect();
        recipe.sort();
        Some(Self {
            // Go prints large numbers as floats.
            window: window
                .and_then(|window| window.trim().parse::<f64>().ok())
                .map(|window| window as u64)
                .filter(|&window| window > 0),
            trained_length: info[format!("{architecture}.context_length")]
                .as_u64()
                .filter(|&length| length > 0),
            added_bytes: (text("template").len() + text("system").len()) as u64,
            is_remote: !text("remote_host").is_empty(),
            parent: card["details"]["parent_model"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
            recipe,
        })
    }

    pub(crate) fn as_namesake(&self, model: &str, card: &Self, window: u64) -> Namesake {
        if self.window != Some(window) {
            Namesake::Foreign
        } else if self.recipe == card.recipe {
            Namesake::Derived
        } else if self.parent.eq_ignore_ascii_case(&full_name(model)) {
            Namesake::Outdated
        } else {
            Namesake::Foreign
        }
    }
}

/// The text of an error of Ollama's. A streamed answer has it in its last line.
pub(crate) fn error_text(answer: &[u8]) -> Option<String> {
    let last: Value = serde_json::Deserializer::from_slice(answer)
        .into_iter()
        .map_while(Result::ok)
        .last()?;
    last["error"].as_str().map(str::to_owned)
}

/// A model's window, from the list of those that are loaded.
pub(crate) fn loaded_window(answer: &[u8], model: &str) -> Option<u64> {
    let list: Value = serde_json::from_slice(answer).ok()?;
    let name = full_name(model);
    let is_it = |entry: &&Value| {
        let names = ["model", "name"].map(|key| entry[key].as_str().unwrap_or_default());
        names
            .iter()
            .any(|listed| full_name(listed).eq_ignore_ascii_case(&name))
    };
    // Models with the same weights share a runner, which is listed under the one that started it.
    let loaded = list["models"].as_array()?;
    let entry = loaded
        .iter()
        .find(is_it)
        .or(loaded.first().filter(|_| loaded.len() == 1))?;
    entry["context_length"]
        .as_u64()
        .filter(|&window| window > 0)
}
