use crate::exchange::{Delivery, SpareCount};
use crate::layer::request_body::RequestBody;
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The response body of [`GrowWindow`](super::GrowWindow).
pub struct GrowWindowBody<B: Body> {
    /// What is to go on before the rest is read.
    next: Bytes,
    rest: RequestBody<B>,
    delivery: Option<(Box<Delivery>, SpareCount)>,
}

impl<B: Body> GrowWindowBody<B> {
    pub(super) fn plain(body: RequestBody<B>) -> Self {
        Self {
            next: Bytes::new(),
            rest: body,
            delivery: None,
        }
    }

    pub(super) fn delivered(
        mut delivery: Box<Delivery>,
        rest: RequestBody<B>,
        count: SpareCount,
    ) -> Self {
        Self {
            next: delivery.take_start().into(),
            rest,
            delivery: Some((delivery, count)),
        }
    }
}

impl<B: Body> Body for GrowWindowBody<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let this = self.get_mut();
        while this.next.is_empty() {
            let frame = ready!(Pin::new(&mut this.rest).poll_frame(cx));
            let Some((delivery, count)) = &mut this.delivery else {
                return Poll::Ready(frame);
            };
            let mut has_ended = false;
            match frame.transpose()?.map(Frame::into_data) {
                Some(Ok(chunk)) => {
                    this.next = match delivery.pass(&chunk) {
                        Cow::Owned(changed) => changed.into(),
                        Cow::Borrowed(_) => chunk,
                    }
                }
                end => {
                    let trailers = end.and_then(|end| end.err()?.into_trailers().ok());
                    this.rest = RequestBody::whole(Bytes::new(), trailers);
                    this.next = delivery.finish().into();
                    has_ended = true;
                }
            }
            if let Some(processed) = delivery.processed() {
                count.get_or_init(|| processed);
            }
            if delivery.has_ended() {
                this.rest = RequestBody::default();
            }
            if has_ended || delivery.has_ended() {
                this.delivery = None;
            }
        }
        Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut this.next)))))
    }

    fn is_end_stream(&self) -> bool {
        self.next.is_empty() && self.delivery.is_none() && self.rest.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let may_change = self
            .delivery
            .as_ref()
            .is_some_and(|(delivery, _)| delivery.changes_response());
        match self.rest.size_hint().exact() {
            Some(rest) if !may_change => SizeHint::with_exact(rest + self.next.len() as u64),
            _ => SizeHint::new(),
        }
    }
}

impl<B: Body> fmt::Debug for GrowWindowBody<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrowWindowBody").finish_non_exhaustive()
    }
}
