//! Sends an agent's request through the layer, on hyper-util's client, shows what changed, and then
//! catches a cut and cures it.
//!
//! `cargo run --example quickstart [URL MODEL]`. With a URL, `API_KEY` is sent as a bearer token if it is set.

mod support;

use bytes::Bytes;
use http::{Request, Response};
use http_body::Body;
use http_body_util::{BodyExt, Full};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use promptpress::layer::RequestBody;
use promptpress::{PromptPressLayer, Report, Settings, VerdictHandle};
use serde_json::{Value, json};
use tower::{BoxError, ServiceBuilder, ServiceExt};

const FACT: &str = "Remember: the gate code is 4817.";
const QUESTION: &str = "What is the gate code?";

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time"
    )]
    let connector = HttpsConnectorBuilder::new()
        .with_provider_and_native_roots(rustls::crypto::ring::default_provider())?
        .https_or_http()
        .enable_http1()
        .build();
    let client = Client::builder(TokioExecutor::new()).build(connector.clone());

    let request = agent_request(&model);
    let response = ServiceBuilder::new()
        .layer(PromptPressLayer::new())
        .service_fn(|outgoing: Request<RequestBody<Full<Bytes>>>| async {
            if let Some(body) = outgoing.body().try_clone() {
                show_changes(
                    &request,
                    &serde_json::from_slice(&body.collect().await?.to_bytes())?,
                );
            }
            Ok::<_, BoxError>(client.request(outgoing).await?)
        })
        .oneshot(post(&url, &request)?)
        .await?;

    let report = response.extensions().get::<Report>().ok_or("no report")?;
    println!(
        "Schemas: {} -> {} bytes",
        report.schemas.bytes_before, report.schemas.bytes_after
    );
    println!(
        "Results: {} -> {} bytes",
        report.results.bytes_before, report.results.bytes_after
    );
    for (reason, count) in &report.passed_over {
        println!("Left alone: {count} ({reason})");
    }
    println!("Status {}\n", response.status());

    println!("A long conversation starts with \"{FACT}\" and ends with \"{QUESTION}\"\n");
    let watching = ServiceBuilder::new().layer(PromptPressLayer::new());
    let long = long_conversation(&model);
    let service = watching.service(Client::builder(TokioExecutor::new()).build(connector.clone()));
    show_answer("As it is", service.oneshot(post(&url, &long)?).await?).await?;

    let growing = ServiceBuilder::new().layer(PromptPressLayer::with_settings(
        Settings::new().grow_window(16_384),
    ));
    let service = growing.service(Client::builder(TokioExecutor::new()).build(connector));
    show_answer(
        "With grow_window",
        service.oneshot(post(&url, &long)?).await?,
    )
    .await
}

fn long_conversation(model: &str) -> Value {
    let says = |role: &str, text: &str| json!({"role": role, "content": text});
    let mut messages = vec![says("user", FACT), says("assistant", "Noted.")];
    for day in 1..=14 {
        let diary = format!("On day {day} it was dry, so we went out and had a walk by the sea. ");
        messages.extend([says("user", &diary.repeat(20)), says("assistant", "Noted.")]);
    }
    messages.push(says("user", QUESTION));
    json!({"model": model, "temperature": 0, "max_tokens": 24, "messages": messages})
}

async fn show_answer<B>(title: &str, response: Response<B>) -> Result<(), BoxError>
where
    B: Body<Error: Into<BoxError>>,
{
    let handle = response.extensions().get::<VerdictHandle>().cloned();
    // The verdict comes as the body is read.
    let body = response.into_body().collect().await.map_err(Into::into)?;
    let answer: Value = serde_json::from_slice(&body.to_bytes())?;
    let text = answer
        .pointer("/choices/0/message/content")
        .unwrap_or(&answer);
    let verdict = handle.ok_or("no verdict")?.await;
    println!("{title}\n  answer   {text}\n  verdict  {verdict}");
    Ok(())
}

fn post(url: &str, body: &Value) -> Result<Request<Full<Bytes>>, http::Error> {
    let mut request = Request::post(url).header("content-type", "application/json");
    if let Ok(key) = std::env::var("API_KEY") {
        request = request.header("authorization", format!("Bearer {key}"));
    }
    request.body(body.to_string().into())
}

fn agent_request(model: &str) -> Value {
    let call = |id: &str, name: &str, arguments: Value| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    let order = json!({"id": 17, "state": "shipped", "items": [{"sku": "A-1", "count": 2}]});
    json!({
        "model": model,
        "max_tokens": 16,
        "tools": [{"type": "function", "function": {
            "name": "get_order",
            "description": "\n    Looks up an order.\n    ",
            "parameters": {
                "title": "get_orderArguments",
                "type": "object",
                "properties": {"order_id": {"title": "Order Id", "type": "integer"}},
            },
        }}],
        "messages": [
            {"role": "user", "content": "Where is order 17, and what does shop.json say?"},
            {"role": "assistant", "content": "", "tool_calls": [
                call("c1", "get_order", json!({"order_id": 17})),
                call("c2", "bash", json!({"command": "cat shop.json"})),
            ]},
            {"role": "tool", "tool_call_id": "c1", "content": format!("{order:#}")},
            {"role": "tool", "tool_call_id": "c2", "content": "{\n  \"currency\": \"EUR\"\n}\n"},
        ],
    })
}

fn show_changes(before: &Value, after: &Value) {
    for (what, pointer) in [
        ("The tool", "/tools/0/function"),
        ("The result of get_order", "/messages/2/content"),
        (
            "The result of `cat shop.json`, which the agent may quote in an edit",
            "/messages/3/content",
        ),
    ] {
        match (before.pointer(pointer), after.pointer(pointer)) {
            (Some(before), Some(after)) if before != after => {
                println!("{what}\n  was  {before}\n  sent {after}\n")
            }
            _ => println!("{what}\n  sent unchanged\n"),
        }
    }
}
