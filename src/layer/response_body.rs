use super::convert::into_bytes_frame;
use super::publisher::VerdictPublisher;
use crate::base::doubt::Doubt;
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

pin_project! {
    /// The response's body. It is watched, not held: every chunk goes on at once and unchanged.
    pub struct ResponseBody<B> {
        #[pin]
        inner: Option<B>,
        // What follows the inner body's data: a refusal's message, or the last bytes that a watch held.
        last: Bytes,
        trailers: Option<Frame<Bytes>>,
        publisher: Option<Box<VerdictPublisher>>,
    }
}

impl<B: Body> ResponseBody<B> {
    pub(super) fn new(inner: B) -> Self {
        Self {
            inner: Some(inner),
            last: Bytes::new(),
            trailers: None,
            publisher: None,
        }
    }

    pub(super) fn own(message: Bytes) -> Self {
        Self {
            inner: None,
            last: message,
            trailers: None,
            publisher: None,
        }
    }

    pub(super) fn watched(self, mut publisher: Box<VerdictPublisher>) -> Self {
        // Nobody polls an empty body.
        if self.is_end_stream() {
            publisher.finish();
        }
        Self {
            publisher: Some(publisher),
            ..self
        }
    }
}

impl<B: Body> Body for ResponseBody<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let mut this = self.project();
        while let Some(mut inner) = this.inner.as_mut().as_pin_mut() {
            let frame = ready!(inner.as_mut().poll_frame(cx).map_ok(into_bytes_frame));
            let Some(publisher) = this.publisher else {
                return Poll::Ready(frame);
            };
            let frame = frame
                .transpose()
                .inspect_err(|_| publisher.give_up(Doubt::BrokenStream))?;
            // The reader need not poll again once the body says that it has ended.
            let ends = !frame.as_ref().is_some_and(Frame::is_data) || inner.is_end_stream();
            let mut chunk = Bytes::new();
            match frame.map(Frame::into_data) {
                Some(Ok(data)) => chunk = publisher.feed(data),
                end => *this.trailers = end.and_then(Result::err),
            }
            if ends {
                *this.last = publisher.finish();
                this.inner.set(None);
            }
            if !chunk.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(chunk))));
            }
        }
        let last = (!this.last.is_empty()).then(|| Frame::data(std::mem::take(this.last)));
        Poll::Ready(last.or_else(|| this.trailers.take()).map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.inner.as_ref().map_or(
            self.last.is_empty() && self.trailers.is_none(),
            Body::is_end_stream,
        )
    }

    fn size_hint(&self) -> SizeHint {
        let may_change = self
            .publisher
            .as_ref()
            .is_some_and(|publisher| publisher.changes_response());
        match &self.inner {
            None => SizeHint::with_exact(self.last.len() as u64),
            Some(_) if may_change => SizeHint::new(),
            Some(inner) => inner.size_hint(),
        }
    }
}

impl<B> fmt::Debug for ResponseBody<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}
