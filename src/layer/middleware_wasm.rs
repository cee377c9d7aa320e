//! The rewriting layers as reqwest-middleware's `Middleware`, in WebAssembly.
//!
//! There reqwest can't make a response, nor show its body without using it up. So only the request's side is done.
//! `PromptPressLayer::send` does everything.

use super::driver::{Driver, Step};
use super::layers::{CompactResultsLayer, MinifySchemasLayer, PromptPressLayer};
use super::state::LayerState;
use crate::exchange::{Job, RequestOptions, warn_of_ignored};
use bytes::Bytes;
use http::{Extensions, StatusCode};
use http_body_util::Full;
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// The layer without all that needs the response.
fn rewriting_only(layer: &Arc<LayerState>) -> Arc<LayerState> {
    let Some(detector) = &layer.engine.config.detector else {
        return Arc::clone(layer);
    };
    let mut limited = LayerState::clone(layer);
    limited.engine.job = Job::Rewrite;
    if !layer.engine.has_warned.swap(true, Ordering::Relaxed) {
        let config = layer.engine.config.clone().limited_to(Job::Rewrite);
        let ignored = config.unmet(detector.settings());
        let cure = "Use PromptPressLayer::send";
        warn_of_ignored("In WebAssembly, the middleware", &ignored, cure);
    }
    Arc::new(limited)
}

/// `None` for a form, and for a URL that `http` does not take.
fn copy_as_http(request: &Request, extensions: &Extensions) -> Option<http::Request<Full<Bytes>>> {
    let body = Bytes::copy_from_slice(request.body()?.as_bytes()?);
    let options = extensions.get::<RequestOptions>().cloned();
    let mut copy = http::Request::builder()
        .method(request.method())
        .uri(request.url().as_str())
        .extension(options.unwrap_or_default())
        .body(Full::new(body))
        .ok()?;
    copy.headers_mut().clone_from(request.headers());
    Some(copy)
}

async fn run(
    layer: &Arc<LayerState>,
    // It is edited in place, since it has options for `fetch` that a conversion would lose.
    mut request: Request,
    extensions: &mut Extensions,
    next: Next<'_>,
) -> Result<Response> {
    let Some(copy) = copy_as_http(&request, extensions) else {
        return next.run(request, extensions).await;
    };
    let mut driver = Driver::new(&rewriting_only(layer), copy);
    let mut unread = None;
    let mut was_sent = false;
    while let Step::Call(call) = driver.step().await {
        let (head, body) = call.into_parts();
        *request.headers_mut() = head.headers;
        *request.body_mut() = Some(body.into_bytes().into());
        let Some(attempt) = request.try_clone() else {
            return next.run(request, extensions).await;
        };
        let response = next.clone().run(attempt, extensions).await?;
        was_sent = true;
        let mut seen = http::Response::new(Full::default());
        *seen.status_mut() = response.status();
        if response.status() == StatusCode::BAD_REQUEST && driver.may_resend() {
            *seen.body_mut() = Full::new(response.bytes().await?);
        } else {
            unread = Some(response);
        }
        driver.take_response(seen);
    }
    match unread {
        Some(response) => Ok(response),
        // The refusal was read, and is not about a change of ours. The client needs one of its own.
        None if was_sent => next.run(request, extensions).await,
        None => Err(Error::middleware(std::io::Error::other(
            "promptpress: the request body is over max_body_bytes",
        ))),
    }
}

macro_rules! middleware {
    ($($layer:ident),*) => {$(
        #[async_trait::async_trait(?Send)]
        impl Middleware for $layer {
            async fn handle(&self, request: Request, extensions: &mut Extensions, next: Next<'_>) -> Result<Response> {
                run(&self.state, request, extensions, next).await
            }
        }
    )*};
}

middleware!(PromptPressLayer, MinifySchemasLayer, CompactResultsLayer);
