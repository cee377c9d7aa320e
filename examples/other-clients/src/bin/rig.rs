//! rig takes a client of reqwest-middleware, and each layer is a middleware.
//!
//! `cargo run --bin rig [URL MODEL]`, in this folder

#[path = "../../../support/mod.rs"]
mod support;

use promptpress::{Profile, PromptPressLayer};
use rig_core::completion::CompletionRequest;
use rig_core::providers::openai::OpenAIConfig;
use rig_reqwest::{ReqwestMiddlewareClient, reqwest};
use tower::BoxError;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let layer = PromptPressLayer::with_settings(Profile::Lean)
        .on_verdict(|verdict| println!("{}", verdict.to_json()));
    let http = reqwest_middleware::ClientBuilder::new(reqwest::Client::new())
        .with(layer)
        .build();
    let provider = OpenAIConfig::new("no key")
        .with_base_url(url.trim_end_matches("/chat/completions"))
        .connect(ReqwestMiddlewareClient::from(http));

    // More than the stand-in's window holds.
    let request = CompletionRequest::new("Read on. ".repeat(5000));
    provider.chat(model).call(request).await?;
    Ok(())
}
