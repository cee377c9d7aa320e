//! The layers as reqwest-middleware's `Middleware`, for those who write `.post(..).send()`.

use super::fail::{FailOnCutFuture, FailOnCutLayer};
use super::grow::{GrowWindowLayer, Upstream, drive};
use super::layers::{CompactResultsLayer, DetectCutLayer, MinifySchemasLayer, PromptPressLayer};
use super::prepare::{Admitted, Prepared, admit};
use super::request_body::RequestBody;
use super::reqwest::{request_from_http, response_from_http, response_to_http, with_url};
use super::response_body::ResponseBody;
use super::state::LayerState;
use crate::exchange::RequestOptions;
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next, Result};
use std::convert::Infallible;
use std::sync::Arc;

fn request_to_http(
    request: Request,
    extensions: &Extensions,
) -> Result<http::Request<reqwest::Body>> {
    let mut request = http::Request::<reqwest::Body>::try_from(request)?;
    if let Some(options) = extensions.get::<RequestOptions>() {
        request.extensions_mut().insert(options.clone());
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
    let prepared = match admit(state, request_to_http(request, extensions)?) {
        Admitted::Buffer(preparing) => preparing.await,
        Admitted::Ready(prepared) => *prepared,
    };
    Ok(response_from_http(match prepared {
        Prepared::Send(request, in_flight) => {
            let response = next.run(request_from_http(*request)?, extensions).await?;
            in_flight.finish(response_to_http(response).map(ResponseBody::new))
        }
        Prepared::Refuse(refusal, in_flight) => with_url(in_flight.refuse(refusal), url),
    }))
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
    DetectCutLayer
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

#[async_trait::async_trait]
impl Middleware for GrowWindowLayer {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let url = request.url().clone();
        let request = request_to_http(request, extensions)?;
        let response = drive(
            self.grower.clone(),
            request,
            NextMiddleware { next, extensions },
        )
        .await?;
        // A refusal of ours has no URL yet.
        let is_own = response.extensions().get::<CameFromServer>().is_none();
        Ok(response_from_http(if is_own {
            with_url(response, url)
        } else {
            response
        }))
    }
}

#[derive(Clone)]
struct CameFromServer;

struct NextMiddleware<'n, 'e> {
    next: Next<'n>,
    extensions: &'e mut Extensions,
}

impl Upstream<reqwest::Body> for NextMiddleware<'_, '_> {
    type Body = reqwest::Body;
    type Error = reqwest_middleware::Error;

    async fn send(
        &mut self,
        request: http::Request<RequestBody<reqwest::Body>>,
    ) -> Result<http::Response<reqwest::Body>> {
        let mut response = self
            .next
            .clone()
            .run(request_from_http(request)?, self.extensions)
            .await?;
        response.extensions_mut().insert(CameFromServer);
        Ok(response_to_http(response))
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
