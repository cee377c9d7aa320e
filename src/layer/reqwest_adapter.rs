//! Between reqwest's types and those of `http`. It is built once for each version of reqwest, which its parent names.

use super::reqwest::{self, ResponseBuilderExt, Url};
use crate::exchange::RequestOptions;
use crate::layer::driver::{Driver, IsOwn, Step};
use crate::layer::layers::PromptPressLayer;
use crate::layer::request_body::{Content, RequestBody};
use bytes::Bytes;
use http_body::Body;
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tower::{BoxError, Layer, Service};

/// Makes a layer for `http` types, or a stack of them, into one for reqwest's types. The request's timeout
/// and the response's URL are kept, and a body in memory can still be sent again after a redirect.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReqwestLayer<L>(L);

impl<L> ReqwestLayer<L> {
    /// Adapts `layer`.
    pub fn new(layer: L) -> Self {
        Self(layer)
    }
}

impl<S, L: Layer<ToReqwest<S>>> Layer<S> for ReqwestLayer<L> {
    type Service = FromReqwest<L::Service>;

    fn layer(&self, inner: S) -> Self::Service {
        FromReqwest(self.0.layer(ToReqwest(inner)))
    }
}

impl ReqwestLayer<PromptPressLayer> {
    /// [`PromptPressLayer::send`], with reqwest's types.
    pub async fn send<E: From<reqwest::Error>, F: Future<Output = Result<reqwest::Response, E>>>(
        &self,
        request: reqwest::Request,
        mut send: impl FnMut(reqwest::Request) -> F,
    ) -> Result<reqwest::Response, E> {
        let url = request.url().clone();
        let mut driver: Driver<reqwest::Body, _> = Driver::new(&self.0.state, request.try_into()?);
        loop {
            match driver.step().await {
                Step::Call(request) => {
                    let outcome = send(request_from_http(request)?).await;
                    driver.take_outcome(outcome.map(response_to_http))?;
                }
                Step::Done(response) => return Ok(response_from_http(response, &url)),
            }
        }
    }
}

pub(super) fn attach(
    options: RequestOptions,
    request: reqwest::Request,
) -> reqwest::Result<reqwest::Request> {
    let mut request = http::Request::<reqwest::Body>::try_from(request)?;
    request.extensions_mut().insert(options);
    request.try_into()
}

/// The outer half of a [`ReqwestLayer`]'s service.
#[derive(Clone, Debug)]
pub struct FromReqwest<S>(S);

/// The inner half of a [`ReqwestLayer`]'s service.
#[derive(Clone, Debug)]
pub struct ToReqwest<S>(S);

impl<S, R> Service<reqwest::Request> for FromReqwest<S>
where
    S: Service<
            http::Request<reqwest::Body>,
            Response = http::Response<R>,
            Error: From<reqwest::Error>,
        >,
    R: Body<Data = Bytes, Error: Into<BoxError>> + Send + Sync + 'static,
{
    type Response = reqwest::Response;
    type Error = S::Error;
    type Future = ConvertFuture<S::Future, http::Response<R>, reqwest::Response>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, request: reqwest::Request) -> Self::Future {
        let url = request.url().clone();
        ConvertFuture::new(
            request.try_into().map(|request| self.0.call(request)),
            Convert::WithUrl(response_from_http, url),
        )
    }
}

impl<S, B> Service<http::Request<B>> for ToReqwest<S>
where
    S: Service<reqwest::Request, Response = reqwest::Response, Error: From<reqwest::Error>>,
    B: sealed::IntoReqwest,
{
    type Response = http::Response<reqwest::Body>;
    type Error = S::Error;
    type Future = ConvertFuture<S::Future, reqwest::Response, Self::Response>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        ConvertFuture::new(
            request_from_http(request).map(|request| self.0.call(request)),
            Convert::Plain(response_to_http),
        )
    }
}

mod sealed {
    use super::*;

    /// reqwest's body under any number of our layers.
    pub trait IntoReqwest: Body<Error = reqwest::Error> + Unpin + Send + Sync + 'static {
        fn into_reqwest(self) -> reqwest::Body;
    }

    impl IntoReqwest for reqwest::Body {
        fn into_reqwest(self) -> Self {
            self
        }
    }

    impl<B: IntoReqwest> IntoReqwest for RequestBody<B> {
        fn into_reqwest(self) -> reqwest::Body {
            match self.into_content() {
                Content::Unread(body) => body.into_reqwest(),
                Content::Whole(bytes) => bytes.into(),
                Content::Mixed(body) => reqwest::Body::wrap(body),
            }
        }
    }
}

pub(in crate::layer) fn request_from_http(
    request: http::Request<impl sealed::IntoReqwest>,
) -> reqwest::Result<reqwest::Request> {
    request.map(sealed::IntoReqwest::into_reqwest).try_into()
}

pub(in crate::layer) fn response_to_http(
    response: reqwest::Response,
) -> http::Response<reqwest::Body> {
    let url = response.url().clone();
    with_url(response.into(), url)
}

/// reqwest's own conversion loses the URL, unless it stands in an extension that only its builder can make.
fn with_url<R>(mut response: http::Response<R>, url: Url) -> http::Response<R> {
    let mut carrier = http::Response::builder().url(url);
    response.extensions_mut().extend(
        carrier
            .extensions_mut()
            .map(std::mem::take)
            .unwrap_or_default(),
    );
    response
}

/// A response of ours gets the request's URL. Any other keeps the one that it came from.
pub(in crate::layer) fn response_from_http<R>(
    mut response: http::Response<R>,
    requested: &Url,
) -> reqwest::Response
where
    R: Body<Data = Bytes, Error: Into<BoxError>> + Send + Sync + 'static,
{
    if response.extensions().get::<IsOwn>().is_some() {
        response = with_url(response, requested.clone());
    }
    response.map(reqwest::Body::wrap).into()
}

pin_project! {
    /// The future of [`FromReqwest`] and [`ToReqwest`].
    pub struct ConvertFuture<F, T, U> {
        #[pin]
        state: ConvertState<F>,
        convert: Convert<T, U>,
    }
}

enum Convert<T, U> {
    Plain(fn(T) -> U),
    WithUrl(fn(T, &Url) -> U, Url),
}

pin_project! {
    #[project = ConvertStateRef]
    #[project_replace = ConvertStateOwned]
    enum ConvertState<F> {
        Calling { #[pin] call: F },
        // The request could not be converted.
        Failed { error: reqwest::Error },
        Done,
    }
}

impl<F, T, U> ConvertFuture<F, T, U> {
    fn new(call: reqwest::Result<F>, convert: Convert<T, U>) -> Self {
        let state = match call {
            Ok(call) => ConvertState::Calling { call },
            Err(error) => ConvertState::Failed { error },
        };
        Self { state, convert }
    }
}

impl<F: Future<Output = Result<T, E>>, T, U, E: From<reqwest::Error>> Future
    for ConvertFuture<F, T, U>
{
    type Output = Result<U, E>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let ConvertStateRef::Calling { call } = this.state.as_mut().project() {
            let outcome = ready!(call.poll(cx));
            this.state.set(ConvertState::Done);
            return Poll::Ready(outcome.map(|response| match this.convert {
                Convert::Plain(convert) => convert(response),
                Convert::WithUrl(convert, url) => convert(response, url),
            }));
        }
        match this.state.project_replace(ConvertState::Done) {
            ConvertStateOwned::Failed { error } => Poll::Ready(Err(error.into())),
            _ => panic!("`ConvertFuture` was polled after its end"),
        }
    }
}

impl<F, T, U> fmt::Debug for ConvertFuture<F, T, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConvertFuture").finish_non_exhaustive()
    }
}
