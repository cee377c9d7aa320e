//! A stand-in for Ollama. It counts a token for each `word`, each `字` and each ` x`, and cuts, refuses, renders,
//! loads and derives as Ollama does.

use crate::server::*;
use http::Response;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

pub const DEFAULT_WINDOW: u64 = 512;

#[derive(Clone, Default)]
pub struct Model {
    pub digest: u64,
    pub num_ctx: Option<u64>,
    /// The words of the one message that it puts before each conversation.
    pub own_words: usize,
    pub format: &'static str,
}

/// What the server does with `_debug_render_only`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rendering {
    Works,
    Ignored,
    Refused,
    /// The template shows only the last message.
    HidesSentinel,
}

pub struct Behaviour {
    pub models: BTreeMap<String, Model>,
    pub default_window: u64,
    pub trained: u64,
    pub largest_that_loads: u64,
    pub can_create: bool,
    pub rendering: Rendering,
    /// The status with which a server in front answers all but `/v1`.
    pub outage: Option<u16>,
    /// The name and the window of the model in memory, and whether it is pinned.
    pub loaded: Option<(String, u64, bool)>,
    /// The window of each load.
    pub loads: Vec<u64>,
    pub cuts: usize,
    /// The prompt's size and the reply's limit, each time that the model ran.
    pub runs: Vec<(u64, Option<u64>)>,
}

pub struct StandIn {
    pub server: Server,
    state: Arc<Mutex<Behaviour>>,
}

impl StandIn {
    pub async fn start(change: impl FnOnce(&mut Behaviour)) -> Self {
        let mut behaviour = Behaviour {
            models: BTreeMap::from([(
                "m:latest".to_owned(),
                Model {
                    digest: 1,
                    ..Model::default()
                },
            )]),
            default_window: DEFAULT_WINDOW,
            trained: 1 << 15,
            largest_that_loads: u64::MAX,
            can_create: true,
            rendering: Rendering::Works,
            outage: None,
            loaded: None,
            loads: Vec::new(),
            cuts: 0,
            runs: Vec::new(),
        };
        change(&mut behaviour);
        let state = Arc::new(Mutex::new(behaviour));
        let shared = Arc::clone(&state);
        let server = Server::start(move |received| shared.lock().unwrap().answer(received)).await;
        Self { server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, Behaviour> {
        self.state.lock().unwrap()
    }

    pub fn loads(&self) -> Vec<u64> {
        self.state().loads.clone()
    }

    pub fn cuts(&self) -> usize {
        self.state().cuts
    }
}

fn reply(status: u16, body: Value) -> Response<AnyBody> {
    let response = Response::builder()
        .status(status)
        .header("content-type", "application/json");
    response.body(full(body.to_string())).unwrap()
}

/// In pieces that end anywhere.
pub fn streamed(kind: &str, text: &str) -> Response<AnyBody> {
    let pieces = text
        .as_bytes()
        .chunks(7)
        .map(|piece| Ok(http_body::Frame::data(piece.to_vec().into())));
    Response::builder()
        .header("content-type", kind)
        .body(frames(pieces.collect()))
        .unwrap()
}

fn tokens(value: &Value) -> u64 {
    let text = value.to_string();
    ["word", "字", " x"]
        .iter()
        .map(|token| text.matches(token).count() as u64)
        .sum()
}

fn too_long() -> Response<AnyBody> {
    reply(
        400,
        json!({"error": "the input length exceeds the context length"}),
    )
}

impl Behaviour {
    fn listed(&self, name: &str) -> Value {
        let model = self.models.get(name).cloned().unwrap_or_default();
        json!({"name": name, "digest": format!("{:012x}{}", model.digest, "0".repeat(52)), "details": {"format": model.format}})
    }

    fn answer(&mut self, received: &Received) -> Response<AnyBody> {
        let request: Value = serde_json::from_slice(&received.body).unwrap_or_default();
        let asked = request["model"].as_str().unwrap_or_default();
        let name = asked
            .to_lowercase()
            .replace(":local", "")
            .replace("library/", "");
        let name = if name.contains(':') {
            name
        } else {
            name + ":latest"
        };
        if let Some(status) = self.outage.filter(|_| received.target.starts_with("/api/")) {
            return reply(status, json!("not now"));
        }
        match (&*received.target, self.models.get(&name).cloned()) {
            ("/api/ps", _) => {
                let loaded = self.loaded.iter().map(|(name, window, is_pinned)| {
                    let mut model = self.listed(name);
                    model["context_length"] = json!(window);
                    model["expires_at"] = json!(if *is_pinned {
                        "2318-01-01T00:00:00Z"
                    } else {
                        "2026-01-01T00:00:00Z"
                    });
                    model
                });
                reply(200, json!({"models": loaded.collect::<Vec<_>>()}))
            }
            ("/api/tags", _) => reply(
                200,
                json!({"models": self.models.keys().map(|name| self.listed(name)).collect::<Vec<_>>()}),
            ),
            ("/v1/models", _) => reply(
                200,
                json!({"data": self.models.keys().map(|name| json!({"id": name})).collect::<Vec<_>>()}),
            ),
            ("/api/create", _) if self.can_create => {
                let (from, num_ctx) = (
                    self.models[request["from"].as_str().unwrap()].clone(),
                    request["parameters"]["num_ctx"].as_u64(),
                );
                self.models.insert(
                    name,
                    Model {
                        digest: from.digest << 20 | num_ctx.unwrap(),
                        num_ctx,
                        ..from
                    },
                );
                reply(200, json!({"status": "success"}))
            }
            ("/api/create", _) => reply(500, json!({"error": "read-only file system"})),
            (_, None) => reply(404, json!({"error": format!("model '{asked}' not found")})),
            ("/api/delete", _) => reply(200, json!(self.models.remove(&name).is_some())),
            ("/api/show", Some(model)) => {
                let parameters = model.num_ctx.map(|window| format!("num_ctx    {window}"));
                let info = json!({"general.architecture": "a", "a.context_length": self.trained});
                let messages = (model.own_words > 0)
                    .then(|| json!([{"content": "word ".repeat(model.own_words)}]));
                reply(
                    200,
                    json!({"parameters": parameters, "model_info": info, "messages": messages}),
                )
            }
            (path, Some(model)) => {
                let asked = request["options"]["num_ctx"]
                    .as_u64()
                    .filter(|_| path.starts_with("/api/"));
                let window = asked
                    .or(model.num_ctx)
                    .unwrap_or(self.default_window)
                    .min(self.trained);
                if window > self.largest_that_loads {
                    return reply(500, json!({"error": "model requires more system memory"}));
                }
                if self.loaded.as_ref().is_none_or(|loaded| loaded.1 != window) {
                    self.loads.push(window);
                    self.loaded = Some((name, window, false));
                }
                self.loaded.as_mut().unwrap().2 |= request["keep_alive"] == -1;
                match self.rendering {
                    _ if ["messages", "prompt", "input"]
                        .iter()
                        .all(|key| request[key].is_null()) =>
                    {
                        reply(200, json!({"done": true}))
                    }
                    _ if request["_debug_render_only"] != true => {
                        self.generate(path, &request, &model, window)
                    }
                    Rendering::Ignored => self.generate(path, &request, &model, window),
                    Rendering::Refused => reply(400, json!({"error": "unknown field"})),
                    rendering => {
                        let fits = tokens(&request) <= window && rendering == Rendering::Works;
                        let shown = if fits {
                            request["messages"].to_string()
                        } else {
                            String::new()
                        };
                        reply(200, json!({"_debug_info": {"rendered_template": shown}}))
                    }
                }
            }
        }
    }

    fn generate(
        &mut self,
        path: &str,
        request: &Value,
        model: &Model,
        window: u64,
    ) -> Response<AnyBody> {
        let size = tokens(request) + model.own_words as u64;
        let (model, tokens) = (&request["model"], size.min(window));
        if size > window && path.starts_with("/api/") && request["truncate"] == false {
            return too_long();
        }
        self.cuts += usize::from(size > window);
        self.runs
            .push((size, request["options"]["num_predict"].as_u64()));
        let usage = json!({"prompt_tokens": tokens, "input_tokens": tokens});
        let event = |mut event: Value| {
            (event["model"], event["system_fingerprint"]) = (model.clone(), json!("fp_ollama"));
            event
        };
        let sse = |events: &[Value], end: &str| {
            let events: String = events
                .iter()
                .map(|data| format!("data: {}\n\n", event(data.clone())))
                .collect();
            streamed("text/event-stream", &(events + end))
        };
        let last = event(json!({"done": true, "prompt_eval_count": tokens, "usage": usage}));
        match path {
            _ if request["stream"] != true => reply(200, last),
            "/v1/chat/completions" | "/v1/completions" => {
                let mut events = vec![json!({"choices": [{"delta": {"content": "Hi"}}]})];
                if request["stream_options"]["include_usage"] == true {
                    events.push(json!({"choices": [], "usage": usage}));
                }
                sse(&events, "data: [DONE]\n\n")
            }
            "/v1/responses" => sse(
                &[json!({"type": "response.completed", "response": {"usage": usage}})],
                "",
            ),
            "/v1/messages" => sse(
                &[
                    json!({"type": "message_start", "message": {"usage": usage}}),
                    json!({"type": "message_delta", "usage": usage}),
                    json!({"type": "message_stop"}),
                ],
                "",
            ),
            _ => streamed(
                "application/x-ndjson",
                &format!("{}\n{last}\n", json!({"model": model, "done": false})),
            ),
        }
    }
}
