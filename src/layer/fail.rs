//! Turns a proven cut into an error. It is a layer of its own because it can't keep the inner error type.
//!
//! It judges nothing itself: it reads the [`VerdictHandle`] that a layer further in has put on the response.

use super::buffer::{BufferBody, Buffered};
use super::driver::MAX_HELD_BYTES;
use super::handle::VerdictHandle;
use super::layers::inner_accessors;
use super::request_body::RequestBody;
use crate::cut::{CutError, Verdict};
use crate::exchange::RequestOptions;
use bytes::Bytes;
use http::{Request, Response};
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tower::{BoxError, Layer, Service};

/// Turns a `cut` verdict into a [`CutError`]. It goes outside a layer that detects cuts.
///
/// A plain response is held until its verdict, and the call fails. A stream goes on at once, and ends with the
/// error in place of the chunk that holds its last event: clients stop reading at that event, and would miss
/// an error behind it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct FailOnCutLayer {
    pub(super) with_api_errors: bool,
}

impl FailOnCutLayer {
    /// Fails on `cut`, and on no other verdict.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns on the setting [`fail_on_cut`](crate::Settings::fail_on_cut) in the layers further in, so that a cut
    /// becomes the API's own error. Where that can't be given, as in a compressed stream, it is still a [`CutError`].
    #[must_use]
    pub fn with_api_errors(self) -> Self {
        Self {
            with_api_errors: true,
        }
    }

    pub(super) fn prepare<B>(self, request: &mut Request<B>) {
        if self.with_api_errors {
            let options: &mut RequestOptions = request.extensions_mut().get_or_insert_default();
            options.fail_on_cut = true;
        }
    }
}

impl<S> Layer<S> for FailOnCutLayer {
    type Service = FailOnCut<S>;

    fn layer(&self, inner: S) -> FailOnCut<S> {
        FailOnCut {
            inner,
            layer: *self,
        }
    }
}

/// The service that [`FailOnCutLayer`] builds.
#[derive(Clone, Debug)]
pub struct FailOnCut<S> {
    inner: S,
    layer: FailOnCutLayer,
}

impl<S> FailOnCut<S> {
    /// Wraps a service that detects cuts.
    pub fn new(inner: S) -> Self {
        FailOnCutLayer::new().layer(inner)
    }

    inner_accessors!();
}

impl<S, T, B> Service<Request<T>> for FailOnCut<S>
where
    S: Service<Request<T>, Response = Response<B>, Error: Into<BoxError>>,
    B: Body<Error: Into<BoxError>>,
{
    type Response = Response<FailOnCutBody<B>>;
    type Error = BoxError;
    type Future = FailOnCutFuture<S::Future, B>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, mut request: Request<T>) -> Self::Future {
        self.layer.prepare(&mut request);
        FailOnCutFuture::new(self.inner.call(request))
    }
}

/// `None` also if the response is to be left alone: in a dry run, and where a cut is the API's own error already.
fn handle_of(head: &Response<()>) -> Option<&VerdictHandle> {
    head.extensions()
        .get::<VerdictHandle>()
        .filter(|handle| !handle.changes_nothing && !handle.answers_cuts)
}

fn proven_cut(handle: Option<&VerdictHandle>) -> Option<&Verdict> {
    handle?.get().filter(|verdict| verdict.is_cut())
}

pin_project! {
    /// The future of [`FailOnCut`].
    pub struct FailOnCutFuture<F, B> {
        #[pin]
        state: FailState<F, B>,
    }
}

pin_project! {
    #[project = FailStateRef]
    enum FailState<F, B> {
        Calling { #[pin] call: F },
        // A plain response waits for its verdict.
        Holding { head: Box<Response<()>>, body: BufferBody<B> },
        Done,
    }
}

impl<F, B> FailOnCutFuture<F, B> {
    pub(super) fn new(call: F) -> Self {
        Self {
            state: FailState::Calling { call },
        }
    }
}

impl<F, B, E> Future for FailOnCutFuture<F, B>
where
    F: Future<Output = Result<Response<B>, E>>,
    B: Body<Error: Into<BoxError>>,
    E: Into<BoxError>,
{
    type Output = Result<Response<FailOnCutBody<B>>, BoxError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = self.project().state;
        let outcome = loop {
            match state.as_mut().project() {
                FailStateRef::Calling { call } => {
                    let (parts, body) = match ready!(call.poll(cx)) {
                        Ok(response) => response.into_parts(),
                        Err(error) => break Err(error.into()),
                    };
                    let head = Response::from_parts(parts, ());
                    let body = Box::pin(body);
                    if let Some(handle) = handle_of(&head) {
                        handle.count_on();
                    }
                    let is_pending =
                        |handle: &VerdictHandle| !handle.is_stream && handle.get().is_none();
                    if !handle_of(&head).is_some_and(is_pending) {
                        break checked(head, RequestBody::unread(body));
                    }
                    state.set(FailState::Holding {
                        head: Box::new(head),
                        body: BufferBody::new(body, MAX_HELD_BYTES),
                    });
                }
                FailStateRef::Holding { head, body } => {
                    let body = match ready!(Pin::new(body).poll(cx)) {
                        Buffered::Failed(error) => break Err(error.into()),
                        read => read.into_body(),
                    };
                    break checked(std::mem::take(head), body);
                }
                FailStateRef::Done => panic!("`FailOnCutFuture` was polled after its end"),
            }
        };
        state.set(FailState::Done);
        Poll::Ready(outcome)
    }
}

/// The response, unless its verdict is `cut` already.
fn checked<B: Body>(
    head: Response<()>,
    inner: RequestBody<B>,
) -> Result<Response<FailOnCutBody<B>>, BoxError> {
    let handle = handle_of(&head).cloned();
    match proven_cut(handle.as_ref()) {
        Some(verdict) => Err(CutError(verdict.clone()).into()),
        None => Ok(head.map(|()| FailOnCutBody { inner, handle })),
    }
}

/// The response body of [`FailOnCut`].
pub struct FailOnCutBody<B: Body> {
    inner: RequestBody<B>,
    handle: Option<VerdictHandle>,
}

impl<B: Body<Error: Into<BoxError>>> Body for FailOnCutBody<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        let frame = ready!(Pin::new(&mut this.inner).poll_frame(cx));
        let Some(verdict) = proven_cut(this.handle.as_ref()) else {
            return Poll::Ready(frame.map(|frame| frame.map_err(Into::into)));
        };
        let error = CutError(verdict.clone());
        this.inner = RequestBody::default();
        this.handle = None;
        Poll::Ready(Some(Err(error.into())))
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

impl<B: Body> fmt::Debug for FailOnCutBody<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FailOnCutBody").finish_non_exhaustive()
    }
}

impl<F, B> fmt::Debug for FailOnCutFuture<F, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FailOnCutFuture").finish_non_exhaustive()
    }
}
