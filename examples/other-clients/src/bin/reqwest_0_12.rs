//! reqwest 0.12, with the feature `reqwest-0_12`. Redirects, timeouts and the response's URL are as without the layer.
//!
//! `cargo run --bin reqwest_0_12 [URL MODEL]`, in this folder

#[path = "../../../support/mod.rs"]
mod support;

use promptpress::layer::reqwest_0_12::ReqwestLayer;
use promptpress::{PromptPressLayer, Settings};
use reqwest_0_12 as reqwest;
use tower::BoxError;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let settings = Settings::new().grow_window(32_768);
    let layer = ReqwestLayer::new(PromptPressLayer::with_settings(settings));
    let client = reqwest::Client::new();

    let request = client.post(url).body(support::long_conversation(&model));
    let send = |request| client.execute(request);
    let response = layer.send(request.build()?, send).await?;
    println!("{}", response.text().await?);
    Ok(())
}
