//! reqwest 0.12 needs no feature of promptpress. A few lines make its client a service for the layers.
//!
//! `cargo run --bin reqwest_0_12 [URL MODEL]`, in this folder

#[path = "../../../support/mod.rs"]
mod support;

use promptpress::{Profile, PromptPressLayer};
use serde_json::json;
use tower::{BoxError, ServiceBuilder, ServiceExt};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let layer = PromptPressLayer::with_settings(Profile::Lean)
        .on_verdict(|verdict| println!("{}", verdict.to_json()));
    let client = reqwest::Client::new();
    let service =
        ServiceBuilder::new()
            .layer(layer)
            .service_fn(|request: http::Request<_>| async {
                let request = request.map(reqwest::Body::wrap).try_into()?;
                client.execute(request).await.map(http::Response::from)
            });

    // More than the stand-in's window holds.
    let message = json!({"role": "user", "content": "Read on. ".repeat(5000)});
    let body = json!({"model": model, "messages": [message]}).to_string();
    let request = http::Request::try_from(client.post(url).body(body).build()?)?;
    let response = service.oneshot(request).await?;
    reqwest::Response::from(response.map(reqwest::Body::wrap))
        .text()
        .await?;
    Ok(())
}
