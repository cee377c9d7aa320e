//! Reads a request's body, if the core wants it, and makes the request that goes on.

use super::buffer::{BufferBody, Buffered};
use super::convert::pairs;
use super::in_flight::InFlight;
use super::offload::Job;
use super::request_body::RequestBody;
use super::state::LayerState;
use crate::base::reason::Reason;
use crate::exchange::{Admission, Outgoing};
use crate::wire::OwnResponse;
use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Request, request::Parts};
use http_body::Body;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// What follows from a request's head.
pub(super) enum Admitted<B: Body> {
    /// The body is to be read first.
    Buffer(Box<Preparing<B>>),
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
        admission: Arc::new(admission),
        state: Arc::clone(state),
    };
    let body = Box::pin(body);
    match head.admission.body_limit() {
        Ok(limit) if body.size_hint().lower() <= limit as u64 => {
            Admitted::Buffer(Box::new(Preparing {
                head: Some(head),
                stage: PreparingStage::Reading(BufferBody::new(body, limit)),
            }))
        }
        _ => Admitted::Ready(Box::new(
            head.skip(Reason::TooLarge, RequestBody::unread(body)),
        )),
    }
}

/// Reads the body, and has the core process it.
pub(super) struct Preparing<B> {
    head: Option<RequestHead>,
    stage: PreparingStage<B>,
}

enum PreparingStage<B> {
    Reading(BufferBody<B>),
    Offloaded(Job, Bytes, Option<HeaderMap>),
}

impl<B: Body> Future for Preparing<B> {
    type Output = Prepared<B>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Prepared<B>> {
        let Self { head, stage } = self.get_mut();
        let mut take_head = || {
            head.take()
                .expect("a request's preparation was polled after its end")
        };
        let prepared = match stage {
            PreparingStage::Reading(body) => match ready!(Pin::new(body).poll(cx)) {
                Buffered::TooLarge(body) => take_head().skip(Reason::TooLarge, body),
                Buffered::Failed(error) => {
                    take_head().skip(Reason::BodyError, RequestBody::failed(error))
                }
                Buffered::Whole(body, trailers) => {
                    let taken = take_head();
                    let Some(job) = taken.offload(&body) else {
                        return Poll::Ready(taken.process(None, body, trailers));
                    };
                    (*head, *stage) = (Some(taken), PreparingStage::Offloaded(job, body, trailers));
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
            },
            PreparingStage::Offloaded(job, body, trailers) => {
                let outgoing = ready!(job.poll(cx.waker()));
                take_head().process(outgoing, std::mem::take(body), trailers.take())
            }
        };
        Poll::Ready(prepared)
    }
}

struct RequestHead {
    parts: Parts,
    admission: Arc<Admission>,
    state: Arc<LayerState>,
}

impl RequestHead {
    fn offload(&self, body: &Bytes) -> Option<Job> {
        let offload = self
            .state
            .offload
            .as_ref()
            .filter(|offload| body.len() >= offload.least_bytes)?;
        Some(Job::start(
            offload,
            Arc::clone(&self.admission),
            body.clone(),
        ))
    }

    fn skip<B: Body>(self, reason: Reason, body: RequestBody<B>) -> Prepared<B> {
        let outgoing = self.admission.skip(reason);
        self.follow(outgoing, body)
    }

    /// `done` is what another thread has made of the body.
    fn process<B: Body>(
        mut self,
        done: Option<Outgoing>,
        body: Bytes,
        trailers: Option<HeaderMap>,
    ) -> Prepared<B> {
        let mut outgoing = done.unwrap_or_else(|| self.admission.process(&body));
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
