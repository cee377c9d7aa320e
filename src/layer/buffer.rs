//! Reads a body into memory, up to a limit, without losing any of it.

use super::RequestBody;
use bytes::{Buf, Bytes};
use http::HeaderMap;
use http_body::{Body, Frame};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

pub(super) enum Buffered<B: Body> {
    Whole(Bytes, Option<HeaderMap>),
    /// What was read, and then the rest.
    TooLarge(RequestBody<B>),
    Failed(B::Error),
}

pub(super) struct Buffering<B> {
    body: Option<Pin<Box<B>>>,
    limit: usize,
    /// A body of one chunk is not copied.
    only: Bytes,
    joined: Vec<u8>,
    trailers: Option<HeaderMap>,
}

impl<B: Body> Buffering<B> {
    pub fn new(body: Pin<Box<B>>, limit: usize) -> Self {
        Self {
            body: Some(body),
            limit,
            only: Bytes::new(),
            joined: Vec::new(),
            trailers: None,
        }
    }

    /// At most `to_come` bytes follow this chunk.
    fn push(&mut self, chunk: Bytes, to_come: usize) {
        let needed = self.only.len() + self.joined.len() + chunk.len();
        if needed == chunk.len() {
            self.only = chunk;
            return;
        }
        if needed > self.joined.capacity() {
            // Room follows what has come, not what a client announces.
            self.joined
                .reserve_exact(needed + to_come.min(needed.max(64 << 10)) - self.joined.len());
        }
        self.joined
            .extend_from_slice(&std::mem::take(&mut self.only));
        self.joined.extend_from_slice(&chunk);
    }

    fn take(&mut self) -> Bytes {
        self.joined.shrink_to_fit();
        if self.joined.is_empty() {
            std::mem::take(&mut self.only)
        } else {
            std::mem::take(&mut self.joined).into()
        }
    }
}

impl<B: Body> Future for Buffering<B> {
    type Output = Buffered<B>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        while let Some(body) = &mut this.body {
            let frame = match ready!(body.as_mut().poll_frame(cx)) {
                None => return Poll::Ready(Buffered::Whole(this.take(), this.trailers.take())),
                Some(Err(error)) => return Poll::Ready(Buffered::Failed(error)),
                Some(Ok(frame)) => into_bytes_frame(frame),
            };
            let left = body
                .size_hint()
                .upper()
                .and_then(|left| left.try_into().ok())
                .unwrap_or(usize::MAX);
            match frame.into_data() {
                Err(frame) => this
                    .trailers
                    .get_or_insert_default()
                    .extend(frame.into_trailers().unwrap_or_default()),
                Ok(chunk) => {
                    match this
                        .limit
                        .checked_sub(this.only.len() + this.joined.len() + chunk.len())
                    {
                        Some(room) => this.push(chunk, left.min(room)),
                        None => {
                            let read = [this.take(), chunk];
                            return Poll::Ready(Buffered::TooLarge(RequestBody::resumed(
                                read,
                                this.body.take(),
                            )));
                        }
                    }
                }
            }
        }
        Poll::Pending
    }
}

/// Costs no copy when the data is `Bytes` already.
pub(super) fn into_bytes_frame(frame: Frame<impl Buf>) -> Frame<Bytes> {
    frame.map_data(|mut data| data.copy_to_bytes(data.remaining()))
}
