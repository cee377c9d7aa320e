//! Sends an agent's request through the layer, on hyper-util's client, shows what changed, and then
//! catches a cut.
//!
//! `cargo run --example quickstart [URL MODEL]`. With a URL, `API_KEY` is sent as a bearer token if it is set.

mod support;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use promptpress::layer::{RequestBody, ResponseBody};
use promptpress::{PromptPressLayer, Report, VerdictHandle};
use serde_json::{Value, json};
use tower::{BoxError, ServiceBuilder, ServiceExt};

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
    let client = Client::builder(TokioExecutor::new()).build(connector);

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
    println!("{}\n", outcome(response).await?);

    println!("Now a history that outgrows a small window:");
    let turn = |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": "Please keep this in mind. ".repeat(150)});
    let long =
        json!({"model": model, "max_tokens": 1, "messages": (0..9).map(turn).collect::<Vec<_>>()});
    let response = ServiceBuilder::new()
        .layer(PromptPressLayer::new())
        .service(client)
        .oneshot(post(&url, &long)?)
        .await?;
    println!("{}", outcome(response).await?);
    Ok(())
}

async fn outcome(response: Response<ResponseBody<Incoming>>) -> Result<String, BoxError> {
    let (status, handle) = (
        response.status(),
        response.extensions().get::<VerdictHandle>().cloned(),
    );
    // The verdict comes as the body is read.
    response.into_body().collect().await?;
    let verdict = handle.ok_or("no verdict")?.await;
    Ok(format!(
        "The server answered {status}. Verdict: {}: {verdict}.",
        verdict.outcome.name()
    ))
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
