//! An agent loop on reqwest that awaits the verdict before it acts on a reply. If the model has not seen the
//! whole history, the loop shortens the history itself and asks again.
//!
//! `cargo run --features reqwest --example agent_loop [URL MODEL]`

mod support;

use promptpress::{PromptPressLayer, ReqwestLayer, VerdictHandle};
use serde_json::{Value, json};
use tower::{BoxError, Service, ServiceBuilder, ServiceExt};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let client = reqwest::Client::new();
    let mut service = ServiceBuilder::new()
        .layer(ReqwestLayer::new(PromptPressLayer::new()))
        .service(client.clone());

    let tools = json!([{"type": "function", "function": {"name": "next_page", "parameters": {"type": "object"}}}]);
    let task = json!({"role": "user", "content": "Read the log with next_page, and tell me if anything failed."});
    // A step is a reply with its results. Dropping whole steps keeps each call with its result.
    let mut steps: Vec<Vec<Value>> = Vec::new();
    let mut pages_read = 0;

    while pages_read < 5 {
        let messages: Vec<_> = std::iter::once(&task)
            .chain(steps.iter().flatten())
            .collect();
        let body = json!({"model": model, "tools": tools, "messages": messages}).to_string();
        let request = client
            .post(&url)
            .header("content-type", "application/json")
            .body(body)
            .build()?;
        let response = service.ready().await?.call(request).await?;

        let handle = response
            .extensions()
            .get::<VerdictHandle>()
            .cloned()
            .ok_or("not a chat URL")?;
        let reply = response.text().await?;
        let verdict = handle.await;
        println!("{} steps of history: {verdict}", steps.len());
        if verdict.is_too_long() {
            if steps.is_empty() {
                return Err("the task alone does not fit the window".into());
            }
            steps.drain(..steps.len().div_ceil(2));
            continue;
        }

        let message = serde_json::from_str::<Value>(&reply)?["choices"][0]["message"].clone();
        let Some(calls) = message["tool_calls"]
            .as_array()
            .filter(|calls| !calls.is_empty())
        else {
            println!("{}", message["content"].as_str().unwrap_or(&reply));
            break;
        };
        let results = calls.iter().map(|call| {
            pages_read += 1;
            let page = format!("Job {pages_read} ran and all was well.\n").repeat(90);
            json!({"role": "tool", "tool_call_id": call["id"], "content": page})
        });
        steps.push(std::iter::once(message.clone()).chain(results).collect());
    }
    Ok(())
}
