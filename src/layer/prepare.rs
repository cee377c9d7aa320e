//! Reads a request's body, if the core wants it, and makes the request that goes on.

use super::buffer::{Buffered, Buffering};
use super::pipeline::{Exchange, Pipeline, pairs};
use super::{RequestBody, ResponseBody};
use crate::exchange::{Decision, Plan, REFUSAL};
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
    let options = parts.extensions.get().cloned().unwrap_or_default();
    let plan = Plan::new(
        pipeline.jobs.clone(),
        options,
        parts.method.as_str(),
        &parts.uri.to_string(),
        pairs(&parts.headers),
    );
    let (body, head) = (
        Box::pin(body),
        Head {
            parts,
            plan,
            pipeline: Arc::clone(pipeline),
        },
    );
    match head.plan.body_limit() {
        Ok(limit) if body.size_hint().lower() <= limit as u64 => ControlFlow::Continue(Reader {
            head: Some(head),
            buffering: Buffering::new(body, limit),
        }),
        _ => ControlFlow::Break(head.skip(Reason::TooLarge, RequestBody::unread(body))),
    }
}

pub(super) fn refusal<B: Body>(exchange: Exchange) -> Response<ResponseBody<B>> {
    let mut response = Response::new(ResponseBody::own(Bytes::from_static(REFUSAL.as_bytes())));
    *response.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    exchange.finish(response)
}

struct Head {
    parts: Parts,
    plan: Plan,
    pipeline: Arc<Pipeline>,
}

impl Head {
    fn skip<B: Body>(self, reason: Reason, body: RequestBody<B>) -> Prepared<B> {
        let decision = self.plan.skip(reason);
        self.follow(decision, body)
    }

    fn send<B: Body>(mut self, body: Bytes, trailers: Option<HeaderMap>) -> Prepared<B> {
        let mut decision = self.plan.process(&body);
        let body = decision.body.take().map_or(body, Bytes::from);
        // On HTTP/1 a stale length would cut the body short or stall it. Without one, the body's size counts.
        if let Some(length) = self.parts.headers.get(CONTENT_LENGTH)
            && length.to_str().ok().and_then(|length| length.parse().ok()) != Some(body.len())
        {
            self.parts.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        self.follow(decision, RequestBody::whole(body, trailers))
    }

    fn follow<B: Body>(self, decision: Decision, body: RequestBody<B>) -> Prepared<B> {
        (
            (!decision.refused).then(|| Request::from_parts(self.parts, body)),
            Exchange::begin(&self.pipeline, decision),
        )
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
        let Some(head) = self.head.take() else {
            return Poll::Pending;
        };
        Poll::Ready(match buffered {
            Buffered::Whole(body, trailers) => head.send(body, trailers),
            Buffered::TooLarge(body) => head.skip(Reason::TooLarge, body),
            Buffered::Failed(error) => head.skip(Reason::BodyError, RequestBody::failed(error)),
        })
    }
}
