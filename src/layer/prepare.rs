//! Reads a request's body, if the exchange wants it, and makes the request that goes on.

use super::buffer::{Buffered, Buffering};
use super::pipeline::{Exchange, Pipeline};
use super::{RequestBody, ResponseBody};
use crate::reason::Reason;
use bytes::Bytes;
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
            ControlFlow::Continue(Reader { head: Some(head), buffering: Buffering::new(body, limit) })
        }
        unread => {
            ControlFlow::Break(head.skip(unread.err().unwrap_or(Reason::TooLarge), RequestBody::unread(body)))
        }
    }
}

pub(super) fn refusal<B: Body>(exchange: Exchange) -> Response<ResponseBody<B>> {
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
    head: Option<Head>,
    buffering: Buffering<B>,
}

impl<B: Body> Future for Reader<B> {
    type Output = Prepared<B>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let buffered = ready!(Pin::new(&mut self.buffering).poll(cx));
        let Some(head) = self.head.take() else { return Poll::Pending };
        Poll::Ready(match buffered {
            Buffered::Whole(body, trailers) => head.send(body, trailers),
            Buffered::TooLarge(body) => head.skip(Reason::TooLarge, body),
            Buffered::Failed(error) => head.skip(Reason::BodyError, RequestBody::failed(error)),
        })
    }
}
