//! A stand-in for Ollama. It counts a token for each `word`, and cuts, refuses, loads and derives as
//! Ollama does.

use crate::server::*;
use http::Response;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub const USUAL: u64 = 512;

pub struct Behaviour {
    /// Each model's own `num_ctx`.
    pub models: HashMap<String, Option<u64>>,
    pub trained: u64,
    pub largest_that_loads: u64,
    pub can_create: bool,
    pub tokens_per_word: u64,
    /// The window of each load.
    pub loads: Vec<u64>,
    pub cuts: usize,
}

pub struct StandIn {
    pub server: Server,
    pub state: Arc<Mutex<Behaviour>>,
}

impl StandIn {
    pub async fn start(change: impl FnOnce(&mut Behaviour)) -> Self {
        let mut behaviour = Behaviour {
            models: HashMap::from([("m:latest".to_owned(), None)]),
            trained: 1 << 15,
            largest_that_loads: u64::MAX,
            can_create: true,
            tokens_per_word: 1,
            loads: Vec::new(),
            cuts: 0,
        };
        change(&mut behaviour);
        let state = Arc::new(Mutex::new(behaviour));
        let shared = Arc::clone(&state);
        let server = Server::start(move |received| shared.lock().unwrap().answer(received)).await;
        Self { server, state }
    }

    pub fn loads(&self) -> Vec<u64> {
        self.state.lock().unwrap().loads.clone()
    }

    pub fn cuts(&self) -> usize {
        self.state.lock().unwrap().cuts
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

impl Behaviour {
    fn answer(&mut self, received: &Received) -> Response<AnyBody> {
        let request: Value = serde_json::from_slice(&received.body).unwrap_or_default();
        let asked = request["model"].as_str().unwrap_or_default();
        let name = if asked.contains(':') {
            asked.to_owned()
        } else {
            format!("{asked}:latest")
        };
        match (&*received.target, self.models.get(&name).copied()) {
            ("/api/ps", _) => reply(
                200,
                json!({"models": [{"model": "m:latest", "context_length": self.loads.last()}]}),
            ),
            ("/api/tags", _) => reply(
                200,
                json!({"models": self.models.keys().map(|name| json!({"name": name})).collect::<Value>()}),
            ),
            ("/api/create", _) if self.can_create => {
                self.models
                    .insert(name, request["parameters"]["num_ctx"].as_u64());
                reply(200, json!({"status": "success"}))
            }
            ("/api/create", _) => reply(500, json!({"error": "read-only file system"})),
            (_, None) => reply(404, json!({"error": format!("model '{asked}' not found")})),
            ("/api/delete", _) => reply(200, json!(self.models.remove(&name).is_some())),
            ("/api/show", Some(window)) => {
                let parameters = window.map(|window| format!("num_ctx    {window}"));
                let info = json!({"general.architecture": "a", "a.context_length": self.trained});
                reply(200, json!({"parameters": parameters, "model_info": info}))
            }
            (path, Some(window)) => self.generate(path, &request, window.unwrap_or(USUAL)),
        }
    }

    fn generate(&mut self, path: &str, request: &Value, usual: u64) -> Response<AnyBody> {
        let is_own_api = path.starts_with("/api/");
        let asked = request["options"]["num_ctx"]
            .as_u64()
            .filter(|_| is_own_api);
        let window = asked.unwrap_or(usual).min(self.trained);
        if window > self.largest_that_loads {
            return reply(500, json!({"error": "model requires more system memory"}));
        }
        if self.loads.last() != Some(&window) {
            self.loads.push(window);
        }
        let size = request.to_string().matches("word").count() as u64 * self.tokens_per_word;
        if size > window && is_own_api && request["truncate"] == false {
            return reply(
                400,
                json!({"error": "the input length exceeds the context length"}),
            );
        }
        self.cuts += usize::from(size > window);
        let (model, tokens) = (&request["model"], size.min(window));
        let usage = json!({"prompt_tokens": tokens, "input_tokens": tokens});
        let sse = |events: &[Value], end: &str| {
            let events: String = events
                .iter()
                .map(|event| format!("data: {event}\n\n"))
                .collect();
            streamed("text/event-stream", &(events + end))
        };
        let last =
            json!({"model": model, "done": true, "prompt_eval_count": tokens, "usage": usage});
        match path {
            _ if request["stream"] != true => reply(200, last),
            "/v1/chat/completions" => {
                let mut events =
                    vec![json!({"model": model, "choices": [{"delta": {"content": "Hi"}}]})];
                if request["stream_options"]["include_usage"] == true {
                    events.push(json!({"model": model, "choices": [], "usage": usage}));
                }
                sse(&events, "data: [DONE]\n\n")
            }
            "/v1/responses" => sse(
                &[
                    json!({"type": "response.completed", "response": {"model": model, "usage": usage}}),
                ],
                "",
            ),
            "/v1/messages" => sse(
                &[
                    json!({"type": "message_start", "message": {"model": model, "usage": usage}}),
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
