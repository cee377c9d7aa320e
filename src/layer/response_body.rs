//! The body that the client gets. Each chunk goes through the exchange's watch as the client reads it.

use super::publisher::VerdictPublisher;
use super::request_body::RequestBody;
use crate::base::doubt::Doubt;
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The response's body. It is watched, not held: every chunk goes on at once.
pub struct ResponseBody<B: Body> {
    inner: RequestBody<B>,
    /// `None` once the inner body has ended.
    publisher: Option<Box<VerdictPublisher>>,
}

impl<B: Body> ResponseBody<B> {
    pub(super) fn new(inner: RequestBody<B>, mut publisher: Option<Box<VerdictPublisher>>) -> Self {
        // Nobody polls an empty body.
        if let Some(mut publisher) = publisher.take_if(|_| inner.is_end_stream()) {
            publisher.finish();
        }
        Self { inner, publisher }
    }
}

impl<B: Body> Body for ResponseBody<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let this = self.get_mut();
        loop {
            let frame = ready!(Pin::new(&mut this.inner).poll_frame(cx));
            let Some(publisher) = &mut this.publisher else {
                return Poll::Ready(frame);
            };
            let frame = frame
                .transpose()
                .inspect_err(|_| publisher.give_up(Doubt::BrokenStream))?;
            // The reader need not poll again once the body says that it has ended.
            let (chunk, trailers, ends) = match frame.map(Frame::into_data) {
                Some(Ok(data)) => (publisher.feed(data), None, this.inner.is_end_stream()),
                end => (
                    Bytes::new(),
                    end.and_then(|end| end.err()?.into_trailers().ok()),
                    true,
                ),
            };
            if ends {
                this.inner = RequestBody::whole(publisher.finish(), trailers);
                this.publisher = None;
            }
            if !chunk.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(chunk))));
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        match &self.publisher {
            Some(publisher) if publisher.changes_response() => SizeHint::new(),
            _ => self.inner.size_hint(),
        }
    }
}

impl<B: Body> fmt::Debug for ResponseBody<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}
