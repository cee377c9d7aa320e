//! The fields that choose Ollama's runner, which is the process that holds a loaded model.
//!
//! A call of ours must have the same ones as the request, or Ollama would load the model anew between the two.

use crate::json;
use crate::wire::query::ModelQuery;
use crate::wire::route::Route;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// What we set of a runner. `None` leaves it to the request, the model and the server.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunnerSize {
    /// `num_ctx`.
    pub window: Option<u64>,
    /// `num_batch`. A document must fit into one batch.
    pub batch: Option<u64>,
}

/// The request's own `options`, `shift` and `runner`. Its `keep_alive` is left out, since 0 would unload the model
/// after each of our calls.
#[derive(Clone)]
pub(crate) struct RunnerOptions {
    embeds: bool,
    fields: Map<String, Value>,
}

impl RunnerOptions {
    pub fn read(route: &Route, body: &str) -> Self {
        let mut fields = Map::new();
        // The routes under `/v1` ignore these fields.
        if route.is_ollamas() {
            let _ = json::read_fields(body, |item| {
                if let ("options" | "shift" | "runner", Some(Ok(value))) = (item.key, item.value)
                    && let Ok(value) = serde_json::from_str(value.raw())
                {
                    fields.insert(item.key.to_owned(), value);
                }
            });
        }
        Self {
            embeds: route.embeds(),
            fields,
        }
    }

    /// The kind of runner that the request asks for, such as `mlx`. It is usually empty.
    pub fn runner(&self) -> &str {
        let runner = self.fields.get("runner");
        runner.and_then(Value::as_str).unwrap_or_default()
    }

    /// The request's `options`, with this size.
    pub fn options(&self, size: RunnerSize) -> Value {
        let own = self.fields.get("options").and_then(Value::as_object);
        let mut options = own.cloned().unwrap_or_default();
        for (key, tokens) in [("num_ctx", size.window), ("num_batch", size.batch)] {
            options.extend(tokens.map(|tokens| (key.to_owned(), tokens.into())));
        }
        options.into()
    }

    fn body(&self, model: &str, size: RunnerSize) -> Value {
        let mut body = Value::Object(self.fields.clone());
        body["model"] = model.into();
        body["options"] = self.options(size);
        body["stream"] = false.into();
        body
    }

    /// Loads the model, and does not run it. `keep_alive` is in seconds, and a negative one means for ever.
    pub fn load(&self, model: &str, size: RunnerSize, keep_alive: Option<i64>) -> ModelQuery {
        let mut body = self.body(model, size);
        if let Some(seconds) = keep_alive {
            body["keep_alive"] = seconds.into();
        }
        let path = if self.embeds {
            "/api/embed"
        } else {
            "/api/generate"
        };
        ModelQuery::post(path, body.to_string())
    }

    /// Has Ollama build the text of a chat with these members, and not run the model.
    pub fn render(
        &self,
        model: &str,
        size: RunnerSize,
        truncate: bool,
        members: &str,
    ) -> ModelQuery {
        let start = self.open_body(model, size, truncate);
        let body = [&start, members, r#","_debug_render_only":true}"#].concat();
        ModelQuery::post("/api/chat", body)
    }

    /// The start of a body that has a prompt, up to the comma before the prompt's members. Its reply has one token at
    /// most, as Ollama takes 0 for no limit.
    pub(super) fn open_body(&self, model: &str, size: RunnerSize, truncate: bool) -> String {
        let mut body = self.body(model, size);
        body["options"]["num_predict"] = json!(1);
        body["truncate"] = truncate.into();
        let mut text = body.to_string();
        text.pop();
        text + ","
    }
}
