//! Carries out the exchange's steps with the types of `http`.
//!
//! It reads the request's body, turns each step into a request, and holds as much of each response as the exchange
//! wants. tower's future, `send` and reqwest's middleware only make the calls.

use super::buffer::{BufferBody, Buffered};
use super::convert::{own_response, pairs};
use super::outgoing::{self, OwnBody};
use super::publisher::VerdictPublisher;
use super::request_body::RequestBody;
use super::response_body::ResponseBody;
use super::state::LayerState;
use super::telemetry;
use crate::base::doubt::Doubt;
use crate::base::reason::Reason;
use crate::exchange::{self, Exchange, Hold, RequestOptions};
use crate::response::ResponseHead;
use crate::rewrite::Report;
use crate::wire::OwnResponse;
use http::{HeaderMap, Request, Response, request, response};
use http_body::Body;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// A longer response is not waited for.
pub(super) const MAX_HELD_BYTES: usize = 64 << 20;

/// A response extension that tells outer layers that the rules changed the request.
#[derive(Clone)]
struct WasRewritten;

/// A response extension: we have written this response, so it did not come from the URL of the latest call.
#[derive(Clone)]
pub(super) struct IsOwn;

pub(super) enum Step<B: Body, R: Body> {
    /// Send this, and give the outcome to [`Driver::take_outcome`].
    Call(Request<RequestBody<B>>),
    Done(Response<ResponseBody<R>>),
}

enum State<B, R> {
    ReadingRequest(BufferBody<B>),
    Stepping,
    HoldingResponse(response::Parts, BufferBody<R>),
}

pub(super) struct Driver<B: Body, R: Body> {
    layer: Arc<LayerState>,
    state: State<B, R>,
    exchange: Exchange,
    /// The client's request, until the last attempt has left.
    head: request::Parts,
    trailers: Option<HeaderMap>,
    /// A body that goes on without having been read whole.
    unread: Option<RequestBody<B>>,
    latest: Response<RequestBody<R>>,
    /// The latest call is one of ours.
    is_side_call: bool,
}

impl<B: Body, R: Body> Driver<B, R> {
    pub fn new(layer: &Arc<LayerState>, request: Request<B>) -> Self {
        let (mut head, body) = request.into_parts();
        let options = head.extensions.get().cloned().unwrap_or_default();
        let admission = Arc::new(layer.engine.admit(
            options,
            head.method.as_str(),
            &head.uri.to_string(),
            pairs(&head.headers),
        ));
        // The layers further in must change nothing either.
        if admission.changes_nothing() {
            let options: &mut RequestOptions = head.extensions.get_or_insert_default();
            options.dry_run = true;
        }
        let mut driver = Self {
            layer: Arc::clone(layer),
            state: State::Stepping,
            exchange: Exchange::new(&admission),
            head,
            trailers: None,
            unread: None,
            latest: Response::default(),
            is_side_call: false,
        };
        match admission.body_limit() {
            Ok(limit) if body.size_hint().lower() <= limit as u64 => {
                driver.state = State::ReadingRequest(BufferBody::new(Box::pin(body), limit))
            }
            _ => driver.skip(Reason::TooLarge, RequestBody::unread(Box::pin(body))),
        }
        driver
    }

    /// Whether the request's body is to be read before the first call.
    pub fn reads_body(&self) -> bool {
        matches!(self.state, State::ReadingRequest(_))
    }

    fn skip(&mut self, reason: Reason, body: RequestBody<B>) {
        self.unread = Some(body);
        self.exchange.skip(reason);
    }

    pub async fn step(&mut self) -> Step<B, R> {
        poll_fn(|cx| self.poll_step(cx)).await
    }

    pub fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Step<B, R>> {
        loop {
            match &mut self.state {
                State::ReadingRequest(body) => {
                    match ready!(Pin::new(body).poll(cx)) {
                        Buffered::Partial(body) => self.skip(Reason::TooLarge, body),
                        Buffered::Failed(error) => {
                            self.skip(Reason::BodyError, RequestBody::failed(error))
                        }
                        Buffered::Whole(body, trailers) => {
                            self.trailers = trailers;
                            self.exchange.start(body);
                        }
                    }
                    self.state = State::Stepping;
                }
                State::HoldingResponse(_, body) => {
                    let body = ready!(Pin::new(body).poll(cx)).into_body();
                    if let State::HoldingResponse(head, _) =
                        std::mem::replace(&mut self.state, State::Stepping)
                    {
                        self.answer(head, body);
                    }
                }
                State::Stepping => {
                    let step = ready!(self.exchange.poll_step(cx.waker()));
                    if let Some(step) = self.follow(step) {
                        return Poll::Ready(step);
                    }
                }
            }
        }
    }

    /// `None` for a side call that can't be made.
    fn follow(&mut self, step: exchange::Step) -> Option<Step<B, R>> {
        self.is_side_call = matches!(step, exchange::Step::Ask(_));
        if !self.is_side_call
            && let Some(hook) = &self.layer.on_report
            && let Some(report) = self.exchange.take_new_report()
        {
            hook(&report);
        }
        let latest = std::mem::take(&mut self.latest);
        Some(match step {
            exchange::Step::Ask(call) => Step::Call(outgoing::side_call(&self.head, call)?),
            exchange::Step::Send(attempt) => {
                let head = if attempt.can_retry {
                    self.head.clone()
                } else {
                    std::mem::replace(&mut self.head, Request::new(()).into_parts().0)
                };
                Step::Call(match self.unread.take() {
                    Some(body) => Request::from_parts(head, body),
                    None => outgoing::attempt(head, attempt, self.trailers.clone()),
                })
            }
            exchange::Step::Deliver => Step::Done(self.finish(latest)),
            exchange::Step::Refuse(refusal) => {
                let own = self.exchange.own_refusal(&refusal);
                Step::Done(self.finish_with_own(latest, own))
            }
            exchange::Step::Respond(embedded) => {
                let own = self.exchange.own_success(embedded);
                Step::Done(self.finish_with_own(latest, own))
            }
        })
    }

    fn finish_with_own(
        &mut self,
        latest: Response<RequestBody<R>>,
        own: OwnResponse,
    ) -> Response<ResponseBody<R>> {
        let mut response = own_response(latest.into_parts().0, own);
        response.extensions_mut().insert(IsOwn);
        let watch = self.exchange.record.watch.as_ref();
        // A recording holds the response that the verdict is about.
        if watch.is_none_or(|watch| watch.verdict().is_none()) {
            let body = OwnBody(response.body().clone());
            response.extensions_mut().insert(body);
        }
        self.finish(response.map(RequestBody::from))
    }

    pub fn take_outcome<E>(&mut self, outcome: Result<Response<R>, E>) -> Result<(), E> {
        match outcome {
            Ok(response) => self.take_response(response),
            // A side call may fail. If the server is out of reach, the client's own request will say so.
            Err(_) if self.is_side_call => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn take_response(&mut self, response: Response<R>) {
        let (head, body) = response.into_parts();
        let body = Box::pin(body);
        let held = match self.exchange.hold(&core_head(&head)) {
            Hold::Nothing => return self.answer(head, RequestBody::unread(body)),
            Hold::FirstLine => BufferBody::first_line(body, MAX_HELD_BYTES),
            Hold::Whole => BufferBody::new(body, MAX_HELD_BYTES),
        };
        self.state = State::HoldingResponse(head, held);
    }

    /// Whether a refusal of the latest call may lead to another.
    #[cfg(all(feature = "reqwest-middleware", target_arch = "wasm32"))]
    pub fn may_resend(&self) -> bool {
        let refusal = ResponseHead::new(http::StatusCode::BAD_REQUEST.as_u16(), []);
        self.exchange.hold(&refusal) != Hold::Nothing
    }

    fn answer(&mut self, head: response::Parts, body: RequestBody<R>) {
        self.exchange.answer(&core_head(&head), body.start());
        self.latest = Response::from_parts(head, body);
    }

    fn publisher(&mut self) -> Option<Box<VerdictPublisher>> {
        let watch = self.exchange.record.watch.take()?;
        let changes_nothing = self.exchange.admission().changes_nothing();
        Some(VerdictPublisher::new(watch, &self.layer, changes_nothing))
    }

    /// Puts the report and the verdict's handle on the client's response. Layers further in may have put theirs.
    fn finish(&mut self, response: Response<RequestBody<R>>) -> Response<ResponseBody<R>> {
        let (mut head, body) = response.into_parts();
        let mut publisher = self.publisher();
        if let Some(publisher) = &mut publisher {
            if head.extensions.get::<WasRewritten>().is_some() {
                publisher.give_up(Doubt::RewrittenInside);
            }
            publisher.respond(&mut head);
        }
        let record = &self.exchange.record;
        if let Some(mut report) = record.report() {
            if let Some(inner) = head.extensions.remove::<Report>() {
                report.then(inner);
            }
            if let Some(amendment) = head.extensions.remove() {
                report.add_amendment(amendment);
            }
            head.extensions.insert(report);
        } else if let Some(amendment) = record.amended {
            head.extensions.insert(amendment);
        }
        if record.is_rewritten() {
            head.extensions.insert(WasRewritten);
        }
        Response::from_parts(head, ResponseBody::new(body, publisher))
    }
}

impl<B: Body, R: Body> Drop for Driver<B, R> {
    /// Only now is it known which body was the last to go. A request without a response has its verdict too.
    fn drop(&mut self) {
        if let Some(report) = self.exchange.record.report() {
            telemetry::report(&report);
        }
        drop(self.publisher());
    }
}

fn core_head(head: &response::Parts) -> ResponseHead {
    ResponseHead::new(head.status.as_u16(), pairs(&head.headers))
}
