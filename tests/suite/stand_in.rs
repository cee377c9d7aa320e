//! A stand-in for Ollama. It counts a token for each `word`, each `字` and each ` x`, and cuts, refuses, renders,
//! loads and derives as Ollama does.

use crate::server::*;
use http::Response;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

pub const DEFAULT_WINDOW: u64 = 512;
const DEFAULT_BATCH: u64 = 2048;
/// The server's clock is far from ours, and in another time zone.
const NOW: &str = "2020-02-29T23:59:58.5-08:00";

#[derive(Clone, Default)]
pub struct Model {
    pub digest: u64,
    pub num_ctx: Option<u64>,
    /// The words of the one message that it puts before each conversation.
    pub own_words: usize,
    pub format: &'static str,
    /// Models with the same number share a runner.
    pub weights: u64,
    pub can_think: bool,
}

/// The runner. Memory holds only one.
#[derive(Clone, Debug, PartialEq)]
pub struct Loaded {
    pub name: String,
    pub window: u64,
    pub batch: Option<u64>,
    /// In seconds from the server's time, which stands still.
    pub keep_alive: i64,
}

impl Loaded {
    pub fn new(window: u64, keep_alive: i64) -> Option<Self> {
        Some(Self {
            name: "m:latest".into(),
            window,
            batch: None,
            keep_alive,
        })
    }
}

/// What the server does with `_debug_render_only`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rendering {
    Works,
    Ignored,
    Refused,
    /// The template shows only the last message.
    LastAlone,
    /// It leaves out `developer` messages.
    WithoutDeveloper,
}

pub struct Behaviour {
    pub models: BTreeMap<String, Model>,
    pub default_window: u64,
    pub trained: u64,
    pub largest_that_loads: u64,
    pub largest_on_gpu: u64,
    pub default_keep_alive: i64,
    /// The size of each reply.
    pub reply: u64,
    pub version: &'static str,
    pub can_create: bool,
    pub rendering: Rendering,
    /// The status with which a server in front answers all but `/v1`.
    pub outage: Option<u16>,
    pub loaded: Option<Loaded>,
    /// The window of each load, whether it worked or not.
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
            largest_on_gpu: u64::MAX,
            default_keep_alive: 300,
            reply: 1,
            version: "0.24.0",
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
                let kept = self.loaded.iter().filter(|loaded| loaded.keep_alive != 0);
                let loaded = kept.map(|loaded| {
                    let mut model = self.listed(&loaded.name);
                    let seconds = match loaded.keep_alive {
                        ..0 => 9_223_372_036,
                        seconds => seconds,
                    };
                    let now: jiff::Timestamp = NOW.parse().unwrap();
                    let expiry = now + jiff::SignedDuration::from_secs(seconds);
                    model["context_length"] = json!(loaded.window);
                    model["expires_at"] = json!(expiry.to_string());
                    model["size"] = json!(2);
                    model["size_vram"] = json!(1 + u64::from(loaded.window <= self.largest_on_gpu));
                    model
                });
                reply(200, json!({"models": loaded.collect::<Vec<_>>()}))
            }
            ("/api/version", _) => reply(200, json!({"version": self.version})),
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
                let parameters = model.num_ctx.map(|window| format!("num_ctx    {window}\n"));
                let parameters = parameters.unwrap_or_default() + "stop    \"<end>\"";
                let info = json!({"general.architecture": "a", "a.context_length": self.trained});
                let messages = (model.own_words > 0)
                    .then(|| json!([{"content": "word ".repeat(model.own_words)}]));
                let modelfile = format!("# FROM {name}\nFROM /blobs/{}\n", model.weights);
                let capabilities = model.can_think.then_some(["thinking"]);
                reply(
                    200,
                    json!({"modelfile": modelfile, "parameters": parameters, "model_info": info, "messages": messages, "capabilities": capabilities}),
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
                if !self.load(name, window, &request) {
                    return reply(500, json!({"error": "model requires more system memory"}));
                }
                let is_probe = request["_debug_render_only"] == true;
                let has_prompt = ["messages", "prompt", "input"]
                    .iter()
                    .any(|key| !request[key].is_null());
                match self.rendering {
                    _ if !has_prompt => reply(200, json!({"done": true, "created_at": NOW})),
                    _ if path.contains("embed") => self.embed(path, &request, window),
                    Rendering::Refused if is_probe => reply(400, json!({"error": "unknown field"})),
                    Rendering::Works | Rendering::LastAlone | Rendering::WithoutDeveloper
                        if is_probe =>
                    {
                        self.render(&request, &model, window)
                    }
                    _ => self.generate(path, &request, &model, window),
                }
            }
        }
    }

    fn load(&mut self, name: String, window: u64, request: &Value) -> bool {
        let batch = request["options"]["num_batch"].as_u64();
        let weights = |name: &str| self.models.get(name).map_or(0, |model| model.weights);
        let serves = |loaded: &Loaded| {
            (weights(&loaded.name), loaded.window, loaded.batch) == (weights(&name), window, batch)
                && loaded.keep_alive != 0
        };
        if !self.loaded.as_ref().is_some_and(serves) {
            self.loads.push(window);
            self.loaded = (window <= self.largest_that_loads).then_some(Loaded {
                name,
                window,
                batch,
                keep_alive: self.default_keep_alive,
            });
        }
        if let Some((loaded, seconds)) = self.loaded.as_mut().zip(request["keep_alive"].as_i64()) {
            loaded.keep_alive = seconds;
        }
        self.loaded.is_some()
    }

    fn render(&self, request: &Value, model: &Model, window: u64) -> Response<AnyBody> {
        let mut messages = request["messages"].as_array().unwrap().clone();
        if self.rendering == Rendering::WithoutDeveloper {
            messages.retain(|message| message["role"] != "developer");
        }
        let is_cut =
            request["truncate"] != false && tokens(request) + model.own_words as u64 > window;
        let shown = match is_cut || self.rendering == Rendering::LastAlone {
            true => json!(messages.last()),
            false => json!(messages),
        };
        reply(
            200,
            json!({"_debug_info": {"rendered_template": shown.to_string()}}),
        )
    }

    /// A document's embedding is its size, and a half.
    fn embed(&mut self, path: &str, request: &Value, window: u64) -> Response<AnyBody> {
        let sizes: Vec<u64> = match request["input"].as_array() {
            Some(inputs) => inputs.iter().map(tokens).collect(),
            None => vec![tokens(&request["input"])],
        };
        let batch = request["options"]["num_batch"].as_u64();
        let most = window.min(batch.unwrap_or(DEFAULT_BATCH));
        let is_cut = sizes.iter().any(|&size| size > most);
        if is_cut && path == "/api/embed" && request["truncate"] == false {
            return too_long();
        }
        self.cuts += usize::from(is_cut);
        let read = sizes.iter().map(|&size| size.min(most));
        let count: u64 = read.clone().sum();
        self.runs.push((count, None));
        let vectors: Vec<Value> = read.map(|size| json!([size, 0.5])).collect();
        reply(
            200,
            json!({"embeddings": vectors, "prompt_eval_count": count, "usage": {"prompt_tokens": count}}),
        )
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
        let usage = json!({"prompt_tokens": tokens, "input_tokens": tokens, "completion_tokens": self.reply});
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
        let last = event(
            json!({"done": true, "prompt_eval_count": tokens, "eval_count": self.reply, "usage": usage}),
        );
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
