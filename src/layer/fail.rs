//! Turns a proven cut into an error. It is a layer of its own because it can't keep the inner error type.

use super::buffer::{BufferBody, Buffered};
use super::handle::VerdictHandle;
use super::layers::inner_accessors;
use super::request_body::RequestBody;
use crate::observe::cut::CutError;
use bytes::Bytes;
use http::Response;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tower::{BoxError, Layer, Service};

/// A plain response that is longer than this is treated as a stream.
const MAX_HELD_BYTES: usize = 64 << 20;

/// Turns a `cut` verdict into a [`CutError`]. It goes outside a layer that detects cuts.
///
/// A plain response is held until its verdict, and the call fails. A stream goes on at once, and ends with the
/// error in place of the chunk that holds its last event: clients stop reading at that event, and would miss
/// an error behind it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct FailOnCutLayer;

impl FailOnCutLayer {
    /// Fails on `cut`, and on no other verdict.
    pub fn new() -> Self {
        Self
    }
}

impl<S> Layer<S> for FailOnCutLayer {
    type Service = FailOnCut<S>;

    fn layer(&self, inner: S) -> FailOnCut<S> {
        FailOnCut { inner }
    }
}

/// The service that [`FailOnCutLayer`] builds.
#[derive(Clone, Debug)]
pub struct FailOnCut<S> {
    inner: S,
}

impl<S> FailOnCut<S> {
    /// Wraps a service that detects cuts.
    pub fn new(inner: S) -> Self {
        Self { inner }
    }

    inner_accessors!();
}

impl<S, Request, B> Service<Request> for FailOnCut<S>
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>>,
    B: Body<Error: Into<BoxError>>,
{
    type Response = Response<FailOnCutBody<B>>;
    type Error = BoxError;
    type Future = FailOnCutFuture<S::Future, B>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        FailOnCutFuture::new(self.inner.call(request))
    }
}

fn cut_error(handle: Option<&VerdictHandle>) -> Result<(), BoxError> {
    match handle.and_then(VerdictHandle::get) {
        Some(verdict) if verdict.is_cut() => Err(CutError(verdict.clone()).into()),
        _ => Ok(()),
    }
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
                    let (head, body) = (Response::from_parts(parts, ()), Box::pin(body));
                    let is_pending =
                        |handle: &VerdictHandle| !handle.is_stream && handle.get().is_none();
                    if !head.extensions().get().is_some_and(is_pending) {
                        break checked(head, RequestBody::unread(body));
                    }
                    state.set(FailState::Holding {
                        head: Box::new(head),
                        body: BufferBody::new(body, MAX_HELD_BYTES),
                    });
                }
                FailStateRef::Holding { head, body } => {
                    let body = match ready!(Pin::new(body).poll(cx)) {
                        Buffered::Whole(bytes, trailers) => RequestBody::whole(bytes, trailers),
                        Buffered::TooLarge(body) => body,
                        Buffered::Failed(error) => break Err(error.into()),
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
    let handle = head.extensions().get().cloned();
    cut_error(handle.as_ref())?;
    Ok(head.map(|()| FailOnCutBody {
        inner,
        handle,
        failed: false,
    }))
}

/// The response body of [`FailOnCut`].
pub struct FailOnCutBody<B: Body> {
    inner: RequestBody<B>,
    handle: Option<VerdictHandle>,
    failed: bool,
}

impl<B: Body<Error: Into<BoxError>>> Body for FailOnCutBody<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        if this.failed {
            return Poll::Ready(None);
        }
        let frame = ready!(Pin::new(&mut this.inner).poll_frame(cx));
        cut_error(this.handle.as_ref()).inspect_err(|_| this.failed = true)?;
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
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
