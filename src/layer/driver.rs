//! Carries out the core's steps for one request. tower's future and reqwest's middleware only make its calls.

use super::buffer::{BufferBody, Buffered};
use super::convert::{own_response, pairs};
use super::offload::Job;
use super::outgoing::{self, OwnRefusal};
use super::publisher::VerdictPublisher;
use super::request_body::RequestBody;
use super::response_body::ResponseBody;
use super::state::LayerState;
use super::telemetry;
use crate::base::doubt::Doubt;
use crate::base::reason::Reason;
use crate::exchange::{Admission, Exchange, ExchangeStep, Hold, RequestOptions};
use crate::response::ResponseHead;
use crate::rewrite::{Report, Resend};
use bytes::Bytes;
use http::{HeaderMap, Request, Response, request, response};
use http_body::Body;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// A longer response is not waited for.
pub(super) const MOST_HELD_BYTES: usize = 64 << 20;

/// A response extension that tells outer layers that the rules changed the request.
#[derive(Clone)]
struct WasRewritten;

pub(super) enum DriverStep<B: Body, R: Body> {
    /// Send this, and give the response to [`Driver::take_response`].
    Call(Request<RequestBody<B>>),
    Done(Response<ResponseBody<R>>),
}

enum DriverStage<B, R> {
    Reading(BufferBody<B>),
    Offloaded(Job),
    Stepping,
    Holding(response::Parts, BufferBody<R>),
}

pub(super) struct Driver<B: Body, R: Body> {
    layer: Arc<LayerState>,
    admission: Arc<Admission>,
    stage: DriverStage<B, R>,
    exchange: Exchange,
    /// The client's request, until the last attempt has left.
    head: request::Parts,
    body: Bytes,
    trailers: Option<HeaderMap>,
    /// A body that goes on without having been read whole.
    unread: Option<RequestBody<B>>,
    latest: Response<RequestBody<R>>,
    /// The latest call is one of ours, whose failure is no error.
    pub is_asking: bool,
    /// The `resent` of the latest report that the hook has had.
    told: Option<Option<Resend>>,
}

impl<B: Body, R: Body> Driver<B, R> {
    pub fn new(layer: &Arc<LayerState>, request: Request<B>) -> Self {
        let (head, body) = request.into_parts();
        let options = head.extensions.get().cloned().unwrap_or_default();
        let admission = Arc::new(layer.engine.admit(
            options,
            head.method.as_str(),
            &head.uri.to_string(),
            pairs(&head.headers),
        ));
        let mut driver = Self {
            layer: Arc::clone(layer),
            exchange: Exchange::new(&admission),
            admission,
            stage: DriverStage::Stepping,
            head,
            body: Bytes::new(),
            trailers: None,
            unread: None,
            latest: Response::default(),
            is_asking: false,
            told: None,
        };
        match driver.admission.body_limit() {
            Ok(limit) if body.size_hint().lower() <= limit as u64 => {
                driver.stage = DriverStage::Reading(BufferBody::new(Box::pin(body), limit))
            }
            _ => driver.skip(Reason::TooLarge, RequestBody::unread(Box::pin(body))),
        }
        driver
    }

    /// Whether the request's body is to be read before the first call.
    pub fn reads_body(&self) -> bool {
        matches!(self.stage, DriverStage::Reading(_))
    }

    fn skip(&mut self, reason: Reason, body: RequestBody<B>) {
        self.unread = Some(body);
        self.begin(Exchange::skip(&self.admission, reason));
    }

    fn begin(&mut self, exchange: Exchange) {
        // The layers further in must change nothing either.
        if self.admission.changes_nothing() {
            let options: &mut RequestOptions = self.head.extensions.get_or_insert_default();
            options.dry_run = true;
        }
        (self.exchange, self.stage) = (exchange, DriverStage::Stepping);
    }

    pub fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<DriverStep<B, R>> {
        loop {
            match &mut self.stage {
                DriverStage::Reading(body) => match ready!(Pin::new(body).poll(cx)) {
                    Buffered::Partial(body) => self.skip(Reason::TooLarge, body),
                    Buffered::Failed(error) => {
                        self.skip(Reason::BodyError, RequestBody::failed(error))
                    }
                    Buffered::Whole(body, trailers) => {
                        (self.body, self.trailers) = (body, trailers);
                        match &self.layer.offload {
                            Some(offload) if self.body.len() >= offload.least_bytes => {
                                self.stage = DriverStage::Offloaded(Job::start(
                                    offload,
                                    Arc::clone(&self.admission),
                                    self.body.clone(),
                                ));
                            }
                            _ => self.begin(Exchange::read(&self.admission, &self.body)),
                        }
                    }
                },
                DriverStage::Offloaded(job) => {
                    let done = ready!(job.poll(cx.waker()));
                    self.begin(done.unwrap_or_else(|| Exchange::read(&self.admission, &self.body)));
                }
                DriverStage::Holding(_, body) => {
                    let body = ready!(Pin::new(body).poll(cx)).into_body();
                    if let DriverStage::Holding(head, _) =
                        std::mem::replace(&mut self.stage, DriverStage::Stepping)
                    {
                        self.answer(head, body);
                    }
                }
                DriverStage::Stepping => {
                    let step = ready!(self.exchange.poll_step(&self.body, cx.waker()));
                    if let Some(step) = self.follow(step) {
                        return Poll::Ready(step);
                    }
                }
            }
        }
    }

    /// `None` for a side call that can't be made.
    fn follow(&mut self, step: ExchangeStep) -> Option<DriverStep<B, R>> {
        self.is_asking = matches!(step, ExchangeStep::Ask(_));
        if !self.is_asking {
            self.tell_hook();
        }
        let latest = std::mem::take(&mut self.latest);
        Some(match step {
            ExchangeStep::Ask(call) => DriverStep::Call(outgoing::side_call(&self.head, call)?),
            ExchangeStep::Send(attempt) => {
                let head = if attempt.is_last {
                    self.body = Bytes::new();
                    std::mem::replace(&mut self.head, Request::new(()).into_parts().0)
                } else {
                    self.head.clone()
                };
                DriverStep::Call(match self.unread.take() {
                    Some(body) => Request::from_parts(head, body),
                    None => outgoing::attempt(head, attempt, self.trailers.clone()),
                })
            }
            ExchangeStep::Deliver => DriverStep::Done(self.finish(latest)),
            ExchangeStep::Refuse(refusal) => {
                let mut response = own_response(latest.into_parts().0, refusal);
                let body = OwnRefusal(response.body().clone());
                response.extensions_mut().insert(body);
                DriverStep::Done(self.finish(response.map(RequestBody::from)))
            }
        })
    }

    pub fn take_response(&mut self, response: Response<R>) {
        let (head, body) = response.into_parts();
        let body = Box::pin(body);
        self.stage = match self.exchange.hold(&core_head(&head)) {
            Hold::Nothing => return self.answer(head, RequestBody::unread(body)),
            Hold::FirstLine => {
                DriverStage::Holding(head, BufferBody::first_line(body, MOST_HELD_BYTES))
            }
            Hold::Whole => DriverStage::Holding(head, BufferBody::new(body, MOST_HELD_BYTES)),
        };
    }

    fn answer(&mut self, head: response::Parts, body: RequestBody<R>) {
        self.exchange.answer(&core_head(&head), body.start());
        self.latest = Response::from_parts(head, body);
    }

    fn tell_hook(&mut self) {
        if let Some((hook, report)) = self
            .layer
            .on_report
            .as_ref()
            .and_then(|hook| Some((hook, self.exchange.report()?)))
            && self.told.replace(report.resent) != Some(report.resent)
        {
            hook(&report);
        }
    }

    fn publisher(&mut self) -> Option<Box<VerdictPublisher>> {
        Some(VerdictPublisher::new(
            self.exchange.watch.take()?,
            &self.layer,
            self.admission.changes_nothing(),
        ))
    }

    fn finish(&mut self, response: Response<RequestBody<R>>) -> Response<ResponseBody<R>> {
        let (mut head, body) = response.into_parts();
        let mut publisher = self.publisher();
        if let Some(publisher) = &mut publisher {
            if head.extensions.get::<WasRewritten>().is_some() {
                publisher.give_up(Doubt::RewrittenInside);
            }
            publisher.respond(&mut head);
        }
        if let Some(mut report) = self.exchange.report() {
            head.extensions
                .remove::<Report>()
                .into_iter()
                .for_each(|inner| report.then(inner));
            head.extensions
                .remove()
                .into_iter()
                .for_each(|sizes| report.add_amendment(sizes));
            head.extensions.insert(report);
        } else if let Some(sizes) = self.exchange.amended {
            head.extensions.insert(sizes);
        }
        if self.exchange.is_rewritten {
            head.extensions.insert(WasRewritten);
        }
        Response::from_parts(head, ResponseBody::new(body, publisher))
    }
}

impl<B: Body, R: Body> Drop for Driver<B, R> {
    /// Only now is it known which body was the last to go. A request without a response has its verdict too.
    fn drop(&mut self) {
        self.exchange.report().iter().for_each(telemetry::report);
        drop(self.publisher());
    }
}

fn core_head(head: &response::Parts) -> ResponseHead {
    ResponseHead::new(head.status.as_u16(), pairs(&head.headers))
}
