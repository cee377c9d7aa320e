//! The layers as reqwest-middleware's `Middleware`, for those who write `.post(..).send()`.

use super::driver::{Driver, Step};
use super::fail::{FailOnCutFuture, FailOnCutLayer};
use super::layers::{
    CompactResultsLayer, DetectCutLayer, GrowWindowLayer, MinifySchemasLayer, PromptPressLayer,
};
use super::outgoing::OwnBody;
use super::reqwest::{request_from_http, response_from_http, response_to_http, with_url};
use super::state::LayerState;
use crate::exchange::RequestOptions;
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next, Result};
use std::convert::Infallible;
use std::future::poll_fn;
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

async fn run(
    state: &Arc<LayerState>,
    request: Request,
    extensions: &mut Extensions,
    next: Next<'_>,
) -> Result<Response> {
    let url = request.url().clone();
    let request = with_options(request, extensions)?;
    let mut driver: Driver<_, reqwest::Body> = Driver::new(state, request);
    loop {
        match poll_fn(|cx| driver.poll_step(cx)).await {
            Step::Call(request) => match next
                .clone()
                .run(request_from_http(request)?, extensions)
                .await
            {
                Ok(response) => driver.take_response(response_to_http(response)),
                Err(error) => driver.take_error(error)?,
            },
            Step::Done(response) if response.extensions().get::<OwnBody>().is_some() => {
                return Ok(response_from_http(with_url(response, url)));
            }
            Step::Done(response) => return Ok(response_from_http(response)),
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
        let mut request = with_options(request, extensions)?;
        self.prepare(&mut request);
        let response = response_to_http(next.run(request.try_into()?, extensions).await?);
        let checked = FailOnCutFuture::new(std::future::ready(Ok::<_, Infallible>(response))).await;
        checked
            .map(response_from_http)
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
