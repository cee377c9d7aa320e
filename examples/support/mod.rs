//! A stand-in for a model server, so that the examples run with nothing installed.

use axum::http::StatusCode;
use axum::{Router, routing::get, routing::post};
use serde_json::{Value, json};
use tower::BoxError;

const WINDOW: usize = 2048;

/// The chat URL and the model: those on the command line, or else a stand-in's on loopback.
pub async fn url_and_model() -> Result<(String, String), BoxError> {
    let mut arguments = std::env::args().skip(1);
    if let Some(url) = arguments.next() {
        let url = url
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions")
            .trim_end_matches("/v1");
        let model = arguments
            .next()
            .ok_or("give a model after the URL, such as: http://localhost:11434 llama3.2")?;
        return Ok((format!("{url}/v1/chat/completions"), model));
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1/chat/completions", listener.local_addr()?);
    let loaded = json!({"models": [{"model": "stand-in", "context_length": WINDOW}]});
    let routes = Router::new()
        .route("/v1/chat/completions", post(complete))
        .route("/api/show", post(show))
        .route("/api/ps", get(loaded.to_string()))
        .route("/api/create", post("{}"));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok((url, "stand-in".to_owned()))
}

/// It has no derived models, and says so.
async fn show(body: String) -> (StatusCode, &'static str) {
    if body.contains(r#""stand-in""#) {
        (StatusCode::OK, r#"{"model_info":{}}"#)
    } else {
        (StatusCode::NOT_FOUND, r#"{"error":"model not found"}"#)
    }
}

/// Does what Ollama does: drops the oldest messages until the rest fits, and answers 200.
async fn complete(body: String) -> ([(&'static str, &'static str); 1], String) {
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    // A derived model's name ends with its window.
    let ending = request["model"]
        .as_str()
        .and_then(|model| model.rsplit('-').next());
    let window = ending
        .and_then(|ending| ending.parse().ok())
        .unwrap_or(WINDOW);
    let (mut tokens, mut reply) = (0, "I don't know.".to_owned());
    for message in request["messages"].as_array().into_iter().flatten().rev() {
        let size = message.to_string().len() / 3;
        if tokens + size > window {
            break;
        }
        tokens += size;
        if let Some(fact) = message["content"]
            .as_str()
            .and_then(|text| text.strip_prefix("Remember: "))
        {
            reply = fact.to_owned();
        }
    }
    let tokens = if tokens == 0 { window } else { tokens };
    let mut message = json!({"role": "assistant", "content": reply});
    if let Some(name) = request.pointer("/tools/0/function/name") {
        message["tool_calls"] = json!([{"id": "c1", "type": "function", "function": {"name": name, "arguments": "{}"}}]);
    }
    let answer = json!({
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 2, "total_tokens": tokens + 2},
    });
    ([("content-type", "application/json")], answer.to_string())
}
