//! Reads a body into memory, up to a limit, without losing any of it.

use super::convert::into_bytes_frame;
use super::request_body::RequestBody;
use bytes::Bytes;
use http::HeaderMap;
use http_body::Body;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The least room that is made for what is still to come.
const MIN_GROWTH: usize = 64 << 10;

pub(super) enum Buffered<B: Body> {
    Whole(Bytes, Option<HeaderMap>),
    /// What was read, and then the rest.
    Partial(RequestBody<B>),
    Failed(B::Error),
}

impl<B: Body> Buffered<B> {
    /// The body, to be read from its start.
    pub fn into_body(self) -> RequestBody<B> {
        match self {
            Self::Whole(bytes, trailers) => RequestBody::whole(bytes, trailers),
            Self::Partial(body) => body,
            Self::Failed(error) => RequestBody::failed(error),
        }
    }
}

pub(super) enum BufferBody<B> {
    Reading { body: Pin<Box<B>>, read: Gathered },
    Done,
}

/// What has come of a body.
#[derive(Default)]
pub(super) struct Gathered {
    limit: usize,
    stops_at_line_end: bool,
    /// A body of one chunk is not copied.
    only: Bytes,
    joined: Vec<u8>,
    trailers: Option<HeaderMap>,
}

/// Why reading stopped.
enum Stop<E> {
    Ended,
    /// Enough has been read. This chunk follows it.
    Full(Bytes),
    Failed(E),
}

impl<B: Body> BufferBody<B> {
    pub fn new(body: Pin<Box<B>>, limit: usize) -> Self {
        Self::Reading {
            body,
            read: Gathered {
                limit,
                ..Gathered::default()
            },
        }
    }

    pub fn first_line(body: Pin<Box<B>>, limit: usize) -> Self {
        Self::Reading {
            body,
            read: Gathered {
                limit,
                stops_at_line_end: true,
                ..Gathered::default()
            },
        }
    }
}

impl<B: Body> Future for BufferBody<B> {
    type Output = Buffered<B>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let Self::Reading { mut body, mut read } = std::mem::replace(this, Self::Done) else {
            panic!("a body's buffering was polled after its end");
        };
        let Poll::Ready(stop) = read.poll_fill(body.as_mut(), cx) else {
            *this = Self::Reading { body, read };
            return Poll::Pending;
        };
        Poll::Ready(match stop {
            Stop::Ended => Buffered::Whole(read.take(), read.trailers),
            Stop::Full(chunk) => {
                Buffered::Partial(RequestBody::resumed([read.take(), chunk], body))
            }
            Stop::Failed(error) => Buffered::Failed(error),
        })
    }
}

impl Gathered {
    fn poll_fill<B: Body>(
        &mut self,
        mut body: Pin<&mut B>,
        cx: &mut Context<'_>,
    ) -> Poll<Stop<B::Error>> {
        loop {
            let frame = match ready!(body.as_mut().poll_frame(cx)) {
                None => return Poll::Ready(Stop::Ended),
                Some(Err(error)) => return Poll::Ready(Stop::Failed(error)),
                Some(Ok(frame)) => into_bytes_frame(frame),
            };
            match frame.into_data() {
                Ok(chunk) => {
                    let Some(room) = self.limit.checked_sub(self.len() + chunk.len()) else {
                        return Poll::Ready(Stop::Full(chunk));
                    };
                    let announced = body.size_hint().upper().unwrap_or(u64::MAX);
                    let is_enough = self.stops_at_line_end && chunk.contains(&b'\n');
                    self.push(chunk, announced.min(room as u64) as usize);
                    if is_enough {
                        return Poll::Ready(Stop::Full(Bytes::new()));
                    }
                }
                Err(frame) => {
                    let trailers = frame.into_trailers().unwrap_or_default();
                    self.trailers.get_or_insert_default().extend(trailers);
                }
            }
        }
    }

    fn len(&self) -> usize {
        self.only.len() + self.joined.len()
    }

    /// At most `to_come` bytes follow this chunk.
    fn push(&mut self, chunk: Bytes, to_come: usize) {
        if self.len() == 0 {
            self.only = chunk;
            return;
        }
        let needed = self.len() + chunk.len();
        if needed > self.joined.capacity() {
            // Room follows what has come, not what a client announces.
            let growth = to_come.min(needed.max(MIN_GROWTH));
            self.joined
                .reserve_exact(needed + growth - self.joined.len());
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
