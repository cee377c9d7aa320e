//! Asks Ollama whether a prompt fits a window.
//!
//! With `_debug_render_only` it renders a prompt without running the model, and drops messages from the front
//! until the rest fits. So a first message holds a sentinel, and a last one all the request's texts. If the sentinel comes
//! back, they fit.

use super::event::{Event, Role, Tool};
use super::ollama_models::{ModelInfo, ModelQuery};
use super::request;
use super::route::Route;
use crate::json::{self, Literal, Scalar};
use serde_json::{Map, Value, json};

const SENTINEL: &str = "PROBE7Q2MARK";
/// One token.
const PADDING: &str = " x";
/// What templates put around each of these, beyond its text.
const TOKENS_PER_MESSAGE: u64 = 6;
const TOKENS_PER_CALL: u64 = 16;
const TOKENS_PER_RESULT: u64 = 10;
/// More than most models take for an image.
pub(crate) const TOKENS_PER_MEDIUM: u64 = 1500;
/// No model has a window of this size, so more padding would tell nothing.
const MAX_PADDING: u64 = 1 << 24;

/// What a call of ours must share with the request, or Ollama would load the model anew between the two.
#[derive(Default)]
pub(crate) struct RunnerOptions {
    model: String,
    /// `options` and `shift`, on Ollama's own API.
    fields: Map<String, Value>,
}

impl RunnerOptions {
    pub fn read(route: &Route, model: &str, body: &str, is_pinned: bool) -> Self {
        let mut fields = Map::new();
        if route.is_ollamas() {
            let _ = json::read_fields(body, |item| {
                if let ("options" | "shift", Some(Ok(value))) = (item.key, item.value) {
                    fields.extend(
                        serde_json::from_str(value.raw()).map(|value| (item.key.to_owned(), value)),
                    );
                }
            });
        }
        fields.extend(is_pinned.then(|| ("keep_alive".to_owned(), json!(-1))));
        Self {
            model: model.to_owned(),
            fields,
        }
    }

    fn body(&self, window: Option<u64>) -> Value {
        let mut body = Value::Object(self.fields.clone());
        if !body["options"].is_object() {
            body["options"] = json!({});
        }
        if let Some(window) = window {
            body["options"]["num_ctx"] = window.into();
        }
        body["model"] = self.model.as_str().into();
        body["stream"] = false.into();
        body
    }

    /// Loads the model: with this window, or with the one that the server gives it.
    pub fn load(&self, window: Option<u64>) -> ModelQuery {
        ModelQuery::post("/api/generate", self.body(window))
    }
}

/// A request's prompt, in a form that does not depend on its API. The default one is empty, and fits any window.
#[derive(Default)]
pub(crate) struct Probe {
    /// With system text of its own, a request does not get the model's.
    has_system: bool,
    texts: Vec<String>,
    tools: Vec<Value>,
    /// The tokens that are in none of the texts.
    allowance: u64,
}

impl Probe {
    pub fn read(route: &Route, body: &str, info: &ModelInfo) -> Self {
        // Ollama drops the model's own messages before the sentinel, so they stand behind it too.
        let mut probe = Self {
            texts: info.own_messages.clone(),
            allowance: TOKENS_PER_MESSAGE * info.own_messages.len() as u64,
            ..Self::default()
        };
        let mut is_first_message = true;
        let _ = request::read(route.api(), body, &mut |event| {
            if let Event::Message { role, .. } = event {
                probe.has_system |= std::mem::take(&mut is_first_message) && role == Role::System;
            }
            probe.take(event);
        });
        probe
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Message { .. } => self.allowance += TOKENS_PER_MESSAGE,
            Event::Result { .. } => self.allowance += TOKENS_PER_RESULT,
            Event::Media => self.allowance += TOKENS_PER_MEDIUM,
            // The tokens of an earlier reply.
            Event::Item { key: "context", .. } => self.allowance += 1,
            Event::Item {
                key: "suffix" | "template",
                value,
                ..
            } => self.add(value.literal().unwrap_or_default()),
            Event::System(text) => {
                self.has_system |= !text.0.is_empty();
                self.add(text);
            }
            Event::Text(text) | Event::ResultText(text) | Event::ResultField(text) => {
                self.add(text)
            }
            Event::Reasoning(raw) => self.add(longest_string(raw)),
            Event::SignedThinking(raw) => {
                let block: Value = serde_json::from_str(raw).unwrap_or_default();
                self.texts
                    .extend(block["thinking"].as_str().map(str::to_owned));
            }
            Event::Call(call) => {
                self.allowance += TOKENS_PER_CALL;
                self.add(call.name);
                self.texts
                    .push(as_go_writes(&Literal::unquote(call.arguments)));
            }
            Event::Tool(tool) => self.tools.push(as_function(tool)),
            Event::CustomTool { raw, .. } => self.texts.push(raw.to_owned()),
            _ => {}
        }
    }

    fn add(&mut self, text: Literal) {
        self.texts.push(text.decode_lossy().into_owned());
    }

    /// Asks whether the prompt fits `window`, with `room` tokens to spare.
    pub fn query(&self, runner: &RunnerOptions, window: u64, room: u64) -> ModelQuery {
        let padding = PADDING.repeat((self.allowance + room).min(window).min(MAX_PADDING) as usize);
        let system = self.has_system.then(|| ("system", ".".to_owned()));
        let dialogue = [
            ("user", format!("{SENTINEL}{padding}")),
            ("assistant", ".".to_owned()),
            ("user", self.texts.join("\n") + "."),
        ];
        let messages = system.into_iter().chain(dialogue);
        let mut body = runner.body(Some(window));
        body["messages"] = messages
            .map(|(role, content)| json!({"role": role, "content": content}))
            .collect();
        body["tools"] = self.tools.as_slice().into();
        body["_debug_render_only"] = true.into();
        // For a server that ignores the field. Ollama takes 0 for no limit.
        body["options"]["num_predict"] = 1.into();
        ModelQuery::post("/api/chat", body)
    }

    /// Whether it fits, or `None` if the answer holds no prompt. The texts may quote the sentinel.
    pub fn fits(&self, answer: &[u8]) -> Option<bool> {
        let answer: Value = serde_json::from_slice(answer).ok()?;
        let sentinels = |text: &str| text.matches(SENTINEL).count();
        let quoted = self
            .texts
            .iter()
            .map(|text| sentinels(text))
            .chain(self.tools.iter().map(|tool| sentinels(&tool.to_string())));
        Some(sentinels(answer["_debug_info"]["rendered_template"].as_str()?) > quoted.sum())
    }

    /// Has the texts of more than `bytes` embedded on the route that refuses one which is too long.
    pub fn embedding_query(&self, model: &str, bytes: u64) -> Option<ModelQuery> {
        let long: Vec<&String> = self
            .texts
            .iter()
            .filter(|text| text.len() as u64 > bytes)
            .collect();
        (!long.is_empty()).then(|| {
            ModelQuery::post(
                "/api/embed",
                json!({"model": model, "input": long, "truncate": false}),
            )
        })
    }
}

/// A block of reasoning may hold its text twice, and ids beside it.
fn longest_string(raw: &str) -> Literal<'_> {
    let mut longest = Literal::default();
    json::each_scalar(raw, "", |scalar| match scalar {
        Scalar::Text(text) if text.0.len() > longest.0.len() => longest = text,
        _ => {}
    });
    longest
}

/// Templates show a call's arguments as Go's JSON, which escapes three characters of HTML.
fn as_go_writes(arguments: &str) -> String {
    let compact = serde_json::from_str::<Value>(arguments)
        .map_or_else(|_| arguments.to_owned(), |value| value.to_string());
    compact
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026")
}

fn as_function(tool: Tool) -> Value {
    let parameters: Value = serde_json::from_str(tool.schema).unwrap_or_default();
    let name = tool.name.decode_lossy();
    let description = tool.description.unwrap_or_default().decode_lossy();
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}
