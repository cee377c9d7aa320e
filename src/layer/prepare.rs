//! Reads a request's body, if the exchange wants it, and makes the request that goes on.

use super::pipeline::{Exchange, Pipeline};
use super::{RequestBody, ResponseBody};
use crate::reason::Reason;
use bytes::{Buf, Bytes};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, request::Parts};
use http_body::Body;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// The request to send, or `None` if it is refused.
pub(super) type Prepared<B> = (Option<Request<RequestBody<B>>>, Exchange);

pub(super) fn prepare<B: Body>(
    pipeline: &Arc<Pipeline>,
    request: Request<B>,
) -> ControlFlow<Prepared<B>, Reader<B>> {
    let (parts, body) = request.into_parts();
    let exchange = Exchange::begin(pipeline, &parts);
    let (body, head) = (Box::pin(body), Head { parts, exchange });
    match head.exchange.body_limit() {
        Ok(limit) if body.size_hint().lower() <= limit as u64 => {
            let state = Some((head, body));
            ControlFlow::Continue(Reader { state, limit, buffer: Buffer::default(), trailers: None })
        }
        unread => {
            ControlFlow::Break(head.skip(unread.err().unwrap_or(Reason::TooLarge), RequestBody::unread(body)))
        }
    }
}

pub(super) fn refusal<B>(exchange: Exchange) -> Response<ResponseBody<B>> {
    let message = r#"{"error":{"type":"request_too_large","message":"promptpress: the request body is over max_body_bytes"}}"#;
    let mut response = Response::new(ResponseBody::own(Bytes::from_static(message.as_bytes())));
    *response.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    exchange.finish(response)
}

struct Head {
    parts: Parts,
    exchange: Exchange,
}

impl Head {
    fn skip<B: Body>(mut self, reason: Reason, body: RequestBody<B>) -> Prepared<B> {
        let refused = self.exchange.skip(reason);
        ((!refused).then(|| Request::from_parts(self.parts, body)), self.exchange)
    }

    fn send<B: Body>(mut self, body: Bytes, trailers: Option<HeaderMap>) -> Prepared<B> {
        let body = self.exchange.process(body);
        // On HTTP/1 a stale length would cut the body short or stall it. Without one, the body's size counts.
        if let Some(length) = self.parts.headers.get(CONTENT_LENGTH)
            && length.to_str().ok().and_then(|length| length.parse().ok()) != Some(body.len())
        {
            self.parts.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        (Some(Request::from_parts(self.parts, RequestBody::whole(body, trailers))), self.exchange)
    }
}

pub(super) struct Reader<B> {
    state: Option<(Head, Pin<Box<B>>)>,
    limit: usize,
    buffer: Buffer,
    trailers: Option<HeaderMap>,
}

impl<B: Body> Future for Reader<B> {
    type Output = Prepared<B>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let stop = loop {
            let Some((_, body)) = &mut this.state else { return Poll::Pending };
            match ready!(body.as_mut().poll_frame(cx)).map(|frame| frame.map(|frame| frame.into_data())) {
                None => break Ok(None),
                Some(Err(error)) => break Err(error),
                Some(Ok(Err(frame))) => {
                    this.trailers.get_or_insert_default().extend(frame.into_trailers().unwrap_or_default())
                }
                Some(Ok(Ok(mut data))) => {
                    let chunk = data.copy_to_bytes(data.remaining());
                    if this.buffer.len() + chunk.len() > this.limit {
                        break Ok(Some(chunk));
                    }
                    let room = (this.limit - this.buffer.len() - chunk.len()) as u64;
                    this.buffer
                        .push(chunk, body.size_hint().upper().map_or(room, |left| left.min(room)) as usize);
                }
            }
        };
        let Some((head, rest)) = this.state.take() else { return Poll::Pending };
        let read = std::mem::take(&mut this.buffer).into_bytes();
        Poll::Ready(match stop {
            Ok(None) => head.send(read, this.trailers.take()),
            Ok(Some(chunk)) => head.skip(Reason::TooLarge, RequestBody::resumed([read, chunk], rest)),
            Err(error) => head.skip(Reason::BodyError, RequestBody::failed(error)),
        })
    }
}

/// Holds a body of one chunk without copying it.
#[derive(Default)]
struct Buffer {
    only: Bytes,
    joined: Vec<u8>,
}

impl Buffer {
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
            self.joined.reserve_exact(needed + to_come.min(needed.max(64 << 10)) - self.joined.len());
        }
        self.joined.extend_from_slice(&std::mem::take(&mut self.only));
        self.joined.extend_from_slice(&chunk);
    }

    fn into_bytes(mut self) -> Bytes {
        self.joined.shrink_to_fit();
        if self.joined.is_empty() { self.only } else { self.joined.into() }
    }
}
