//! Turns a proven cut into an error. It is a layer of its own because it can't keep the inner error type.

use super::buffer::{BufferBody, Buffered};
use super::convert::{own_response, pairs};
use super::driver::MOST_HELD_BYTES;
use super::handle::VerdictHandle;
use super::layers::inner_accessors;
use super::request_body::RequestBody;
use crate::observe::cut::{CutError, Verdict};
use crate::response::{ResponseEditor, ResponseHead};
use crate::wire::ErrorApi;
use bytes::Bytes;
use http::Response;
use http::header::CONTENT_LENGTH;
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
    pub(super) answers: bool,
}

impl FailOnCutLayer {
    /// Fails on `cut`, and on no other verdict.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers as a server does that refuses a long prompt, so that an agent compacts its history. A
    /// plain response becomes the API's own error. A stream ends with the API's error event, and closes
    /// cleanly; if it is compressed, it still ends with a [`CutError`].
    #[must_use]
    pub fn with_api_errors(self) -> Self {
        Self { answers: true }
    }
}

impl<S> Layer<S> for FailOnCutLayer {
    type Service = FailOnCut<S>;

    fn layer(&self, inner: S) -> FailOnCut<S> {
        FailOnCut {
            inner,
            answers: self.answers,
        }
    }
}

/// The service that [`FailOnCutLayer`] builds.
#[derive(Clone, Debug)]
pub struct FailOnCut<S> {
    inner: S,
    answers: bool,
}

impl<S> FailOnCut<S> {
    /// Wraps a service that detects cuts.
    pub fn new(inner: S) -> Self {
        FailOnCutLayer::new().layer(inner)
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
        FailOnCutFuture::new(self.inner.call(request), self.answers)
    }
}

/// `None` in a dry run too, which changes no response.
fn handle_of(head: &Response<()>) -> Option<&VerdictHandle> {
    head.extensions()
        .get::<VerdictHandle>()
        .filter(|handle| !handle.changes_nothing)
}

fn proven_cut(handle: Option<&VerdictHandle>) -> Option<&Verdict> {
    handle?.get().filter(|verdict| verdict.is_cut())
}

pin_project! {
    /// The future of [`FailOnCut`].
    pub struct FailOnCutFuture<F, B> {
        #[pin]
        state: FailState<F, B>,
        answers: bool,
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
    pub(super) fn new(call: F, answers: bool) -> Self {
        Self {
            state: FailState::Calling { call },
            answers,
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
        let this = self.project();
        let (mut state, answers) = (this.state, *this.answers);
        let outcome = loop {
            match state.as_mut().project() {
                FailStateRef::Calling { call } => {
                    let (parts, body) = match ready!(call.poll(cx)) {
                        Ok(response) => response.into_parts(),
                        Err(error) => break Err(error.into()),
                    };
                    let (head, body) = (Response::from_parts(parts, ()), Box::pin(body));
                    if let Some(handle) = handle_of(&head) {
                        handle.count_on();
                    }
                    let is_pending =
                        |handle: &VerdictHandle| !handle.is_stream && handle.get().is_none();
                    if !handle_of(&head).is_some_and(is_pending) {
                        break checked(head, RequestBody::unread(body), answers);
                    }
                    state.set(FailState::Holding {
                        head: Box::new(head),
                        body: BufferBody::new(body, MOST_HELD_BYTES),
                    });
                }
                FailStateRef::Holding { head, body } => {
                    let body = match ready!(Pin::new(body).poll(cx)) {
                        Buffered::Failed(error) => break Err(error.into()),
                        read => read.into_body(),
                    };
                    break checked(std::mem::take(head), body, answers);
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
    mut head: Response<()>,
    inner: RequestBody<B>,
    answers: bool,
) -> Result<Response<FailOnCutBody<B>>, BoxError> {
    let handle = handle_of(&head).cloned();
    let errors = handle
        .as_ref()
        .and_then(|handle| handle.errors)
        .filter(|_| answers);
    if let Some(verdict) = proven_cut(handle.as_ref()) {
        let errors = errors.ok_or_else(|| CutError(verdict.clone()))?;
        let refusal = errors.response(verdict.as_error(), &verdict.to_string());
        return Ok(own_response(head.into_parts().0, refusal).map(FailOnCutBody::own));
    }
    let is_open_stream = handle
        .as_ref()
        .is_some_and(|handle| handle.is_stream && handle.get().is_none());
    let is_plain = ResponseHead::new(head.status().as_u16(), pairs(head.headers()))
        .encoding
        .is_empty();
    let ending = errors.filter(|_| is_open_stream && is_plain).map(|errors| {
        let mut events = ResponseEditor::default();
        events.keeps_events_whole = true;
        (events, errors)
    });
    if ending.is_some() {
        head.headers_mut().remove(CONTENT_LENGTH);
    }
    Ok(head.map(|()| FailOnCutBody {
        inner,
        handle,
        ending,
    }))
}

/// The response body of [`FailOnCut`].
pub struct FailOnCutBody<B: Body> {
    inner: RequestBody<B>,
    handle: Option<VerdictHandle>,
    /// What it takes to end a stream with an error event.
    ending: Option<(ResponseEditor, &'static ErrorApi)>,
}

impl<B: Body> FailOnCutBody<B> {
    fn own(bytes: Bytes) -> Self {
        Self {
            inner: bytes.into(),
            handle: None,
            ending: None,
        }
    }
}

impl<B: Body<Error: Into<BoxError>>> Body for FailOnCutBody<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        loop {
            let frame = ready!(Pin::new(&mut this.inner).poll_frame(cx));
            if let Some(verdict) = proven_cut(this.handle.as_ref()) {
                let last = match &mut this.ending {
                    Some((events, errors)) => {
                        let event = errors.last_event(verdict.as_error(), &verdict.to_string());
                        let chunk = frame
                            .as_ref()
                            .and_then(|frame| frame.as_ref().ok()?.data_ref());
                        Ok(Frame::data(
                            events
                                .end_with(chunk.map_or(&[], |chunk| chunk), event)
                                .into(),
                        ))
                    }
                    None => Err(CutError(verdict.clone()).into()),
                };
                *this = Self::own(Bytes::new());
                return Poll::Ready(Some(last));
            }
            let frame = frame.transpose().map_err(Into::into)?;
            let Some((events, _)) = &mut this.ending else {
                return Poll::Ready(frame.map(Ok));
            };
            match frame.map(Frame::into_data) {
                Some(Ok(chunk)) => {
                    let whole = events.pass(&chunk);
                    if !whole.is_empty() {
                        return Poll::Ready(Some(Ok(Frame::data(whole.into()))));
                    }
                }
                end => {
                    let trailers = end.and_then(|end| end.err()?.into_trailers().ok());
                    this.inner = RequestBody::whole(events.flush().into(), trailers);
                    this.ending = None;
                }
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.ending.is_none() && self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        if self.ending.is_some() {
            SizeHint::new()
        } else {
            self.inner.size_hint()
        }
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
