//! The layers as reqwest-middleware's `Middleware`, for those who write `.post(..).send()`.

use super::driver::{Driver, Step};
use super::fail::{FailOnCutFuture, FailOnCutLayer};
use super::layers::{
    CompactResultsLayer, DetectCutLayer, GrowWindowLayer, MinifySchemasLayer, PromptPressLayer,
};
use super::reqwest::adapter::{request_from_http, response_from_http, response_to_http};
use super::state::LayerState;
use crate::exchange::RequestOptions;
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next, Result};
use std::convert::Infallible;
use std::sync::Arc;

/// The request as `http` has it, with the options that reqwest-middleware keeps beside it.
fn with_options(request: Request, extensions: &Extensions) -> Result<http::Request<reqwest::Body>> {
    let mut request = http::Request::<reqwest::Body>::try_from(request)?;
    // Options on the request itself come from a layer further out, which has taken these in.
    if let Some(options) = extensions.get::<RequestOptions>() {
        request
            .extensions_mut()
            .get_or_insert_with(|| options.clone());
    }
    Ok(request)
}

/// The loop of `ReqwestLayer::send`, whose function can't hold `extensions` across an `await`.
async fn run(
    state: &Arc<LayerState>,
    request: Request,
    extensions: &mut Extensions,
    next: Next<'_>,
) -> Result<Response> {
    let url = request.url().clone();
    let mut driver = Driver::new(state, with_options(request, extensions)?);
    loop {
        match driver.step().await {
            Step::Call(request) => {
                let call = next.clone().run(request_from_http(request)?, extensions);
                driver.take_outcome(call.await.map(response_to_http))?;
            }
            Step::Done(response) => return Ok(response_from_http(response, &url)),
        }
    }
}

macro_rules! middleware {
    ($($layer:ident),*) => {$(
        #[async_trait::async_trait]
        impl Middleware for $layer {
            async fn handle(&self, request: Request, extensions: &mut Extensions, next: Next<'_>) -> Result<Response> {
                run(&self.state, request, extensions, next).await
            }
        }
    )*};
}

middleware!(
    PromptPressLayer,
    MinifySchemasLayer,
    CompactResultsLayer,
    DetectCutLayer,
    GrowWindowLayer
);

#[async_trait::async_trait]
impl Middleware for FailOnCutLayer {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let url = request.url().clone();
        let mut request = with_options(request, extensions)?;
        self.prepare(&mut request);
        let response = response_to_http(next.run(request.try_into()?, extensions).await?);
        let checked = FailOnCutFuture::new(std::future::ready(Ok::<_, Infallible>(response))).await;
        checked
            .map(|response| response_from_http(response, &url))
            .map_err(|error| match error.downcast::<reqwest::Error>() {
                Ok(error) => (*error).into(),
                Err(cut) => reqwest_middleware::Error::middleware(Failed(cut)),
            })
    }
}

/// reqwest-middleware's error hides its content from `source`, so this puts one level between.
#[derive(Debug)]
struct Failed(tower::BoxError);

impl std::fmt::Display for Failed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failed {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0)
    }
}
