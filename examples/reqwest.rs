//! Three ways to put the layer on reqwest.
//!
//! `cargo run --features reqwest-middleware --example reqwest [URL MODEL]`

mod support;

use promptpress::{PromptPressLayer, Report, RequestOptions, ReqwestLayer};
use serde_json::json;
use tower::{BoxError, ServiceBuilder, ServiceExt};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let body =
        json!({"model": model, "messages": [{"role": "user", "content": "Hello"}]}).to_string();
    let (client, layer) = (reqwest::Client::new(), PromptPressLayer::new());

    // Around one call.
    let request = client.post(&url).body(body.clone()).build()?;
    let response = ReqwestLayer::new(layer.clone())
        .send(request, |request| client.execute(request))
        .await?;
    println!("{}", response.text().await?);

    // As a tower service: build the request, then call the stack.
    let service = ServiceBuilder::new()
        .layer(ReqwestLayer::new(layer.clone()))
        .service(client.clone());
    let response = service
        .oneshot(client.post(&url).body(body.clone()).build()?)
        .await?;
    println!(
        "{}",
        response
            .extensions()
            .get::<Report>()
            .ok_or("no report")?
            .to_json()
    );

    // As middleware: `.send()` as usual.
    let client = reqwest_middleware::ClientBuilder::new(client)
        .with(layer)
        .build();
    let response = client
        .post(&url)
        .body(body)
        .with_extension(RequestOptions::new().tag("greeting"))
        .send()
        .await?;
    println!(
        "{}",
        response
            .extensions()
            .get::<Report>()
            .ok_or("no report")?
            .to_json()
    );
    Ok(())
}
