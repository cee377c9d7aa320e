//! Reads a request's body, if the core wants it, and makes the request that goes on.

use super::buffer::{BufferBody, Buffered};
use super::convert::pairs;
use super::in_flight::InFlight;
use super::request_body::RequestBody;
use super::state::LayerState;
use crate::exchange::{Admission, Outgoing};
use crate::reason::Reason;
use crate::wire::OwnResponse;
use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Request, request::Parts};
use http_body::Body;
use std::sync::Arc;

/// What follows from a request's head.
pub(super) enum Admitted<B: Body> {
    /// The body is to be read first.
    Buffer(Box<RequestHead>, BufferBody<B>),
    Ready(Box<Prepared<B>>),
}

pub(super) enum Prepared<B: Body> {
    Send(Box<Request<RequestBody<B>>>, InFlight),
    Refuse(OwnResponse, InFlight),
}

pub(super) fn admit<B: Body>(state: &Arc<LayerState>, request: Request<B>) -> Admitted<B> {
    let (parts, body) = request.into_parts();
    let options = parts.extensions.get().cloned().unwrap_or_default();
    let url = parts.uri.to_string();
    let admission = state
        .engine
        .admit(options, parts.method.as_str(), &url, pairs(&parts.headers));
    let head = RequestHead {
        parts,
        admission,
        state: Arc::clone(state),
    };
    let body = Box::pin(body);
    match head.admission.body_limit() {
        Ok(limit) if body.size_hint().lower() <= limit as u64 => {
            Admitted::Buffer(Box::new(head), BufferBody::new(body, limit))
        }
        _ => Admitted::Ready(Box::new(
            head.skip(Reason::TooLarge, RequestBody::unread(body)),
        )),
    }
}

pub(super) struct RequestHead {
    parts: Parts,
    admission: Admission,
    state: Arc<LayerState>,
}

impl RequestHead {
    pub fn with_body<B: Body>(self, buffered: Buffered<B>) -> Prepared<B> {
        match buffered {
            Buffered::Whole(body, trailers) => self.process(body, trailers),
            Buffered::TooLarge(body) => self.skip(Reason::TooLarge, body),
            Buffered::Failed(error) => self.skip(Reason::BodyError, RequestBody::failed(error)),
        }
    }

    fn skip<B: Body>(self, reason: Reason, body: RequestBody<B>) -> Prepared<B> {
        let outgoing = self.admission.skip(reason);
        self.follow(outgoing, body)
    }

    fn process<B: Body>(mut self, body: Bytes, trailers: Option<HeaderMap>) -> Prepared<B> {
        let mut outgoing = self.admission.process(&body);
        let body = outgoing.body.take().map_or(body, Bytes::from);
        // On HTTP/1 a stale length would cut the body short or stall it. Without one, the body's
        // size counts.
        if let Some(length) = self.parts.headers.get(CONTENT_LENGTH)
            && length.to_str().ok().and_then(|length| length.parse().ok()) != Some(body.len())
        {
            self.parts.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        self.follow(outgoing, RequestBody::whole(body, trailers))
    }

    fn follow<B: Body>(self, mut outgoing: Outgoing, body: RequestBody<B>) -> Prepared<B> {
        let refusal = outgoing.refusal.take();
        let in_flight = InFlight::begin(&self.state, outgoing);
        match refusal {
            Some(refusal) => Prepared::Refuse(refusal, in_flight),
            None => Prepared::Send(Box::new(Request::from_parts(self.parts, body)), in_flight),
        }
    }
}
