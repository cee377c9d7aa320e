//! The layers as reqwest-middleware's `Middleware`, for those who write `.post(..).send()`.

use super::driver::{Driver, DriverStep};
use super::fail::{FailOnCutFuture, FailOnCutLayer};
use super::layers::{
    CompactResultsLayer, DetectCutLayer, GrowWindowLayer, MinifySchemasLayer, PromptPressLayer,
};
use super::outgoing::OwnRefusal;
use super::reqwest::{request_from_http, response_from_http, response_to_http, with_url};
use super::state::LayerState;
use crate::exchange::RequestOptions;
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next, Result};
use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::Arc;

async fn run(
    state: &Arc<LayerState>,
    request: Request,
    extensions: &mut Extensions,
    next: Next<'_>,
) -> Result<Response> {
    let url = request.url().clone();
    let mut request = http::Request::<reqwest::Body>::try_from(request)?;
    // Options on the request itself come from a layer further out, which has taken these in.
    if let Some(options) = extensions.get::<RequestOptions>() {
        request
            .extensions_mut()
            .get_or_insert_with(|| options.clone());
    }
    let mut driver: Driver<_, reqwest::Body> = Driver::new(state, request);
    loop {
        match poll_fn(|cx| driver.poll_step(cx)).await {
            DriverStep::Call(request) => match next
                .clone()
                .run(request_from_http(request)?, extensions)
                .await
            {
                Ok(response) => driver.take_response(response_to_http(response)),
                // If the server is out of reach, the client's own request will say so.
                Err(_) if driver.is_asking => {}
                Err(error) => return Err(error),
            },
            DriverStep::Done(response) if response.extensions().get::<OwnRefusal>().is_some() => {
                return Ok(response_from_http(with_url(response, url)));
            }
            DriverStep::Done(response) => return Ok(response_from_http(response)),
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
        let response = response_to_http(next.run(request, extensions).await?);
        let checked = FailOnCutFuture::new(
            std::future::ready(Ok::<_, Infallible>(response)),
            self.answers,
        )
        .await;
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
