//! The separate layers on hyper-util's client, among tower's own.
//!
//! `cargo run --example hyper [URL MODEL]`

mod support;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use promptpress::{CompactResultsLayer, DetectCutLayer, Profile, ServiceBuilderExt};
use serde_json::json;
use std::time::Duration;
use tower::{BoxError, ServiceBuilder, ServiceExt};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let service = ServiceBuilder::new()
        .timeout(Duration::from_secs(60))
        .minify_schemas()
        .layer(CompactResultsLayer::with_settings(Profile::Classic))
        // The detector goes innermost, so that it sees what is really sent.
        .layer(DetectCutLayer::new().on_verdict(|verdict| println!("{verdict}")))
        .service(Client::builder(TokioExecutor::new()).build_http());

    let body =
        json!({"model": model, "messages": [{"role": "user", "content": "Hello"}]}).to_string();
    let response = service
        .oneshot(http::Request::post(url).body(Full::<Bytes>::from(body))?)
        .await?;
    println!(
        "{}",
        String::from_utf8_lossy(&response.into_body().collect().await?.to_bytes())
    );
    Ok(())
}
