//! Polls `run.rs` for a tower layer or a C host, and hands it the responses.
//!
//! The caller loops: `poll_step`, make the call, read as much as `hold` says, `answer`. It stops at `Deliver`,
//! `Refuse` or `Respond`, and feeds that response to the watch in `record`.

use super::admission::Admission;
use super::io::{Io, Step};
use super::prepared::Attempt;
use super::record::Record;
use super::reply::Reply;
use super::run::run;
use super::watch::Watch;
use crate::base::reason::Reason;
use crate::local::{Answer, Embedded, Refusal};
use crate::response::ResponseHead;
use crate::rewrite::Report;
use crate::wire::{ErrorKind, OwnResponse, Route};
use bytes::Bytes;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

/// How much of a response is read before the next step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    Nothing,
    /// On Ollama's own API, a refusal may be a stream's first line.
    FirstLine,
    Whole,
}

enum State {
    Running(Pin<Box<dyn Future<Output = Step> + Send + Sync>>),
    /// The body was not read, so there is only this step.
    Unread(Step),
    Done,
}

/// The call whose response comes next.
#[derive(Clone, Copy)]
enum Awaited {
    Nothing,
    SideCall,
    Attempt { can_retry: bool },
}

pub(crate) struct Exchange {
    io: Io,
    state: State,
    awaited: Awaited,
    pub record: Box<Record>,
}

impl Exchange {
    /// Before the body has come. One of `start`, `read` and `skip` follows.
    pub fn new(admission: &Arc<Admission>) -> Self {
        Self {
            io: Io::new(admission),
            state: State::Done,
            awaited: Awaited::Nothing,
            record: Box::default(),
        }
    }

    pub fn admission(&self) -> &Arc<Admission> {
        &self.io.admission
    }

    /// Takes a whole body, which is within the admission's limit.
    pub fn start(&mut self, client_body: Bytes) {
        self.state = State::Running(Box::pin(run(self.io.clone(), client_body)));
    }

    /// For a host that lends its body: gives the body to send if it takes no steps, unless that is its own.
    /// The body is copied only if there are steps to take.
    #[cfg(feature = "capi")]
    pub fn read(&mut self, client_body: &[u8]) -> Option<Bytes> {
        if !self
            .admission()
            .body_limit()
            .is_ok_and(|limit| client_body.len() <= limit)
        {
            self.skip(Reason::TooLarge);
            return None;
        }
        let mut request = super::prepared::Prepared::new(self.admission(), client_body, None);
        let has_steps = request.has_steps();
        let (body, record) = request.edit(client_body, request.unasked_window(), has_steps);
        self.record = record;
        if has_steps {
            self.io.mailbox().prepared = Some(request);
            self.start(Bytes::copy_from_slice(client_body));
        }
        body
    }

    /// For a body that has not been read whole. `reason` counts if the head gave none.
    pub fn skip(&mut self, reason: Reason) {
        let admission = &self.io.admission;
        let reason = admission.route_to_read().err().unwrap_or(reason);
        *self.record = Record::unread(admission, reason);
        self.io.mailbox().has_new_report = true;
        let is_refused = reason == Reason::TooLarge
            && admission.config.refuse_oversize
            && !admission.changes_nothing();
        self.state = State::Unread(if is_refused {
            Step::Refuse(Refusal {
                kind: ErrorKind::TooLarge,
                detail: "the request body is over max_body_bytes".to_owned(),
                window: None,
            })
        } else {
            Step::Send(Attempt::default())
        });
    }

    /// Whether the request is still to be sent by steps.
    #[cfg(feature = "capi")]
    pub fn has_steps(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    /// The response to a request that must not be sent at all.
    #[cfg(feature = "capi")]
    pub fn early_refusal(&self) -> Option<OwnResponse> {
        match &self.state {
            State::Unread(Step::Refuse(refusal)) => Some(
                self.admission()
                    .errors
                    .response(refusal.kind, &refusal.detail),
            ),
            _ => None,
        }
    }

    /// Gives up the request's turn at the model, for which others may be waiting.
    #[cfg(feature = "capi")]
    pub fn end_steps(&mut self) {
        if self.has_steps() {
            self.state = State::Done;
        }
    }

    /// It is pending while another thread reads the body, or other requests change the window.
    pub fn poll_step(&mut self, waker: &Waker) -> Poll<Step> {
        std::mem::swap(&mut self.record, &mut self.io.mailbox().record);
        let polled = self.poll_state(waker);
        let mut mailbox = self.io.mailbox();
        std::mem::swap(&mut self.record, &mut mailbox.record);
        let mut step = ready!(polled);
        self.awaited = match &mut step {
            Step::Ask(_) => Awaited::SideCall,
            Step::Send(attempt) => {
                if let Some(record) = attempt.record.take() {
                    self.record = record;
                }
                Awaited::Attempt {
                    can_retry: attempt.can_retry,
                }
            }
            Step::Deliver | Step::Refuse(_) | Step::Respond(_) => Awaited::Nothing,
        };
        if let Some(watch) = &mut self.record.watch {
            watch.notices.clone_from(&mailbox.notices);
            watch.reloads = mailbox.reloads;
        }
        Poll::Ready(step)
    }

    fn poll_state(&mut self, waker: &Waker) -> Poll<Step> {
        match std::mem::replace(&mut self.state, State::Done) {
            State::Done => Poll::Ready(Step::Deliver),
            State::Unread(step) => Poll::Ready(step),
            State::Running(mut procedure) => {
                if let Poll::Ready(last) = procedure.as_mut().poll(&mut Context::from_waker(waker))
                {
                    return Poll::Ready(last);
                }
                self.state = State::Running(procedure);
                self.io
                    .mailbox()
                    .step
                    .take()
                    .map_or(Poll::Pending, Poll::Ready)
            }
        }
    }

    /// The report, once for each body that is prepared.
    pub fn take_new_report(&self) -> Option<Report> {
        std::mem::take(&mut self.io.mailbox().has_new_report).then(|| self.record.report())?
    }

    /// How much to read of the response to an `Ask` or a `Send`.
    pub fn hold(&self, head: &ResponseHead) -> Hold {
        let can_retry = match self.awaited {
            Awaited::Nothing => return Hold::Nothing,
            Awaited::SideCall => return Hold::Whole,
            Awaited::Attempt { can_retry } => can_retry,
        };
        let watch = self.record.watch.as_ref();
        let is_ollamas = self.admission().route.as_ref().is_ok_and(Route::is_ollamas);
        let is_stream = watch.map_or(head.is_stream, |watch| watch.is_stream_with(head));
        match (head.is_success(), is_stream) {
            (false, _) if can_retry || watch.is_some_and(|watch| watch.rewords(head)) => {
                Hold::Whole
            }
            (true, true) if can_retry && is_ollamas => Hold::FirstLine,
            (true, false) if watch.is_some_and(Watch::may_refuse) => Hold::Whole,
            _ => Hold::Nothing,
        }
    }

    /// Takes the response to an `Ask` or a `Send`, as far as it was held.
    pub fn answer(&mut self, head: &ResponseHead, body: &[u8]) {
        let was_held = self.hold(head) != Hold::Nothing;
        match (self.awaited, &self.io.admission.route) {
            (Awaited::Nothing, _) => {}
            (Awaited::SideCall, _) => {
                self.io.mailbox().answer = Answer {
                    status: head.status,
                    body: body.to_vec(),
                    is_from_llama_server: head.is_from_llama_server,
                };
            }
            (Awaited::Attempt { .. }, Ok(route)) if was_held => {
                self.io.mailbox().reply =
                    Reply::read(route, self.record.watch.as_mut(), head, body);
            }
            (Awaited::Attempt { .. }, _) => self.io.mailbox().reply = Reply::of_head(head),
        }
    }

    /// The response for a `Respond`.
    pub fn own_success(&mut self, embedded: Embedded) -> OwnResponse {
        if let Some(watch) = &mut self.record.watch {
            watch.expect_own_success(&embedded);
        }
        OwnResponse::success(embedded.body)
    }

    /// The response for a `Refuse`, in the words of the request's API.
    pub fn own_refusal(&mut self, refusal: &Refusal) -> OwnResponse {
        let errors = self.io.admission.errors;
        let Some(watch) = &mut self.record.watch else {
            return errors.response(refusal.kind, &refusal.detail);
        };
        watch.expect_own_refusal(refusal.window);
        if watch.asks_for_stream() {
            errors.response_to_stream(refusal.kind, &refusal.detail)
        } else {
            errors.response(refusal.kind, &refusal.detail)
        }
    }
}
