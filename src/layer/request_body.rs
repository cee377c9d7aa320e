//! A body that may be partly in memory. It puts what was read before what was not, so that nothing is lost.

use super::convert::into_bytes_frame;
use bytes::Bytes;
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use http_body_util::Full;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// The body that the layers pass inward: the original one unread, a buffered one with its trailers, what was
/// read and then the rest, or one that fails with the original's error before any data.
pub struct RequestBody<B: Body> {
    error: Option<Box<B::Error>>,
    chunks: [Bytes; 2],
    rest: Option<Pin<Box<B>>>,
    trailers: Option<HeaderMap>,
}

/// What a body is made of, for a client that treats these differently.
#[cfg(all(
    any(feature = "reqwest", feature = "reqwest-0_12"),
    not(target_arch = "wasm32")
))]
pub(super) enum Content<B: Body> {
    Unread(B),
    Whole(Bytes),
    Mixed(RequestBody<B>),
}

impl<B: Body> RequestBody<B> {
    pub(super) fn whole(body: Bytes, trailers: Option<HeaderMap>) -> Self {
        Self {
            error: None,
            chunks: [body, Bytes::new()],
            rest: None,
            trailers,
        }
    }

    pub(super) fn resumed(chunks: [Bytes; 2], rest: Pin<Box<B>>) -> Self {
        Self {
            error: None,
            chunks,
            rest: Some(rest),
            trailers: None,
        }
    }

    pub(super) fn unread(body: Pin<Box<B>>) -> Self {
        Self::resumed(Default::default(), body)
    }

    pub(super) fn failed(error: B::Error) -> Self {
        Self {
            error: Some(Box::new(error)),
            ..Self::default()
        }
    }

    /// A copy, if the body is wholly in memory. A retry policy inside the layer needs this.
    pub fn try_clone(&self) -> Option<Self> {
        let copy = || Self {
            chunks: self.chunks.clone(),
            trailers: self.trailers.clone(),
            ..Self::default()
        };
        (self.error.is_none() && self.rest.is_none()).then(copy)
    }

    /// The first bytes, if they have been read.
    pub(super) fn start(&self) -> &[u8] {
        &self.chunks[0]
    }

    fn buffered(&self) -> usize {
        self.chunks.iter().map(Bytes::len).sum()
    }

    #[cfg(all(
        any(feature = "reqwest", feature = "reqwest-0_12"),
        not(target_arch = "wasm32")
    ))]
    pub(super) fn into_content(self) -> Content<B>
    where
        B: Unpin,
    {
        match self {
            Self {
                error: None,
                trailers: None,
                rest: None,
                chunks: [body, _],
            } => Content::Whole(body),
            Self {
                rest: Some(body),
                ref chunks,
                ..
            } if chunks.iter().all(Bytes::is_empty) => Content::Unread(*Pin::into_inner(body)),
            mixed => Content::Mixed(mixed),
        }
    }
}

impl RequestBody<Full<Bytes>> {
    /// Such a body is always ready, and has one chunk at most.
    pub(super) fn into_bytes(mut self) -> Bytes {
        match Pin::new(&mut self).poll_frame(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
            _ => Bytes::new(),
        }
    }
}

impl<B: Body> Default for RequestBody<B> {
    fn default() -> Self {
        Bytes::new().into()
    }
}

impl<B: Body> From<Bytes> for RequestBody<B> {
    fn from(body: Bytes) -> Self {
        Self::whole(body, None)
    }
}

impl<B: Body> Body for RequestBody<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let this = self.get_mut();
        if let Some(error) = this.error.take() {
            return Poll::Ready(Some(Err(*error)));
        }
        if let Some(chunk) = this.chunks.iter_mut().find(|chunk| !chunk.is_empty()) {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(chunk)))));
        }
        match &mut this.rest {
            Some(rest) => rest.as_mut().poll_frame(cx).map_ok(into_bytes_frame),
            None => Poll::Ready(
                this.trailers
                    .take()
                    .map(|trailers| Ok(Frame::trailers(trailers))),
            ),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.error.is_none()
            && self.buffered() == 0
            && self.trailers.is_none()
            && self.rest.as_ref().is_none_or(|rest| rest.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        let rest = self
            .rest
            .as_ref()
            .map_or(SizeHint::with_exact(0), |rest| rest.size_hint());
        let mut hint = SizeHint::new();
        hint.set_lower(rest.lower().saturating_add(self.buffered() as u64));
        // An exact size would make HTTP/1 drop the trailers, or send a failed body as an empty one.
        if let (Some(upper), None, None) = (rest.upper(), &self.trailers, &self.error) {
            hint.set_upper(upper.saturating_add(self.buffered() as u64));
        }
        hint
    }
}

impl<B: Body> fmt::Debug for RequestBody<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RequestBody")
            .field("buffered", &self.buffered())
            .finish_non_exhaustive()
    }
}
