//! One exchange as a state machine. It tells its face what to send, and takes the answers.

use super::admission::{self, Admission};
use super::watch::Watch;
use super::window::{Fit, Growth, GrowthStep, WindowChoice};
use crate::base::reason::Reason;
use crate::observe::cut::Outcome;
use crate::response::{Ending, Rejection, ResponseHead, ResponseScanner};
use crate::rewrite::{AmendedSizes, Report, Resend, Rewritten};
use crate::wire::{ErrorKind, FieldEdits, Marker, OwnResponse, Route, ServerKind};
use bytes::Bytes;
use std::borrow::Cow;
use std::sync::Arc;
use std::task::{Poll, Waker, ready};

/// What the face is to do next. After `Ask` and `Send` it reads as much of the response as [`Exchange::hold`] says,
/// gives that to [`Exchange::answer`], and asks for the next step.
pub(crate) enum ExchangeStep {
    Ask(SideCall),
    Send(Attempt),
    /// The latest response is the client's. All of it goes through the watch.
    Deliver,
    /// The client gets this response. It goes through the watch too.
    Refuse(OwnResponse),
}

/// A request of ours, to be sent with the client's credentials. If it fails, it gets no answer.
pub(crate) struct SideCall {
    pub method: &'static str,
    pub url: String,
    pub body: Option<String>,
}

/// The client's request, with the body to send.
pub(crate) struct Attempt {
    pub body: Bytes,
    /// The body as the verdict describes it, if it has been given a window since.
    pub judged_body: Option<Bytes>,
    /// No other attempt can follow, so the face may drop the client's body.
    pub is_last: bool,
    /// The response may be edited, so it must not be compressed.
    pub wants_plain_response: bool,
}

/// How much of a response is read before the next step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    Nothing,
    /// On Ollama's own API, a refusal may be a stream's first line.
    FirstLine,
    Whole,
}

enum ExchangeStage {
    Unsent,
    Asked,
    Sent(Fit),
    Resending(Resend),
    Refusing(OwnResponse),
    Over,
}

pub(crate) struct Exchange {
    admission: Arc<Admission>,
    stage: ExchangeStage,
    /// What the rules made of the body, if they changed it.
    rewritten: Option<Bytes>,
    growth: Option<Growth>,
    /// Set if the server has refused an earlier body.
    resend: Option<Resend>,
    /// It may refuse this one for a change of ours.
    may_resend: bool,
    first_seal: Option<u64>,
    report: Option<Report>,
    /// The sizes before and after the latest edits to fields.
    pub amended: Option<AmendedSizes>,
    pub is_rewritten: bool,
    pub watch: Option<Watch>,
}

impl Exchange {
    /// Before the body has come.
    pub fn new(admission: &Arc<Admission>) -> Self {
        Self {
            admission: Arc::clone(admission),
            stage: ExchangeStage::Unsent,
            rewritten: None,
            growth: None,
            resend: None,
            may_resend: false,
            first_seal: None,
            report: None,
            amended: None,
            is_rewritten: false,
            watch: None,
        }
    }

    /// For a body that has not been read whole. `reason` counts if the head gave none.
    pub fn skip(admission: &Arc<Admission>, reason: Reason) -> Self {
        let (mut exchange, config) = (Self::new(admission), &admission.config);
        let reason = admission.route().err().unwrap_or(reason);
        if config.rules.is_some() {
            if reason == Reason::TooLarge && config.refuse_oversize && !config.changes_nothing() {
                let refusal = admission.errors.response(
                    ErrorKind::TooLarge,
                    "the request body is over max_body_bytes",
                );
                exchange.stage = ExchangeStage::Refusing(refusal);
            }
            exchange.report = Some(Report {
                skipped: Some(reason),
                dry_run: config.dry_run,
                tag: admission.tag.clone(),
                ..Report::new(admission.route.as_ref().ok())
            });
        }
        if matches!(reason, Reason::TooLarge | Reason::Compressed) {
            exchange.watch = config
                .detector
                .as_ref()
                .map(|detector| Watch::unread(detector, config, admission.tag.as_ref()));
        }
        exchange
    }

    /// Reads the body: once for the rules, and once as it will be sent, for all else.
    pub fn read(admission: &Arc<Admission>, body: &[u8]) -> Self {
        Self::read_for(admission, body, None)
    }

    fn read_for(admission: &Arc<Admission>, body: &[u8], resend: Option<Resend>) -> Self {
        let config = &admission.config;
        let route = match admission.route() {
            Ok(route) if body.len() <= config.body_limit => route,
            _ => return Self::skip(admission, Reason::TooLarge),
        };
        let mut exchange = Self {
            resend,
            ..Self::new(admission)
        };
        let mut is_bound = resend == Some(Resend::BoundThinking);
        if let Some(rewriter) = &config.rules {
            let Rewritten {
                body: new,
                mut report,
                first_seal,
            } = admission::rewrite(config, admission.tag.as_ref(), rewriter, route, body);
            is_bound |= first_seal.is_some_and(|seal| admission.bound.has(seal));
            match new {
                _ if is_bound => report = report.undone(Reason::BoundThinking),
                Cow::Owned(new) => {
                    (exchange.rewritten, exchange.is_rewritten) = (Some(new.into()), true)
                }
                Cow::Borrowed(_) => {}
            }
            (exchange.report, exchange.first_seal) = (
                Some(Report {
                    resent: resend,
                    ..report
                }),
                first_seal,
            );
        }
        if let Some(detector) = &config.detector {
            let body = exchange.rewritten.as_deref().unwrap_or(body);
            let mut watch = Watch::begin(detector, config, admission.tag.as_ref(), route, body);
            if resend == Some(Resend::MarkersRefused) {
                watch.note_refused_markers();
            } else if config.marks_cache(route) && !is_bound {
                watch.mark(body);
            }
            exchange.growth = admission.window_request(&watch).map(Growth::new);
            exchange.watch = Some(watch);
        }
        exchange.may_resend = exchange.may_break_seal() || exchange.markers() > 0;
        exchange
    }

    fn may_break_seal(&self) -> bool {
        self.is_rewritten && self.first_seal.is_some()
    }

    fn markers(&self) -> usize {
        self.watch.as_ref().map_or(0, |watch| watch.markers.len())
    }

    fn has_made_blocks(&self) -> bool {
        let mut markers = self.watch.iter().flat_map(|watch| &watch.markers);
        markers.any(Marker::makes_block)
    }

    /// What was done to the body that was sent last.
    pub fn report(&self) -> Option<Report> {
        let mut report = self.report.clone()?;
        self.amended
            .into_iter()
            .for_each(|sizes| report.add_amendment(sizes));
        Some(report)
    }

    /// Whether it takes more than sending the request once.
    pub fn has_steps(&self) -> bool {
        self.growth.is_some() || self.may_resend
    }

    /// The response to a request that must not be sent at all.
    #[cfg(feature = "capi")]
    pub fn refusal(&self) -> Option<&OwnResponse> {
        match &self.stage {
            ExchangeStage::Refusing(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// The body to send if the server is asked nothing, unless that is the client's own.
    pub fn plain_body(&mut self, client: &[u8]) -> Option<Bytes> {
        let edits = self
            .route()
            .zip(self.watch.as_ref())
            .map(|(route, watch)| self.admission.config.field_edits(route, watch.server()));
        self.body_with(client, &edits.unwrap_or_default())
    }

    fn route(&self) -> Option<&Route> {
        self.admission.route.as_ref().ok()
    }

    fn body_with(&mut self, client: &[u8], edits: &FieldEdits) -> Option<Bytes> {
        let rewritten = if self.has_steps() {
            self.rewritten.clone()
        } else {
            self.rewritten.take()
        };
        let before = rewritten.as_deref().unwrap_or(client);
        let edited = self.watch.as_mut().and_then(|watch| {
            watch.start_clock();
            watch.edit_fields(before, edits)
        });
        self.amended = edited.as_ref().map(|after| AmendedSizes {
            before: before.len(),
            after: after.len(),
            markers: self.markers(),
        });
        edited.map(Bytes::from).or(rewritten)
    }

    /// `client` is the body that was read. It is pending while other requests change the window.
    pub fn poll_step(&mut self, client: &Bytes, waker: &Waker) -> Poll<ExchangeStep> {
        match std::mem::replace(&mut self.stage, ExchangeStage::Over) {
            ExchangeStage::Refusing(refusal) => return Poll::Ready(ExchangeStep::Refuse(refusal)),
            ExchangeStage::Sent(_) | ExchangeStage::Over => {
                self.end_steps();
                return Poll::Ready(ExchangeStep::Deliver);
            }
            ExchangeStage::Resending(resend) => {
                *self = Self::read_for(&Arc::clone(&self.admission), client, Some(resend))
            }
            ExchangeStage::Unsent | ExchangeStage::Asked => self.stage = ExchangeStage::Unsent,
        }
        let judged_body = self.rewritten.clone().unwrap_or_else(|| client.clone());
        let (Some(growth), Some(watch)) = (&mut self.growth, &mut self.watch) else {
            self.stage = ExchangeStage::Sent(Fit::NotGuarded);
            let body = self.plain_body(client).unwrap_or(judged_body);
            return Poll::Ready(ExchangeStep::Send(Attempt {
                body,
                judged_body: None,
                is_last: !self.has_steps(),
                wants_plain_response: false,
            }));
        };
        let step = ready!(growth.poll_step(&judged_body, waker));
        watch.notices.append(&mut growth.take_notices());
        Poll::Ready(match step {
            GrowthStep::Ask(query) => {
                self.stage = ExchangeStage::Asked;
                let url = [
                    self.admission.ollama_url.as_deref().unwrap_or_default(),
                    query.path,
                ]
                .concat();
                ExchangeStep::Ask(SideCall {
                    method: query.method,
                    url,
                    body: query.body,
                })
            }
            GrowthStep::Send(choice) => ExchangeStep::Send(self.attempt(choice, judged_body)),
            GrowthStep::Refuse {
                prompt,
                window,
                detail,
            } => {
                watch.set_window(Some(window));
                self.stage = ExchangeStage::Over;
                ExchangeStep::Refuse(self.too_long(ErrorKind::TooLong { prompt, window }, &detail))
            }
        })
    }

    fn attempt(&mut self, choice: WindowChoice, judged_body: Bytes) -> Attempt {
        let usual = self
            .route()
            .map(|route| self.admission.config.field_edits(route, choice.server))
            .unwrap_or_default();
        let edits = FieldEdits {
            forbids_cut: usual.forbids_cut && choice.fit != Fit::NeverCut,
            carrier: choice.carrier.clone(),
            ..usual
        };
        let body = self
            .body_with(&judged_body, &edits)
            .unwrap_or_else(|| judged_body.clone());
        self.stage = ExchangeStage::Sent(choice.fit);
        self.growth.take_if(|growth| growth.is_over());
        let attempt = Attempt {
            body,
            judged_body: edits.carrier.is_some().then_some(judged_body),
            is_last: !self.has_steps(),
            wants_plain_response: choice.server == ServerKind::Ollama,
        };
        if let Some(watch) = &mut self.watch {
            watch.follow(choice);
        }
        attempt
    }

    fn too_long(&mut self, kind: ErrorKind, detail: &str) -> OwnResponse {
        self.end_steps();
        if self.watch.as_mut().is_some_and(Watch::take_own_response) {
            self.admission.errors.response_to_stream(kind, detail)
        } else {
            self.admission.errors.response(kind, detail)
        }
    }

    /// Gives up the request's turn, for which others may be waiting.
    pub fn end_steps(&mut self) {
        (self.growth, self.rewritten, self.may_resend) = (None, None, false);
    }

    pub fn hold(&self, head: &ResponseHead) -> Hold {
        let is_ollamas = self.route().is_some_and(Route::is_ollamas);
        match self.stage {
            ExchangeStage::Asked => Hold::Whole,
            ExchangeStage::Sent(_) if !head.is_success() && self.has_steps() => Hold::Whole,
            ExchangeStage::Sent(_) if head.is_stream && is_ollamas && self.has_steps() => {
                Hold::FirstLine
            }
            ExchangeStage::Sent(Fit::Unproven) if head.is_success() && !head.is_stream => {
                Hold::Whole
            }
            _ => Hold::Nothing,
        }
    }

    fn reason_to_resend(&self, head: &ResponseHead, body: &[u8]) -> Option<Resend> {
        /// Its words may advise caching.
        const RATE_LIMITED: u16 = 429;
        if !self.may_resend || head.is_success() || head.status == RATE_LIMITED {
            return None;
        }
        let mut scanner = ResponseScanner::new(Some(&self.route()?.api().response));
        scanner.begin(head);
        match scanner.feed(body).unwrap_or_else(|| scanner.end()) {
            Ending::Rejected(Rejection::BoundElsewhere) => Some(Resend::BoundThinking),
            Ending::Rejected(Rejection::OfCache) if self.markers() > 0 => {
                Some(Resend::MarkersRefused)
            }
            Ending::Rejected(Rejection::OfBlocks) if self.has_made_blocks() => {
                Some(Resend::MarkersRefused)
            }
            _ => None,
        }
    }

    /// Takes the response to an `Ask` or a `Send`, as far as it was held.
    pub fn answer(&mut self, head: &ResponseHead, body: &[u8]) {
        let was_held = self.hold(head) != Hold::Nothing;
        if matches!(self.stage, ExchangeStage::Sent(_)) {
            if let Some(resend) = self.reason_to_resend(head, body) {
                return self.stage = ExchangeStage::Resending(resend);
            }
            // If the client's own body is refused too, the conversation may be bound to ours.
            if let (Some(Resend::BoundThinking), Some(seal), true) =
                (self.resend, self.first_seal, head.is_success())
            {
                self.admission.bound.add(seal);
            }
        }
        match (&self.stage, &mut self.growth) {
            (ExchangeStage::Asked, Some(growth)) => growth.answer(head.status, body),
            (&ExchangeStage::Sent(fit), _) if was_held => {
                let Some((verdict, server)) =
                    self.watch.as_ref().map(|watch| watch.preview(head, body))
                else {
                    return;
                };
                if verdict.outcome == Outcome::Overflow && self.growth.is_some() {
                    self.stage = ExchangeStage::Unsent;
                } else if fit == Fit::Unproven
                    && server == ServerKind::Ollama
                    && verdict.is_too_long()
                {
                    self.stage = ExchangeStage::Refusing(
                        self.too_long(verdict.as_error(), &verdict.to_string()),
                    );
                }
            }
            _ => {}
        }
    }
}
