//! A stand-in for a model server, so that the examples run with nothing installed.

use axum::{Router, http::StatusCode, routing::get, routing::post};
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
    let model =
        json!({"name": "stand-in:latest", "digest": "0123456789ab", "context_length": WINDOW});
    let models = json!({"models": [model]}).to_string();
    let facts = json!({"general.architecture": "a", "a.context_length": 32_768});
    let routes = Router::new()
        .route("/v1/chat/completions", post(complete))
        .route("/api/tags", get(models.clone()))
        .route("/api/ps", get(models))
        .route("/api/show", post(json!({"model_info": facts}).to_string()))
        .route("/api/chat", post(own_chat))
        .route("/api/generate", post("{}"))
        .route("/api/create", post("{}"));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok((url, "stand-in".to_owned()))
}

/// A request that ends with a question about its first message. Without a larger window, that would be dropped.
#[allow(dead_code, reason = "not every example uses it")]
pub fn long_conversation(model: &str) -> String {
    let texts = std::iter::once("Remember: the gate code is 4817.".to_owned())
        .chain((0..40).map(|day| format!("Day {day}: {}", "nothing to report. ".repeat(20))))
        .chain(["What is the gate code?".to_owned()]);
    let messages: Vec<_> = texts
        .map(|text| json!({"role": "user", "content": text}))
        .collect();
    json!({"model": model, "messages": messages}).to_string()
}

fn tokens_in(message: &Value) -> usize {
    message.to_string().len() / 3
}

/// A derived model's name starts with `promptpress-` and its window.
fn window_of(request: &Value) -> usize {
    let name = request["model"].as_str().unwrap_or_default();
    let derived = name.split('-').nth(1);
    derived
        .and_then(|window| window.parse().ok())
        .unwrap_or(WINDOW)
}

/// Does what Ollama does: drops the oldest messages until the rest fits. The newest comes first.
fn kept_messages(request: &Value, window: usize) -> Vec<&Value> {
    let mut tokens = 0;
    let fits = |message: &&Value| {
        tokens += tokens_in(message);
        tokens <= window
    };
    let messages = request["messages"].as_array().into_iter().flatten();
    messages.rev().take_while(fits).collect()
}

/// Ollama's own route, on which promptpress learns whether a prompt fits. It shows the prompt, or counts it.
async fn own_chat(body: String) -> (StatusCode, String) {
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    let window = window_of(&request);
    let may_cut = request["truncate"] != false;
    let kept = kept_messages(&request, if may_cut { window } else { usize::MAX });
    let tokens: usize = kept.iter().copied().map(tokens_in).sum();
    let answer = if request["_debug_render_only"] == true {
        json!({"_debug_info": {"rendered_template": json!(kept).to_string()}})
    } else if tokens > window {
        let error = json!({"error": "the input length exceeds the context length"});
        return (StatusCode::BAD_REQUEST, error.to_string());
    } else {
        json!({"prompt_eval_count": tokens})
    };
    (StatusCode::OK, answer.to_string())
}

/// Answers 200, whatever was dropped.
async fn complete(body: String) -> ([(&'static str, &'static str); 1], String) {
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    let window = window_of(&request);
    let kept = kept_messages(&request, window);
    let mut texts = kept
        .iter()
        .filter_map(|message| message["content"].as_str());
    let fact = texts.find_map(|text| text.strip_prefix("Remember: "));
    let reply = fact.unwrap_or("I don't know.");
    let tokens = match kept.into_iter().map(tokens_in).sum() {
        0 => window,
        tokens => tokens,
    };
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
