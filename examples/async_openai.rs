//! The layer under async-openai, which needs its feature `middleware`.
//!
//! `cargo run --features reqwest --example async_openai [URL MODEL]`

mod support;

use async_openai::middleware::{HttpRequestFactory, retry::OpenAIRetryLayer};
use async_openai::types::chat::{
    ChatCompletionRequestUserMessage, CreateChatCompletionRequestArgs,
};
use async_openai::{Client, config::OpenAIConfig, error::OpenAIError};
use promptpress::{PromptPressLayer, ReqwestLayer};
use tower::{BoxError, Layer, ServiceBuilder, ServiceExt};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let layer = PromptPressLayer::new().on_verdict(|verdict| println!("{verdict}"));
    let http = ReqwestLayer::new(layer).layer(reqwest::Client::new());

    // A service of one's own replaces async-openai's stack, so its retries are added back.
    let service = ServiceBuilder::new()
        .layer(OpenAIRetryLayer::default())
        .service_fn(move |factory: HttpRequestFactory| {
            let http = http.clone();
            async move { Ok::<_, OpenAIError>(http.oneshot(factory.build().await?).await?) }
        });
    let config = OpenAIConfig::new().with_api_base(url.trim_end_matches("/chat/completions"));
    let client = Client::with_config(config).with_http_service(service);

    let hello = ChatCompletionRequestUserMessage::from("Hello");
    let request = CreateChatCompletionRequestArgs::default()
        .model(model)
        .messages([hello.into()])
        .build()?;
    for choice in client.chat().create(request).await?.choices {
        println!("{}", choice.message.content.unwrap_or_default());
    }
    Ok(())
}
