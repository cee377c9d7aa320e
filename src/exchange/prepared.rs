//! A request's body once it has been read, and the attempts to send it.
//!
//! The body is read twice: by the rules, and then as the model will get it. An attempt adds what depends on the window,
//! such as Ollama's `num_ctx`, and comes with a new `Watch` for its response.

use super::admission::Admission;
use super::prompt::Prompt;
use super::rewriting::rewrite;
use super::watch::Watch;
use crate::base::reason::Reason;
use crate::cache::MarkerPlan;
use crate::local::{Fit, SideCalls, WindowChoice, WindowRequest, Windows};
use crate::rewrite::{AmendedSizes, Report, Resend, Rewriter};
use crate::settings::OnOverflow;
use crate::wire::{Marker, Route};
use bytes::Bytes;
use std::borrow::Cow;
use std::sync::Arc;

pub(super) struct Prepared {
    admission: Arc<Admission>,
    /// Why the server has refused an earlier body, if it has.
    resend: Option<Resend>,
    /// `None` without rules.
    report: Option<Report>,
    /// What the rules made of the body, if they changed it. The last attempt takes it.
    rewritten: Option<Bytes>,
    /// Hashes the conversation's first signed thinking.
    first_signature: Option<u64>,
    /// `None` without a detector.
    prompt: Option<Arc<Prompt>>,
}

/// The client's request, with the body to send.
#[derive(Default)]
pub(crate) struct Attempt {
    pub body: Bytes,
    /// The body as the verdict describes it, if it has been given a window since.
    pub judged_body: Option<Bytes>,
    /// Another attempt may follow, so the driver keeps the request's head.
    pub can_retry: bool,
    /// The response may be edited, so it must not be compressed.
    pub wants_plain_response: bool,
    /// The next step depends on the response.
    pub(super) needs_reply: bool,
    /// The driver takes it out.
    pub(super) record: Option<Box<Record>>,
}

/// What the caller is told of a request, as it was last prepared or sent.
#[derive(Default)]
pub(crate) struct Record {
    /// Of the rules alone.
    pub(super) report: Option<Report>,
    /// The sizes before and after the edits to fields.
    pub amended: Option<AmendedSizes>,
    pub watch: Option<Watch>,
}

impl Record {
    /// For a body that was not read whole.
    pub(super) fn unread(admission: &Admission, reason: Reason) -> Self {
        let config = &admission.config;
        let goes_to_model = matches!(reason, Reason::TooLarge | Reason::Compressed);
        Self {
            report: config.rules.is_some().then(|| Report {
                skipped: Some(reason),
                dry_run: config.dry_run,
                tag: admission.tag.clone(),
                ..Report::new(admission.route.as_ref().ok())
            }),
            amended: None,
            watch: match &config.detector {
                Some(detector) if goes_to_model => {
                    let prompt = Prompt::unread(config, detector, admission.tag.clone());
                    Some(Watch::new(Arc::new(prompt)))
                }
                _ => None,
            },
        }
    }

    /// Whether the rules changed the body.
    pub fn is_rewritten(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.changed)
    }

    /// What was done to the body, by the rules and after them.
    pub fn report(&self) -> Option<Report> {
        let mut report = self.report.clone()?;
        if let Some(sizes) = self.amended {
            report.add_amendment(sizes);
        }
        Some(report)
    }
}

impl Prepared {
    pub fn new(admission: &Arc<Admission>, client_body: &[u8], resend: Option<Resend>) -> Self {
        let config = &admission.config;
        let mut request = Self {
            admission: Arc::clone(admission),
            resend,
            report: None,
            rewritten: None,
            first_signature: None,
            prompt: None,
        };
        let Ok(route) = &admission.route else {
            return request;
        };
        if let Some(rules) = &config.rules {
            request.apply(rules, route, client_body);
        }
        if let Some(detector) = &config.detector {
            let markers = match resend {
                Some(Resend::MarkersRefused) => MarkerPlan::Refused,
                _ if config.marks_cache(route) && !request.is_bound() => MarkerPlan::Add,
                _ => MarkerPlan::Leave,
            };
            let body = request.rewritten.as_deref().unwrap_or(client_body);
            let prompt = Prompt::unread(config, detector, admission.tag.clone());
            request.prompt = Some(Arc::new(prompt.read(config, route, body, markers)));
        }
        request
    }

    fn apply(&mut self, rules: &Rewriter, route: &Route, client_body: &[u8]) {
        let rewritten = rewrite(&self.admission.config, rules, route, client_body);
        self.first_signature = rewritten.first_signature;
        let mut report = rewritten.report;
        if self.is_bound() {
            report = report.undone(Reason::BoundThinking);
        } else if let Cow::Owned(body) = rewritten.body {
            self.rewritten = Some(body.into());
        }
        self.report = Some(Report {
            tag: self.admission.tag.clone(),
            resent: self.resend,
            ..report
        });
    }

    /// Whether the conversation began without us, and its signed thinking holds only for the unchanged body.
    fn is_bound(&self) -> bool {
        let is_known = |signature| self.admission.bound.has(signature);
        self.resend == Some(Resend::BoundThinking) || self.first_signature.is_some_and(is_known)
    }

    /// If the server has taken the client's own body after refusing ours, later turns go unchanged at once.
    pub fn record_acceptance(&self) {
        if let (Some(Resend::BoundThinking), Some(signature)) = (self.resend, self.first_signature)
        {
            self.admission.bound.add(signature);
        }
    }

    fn markers(&self) -> &[Marker] {
        self.prompt.as_ref().map_or(&[], |prompt| &prompt.markers)
    }

    pub fn has_markers(&self) -> bool {
        !self.markers().is_empty()
    }

    /// Whether a marker has turned one of the client's strings into a list of blocks.
    pub fn has_made_blocks(&self) -> bool {
        self.markers().iter().any(Marker::makes_block)
    }

    /// Whether the server may refuse this body for a change of ours.
    pub fn may_be_refused(&self) -> bool {
        let is_rewritten = self.report.as_ref().is_some_and(|report| report.changed);
        self.has_markers() || (is_rewritten && self.first_signature.is_some())
    }

    fn fails_on_cut(&self) -> bool {
        let prompt = self.prompt.as_ref();
        prompt.is_some_and(|prompt| prompt.fail_on_cut)
    }

    /// Whether it may take more than sending the request once.
    #[cfg(feature = "capi")]
    pub fn has_steps(&self) -> bool {
        self.may_be_refused() || self.fails_on_cut() || self.window_request(&Bytes::new()).is_some()
    }

    /// The record before any attempt.
    pub fn record(&self) -> Box<Record> {
        Box::new(Record {
            report: self.report.clone(),
            amended: None,
            watch: self.prompt.clone().map(Watch::new),
        })
    }

    pub async fn windows<'io, Io: SideCalls>(
        &self,
        io: &'io Io,
        client_body: &Bytes,
    ) -> Windows<'io, Io> {
        match self.window_request(client_body) {
            // Boxed, so that other requests don't carry the room that this takes.
            Some(request) => Box::pin(Windows::discover(io, request)).await,
            None => Windows::only(self.unasked_window()),
        }
    }

    pub fn unasked_window(&self) -> WindowChoice {
        let config = &self.admission.config;
        let unasked = self
            .prompt
            .as_ref()
            .map(|prompt| prompt.unasked_window(config));
        unasked.unwrap_or_default()
    }

    /// `None` if the server need not be asked.
    fn window_request(&self, client_body: &Bytes) -> Option<WindowRequest> {
        let config = &self.admission.config;
        let server_url = self.admission.ollama_url.as_ref()?;
        let prompt = self.prompt.as_ref()?;
        let route = prompt.route.as_ref()?;
        let has_question = match config.on_overflow {
            OnOverflow::Allow => config.asks_server,
            // On Ollama's own API, `truncate: false` is all that it takes to refuse.
            OnOverflow::Refuse => !route.is_ollamas(),
            OnOverflow::Grow(_) => prompt.fields.allows_cut != Some(true),
        };
        if !has_question || !config.may_edit_fields(route) || prompt.fields.model.is_empty() {
            return None;
        }
        Some(WindowRequest {
            min_tokens: prompt.shape.as_ref().ok()?.min_tokens(),
            servers: Arc::clone(&self.admission.servers),
            server_url: server_url.clone(),
            server: prompt.stated.server,
            route: route.clone(),
            fields: prompt.fields.clone(),
            on_overflow: config.on_overflow,
            body: self.rewritten.as_ref().unwrap_or(client_body).clone(),
        })
    }

    /// The request with this window. If that `can_grow`, another attempt may be made from the same body.
    pub fn attempt(
        &mut self,
        client_body: &Bytes,
        window: WindowChoice,
        can_grow: bool,
    ) -> Attempt {
        let can_retry = can_grow || self.may_be_refused();
        let fails_on_cut = self.fails_on_cut();
        let may_edit_headers = self
            .admission
            .route
            .as_ref()
            .is_ok_and(|route| !route.is_signed());
        let wants_plain_response = window.is_asked_ollama || (fails_on_cut && may_edit_headers);
        let needs_reply =
            can_retry || fails_on_cut || window.fit == Fit::Unproven || self.resend.is_some();
        let judged_body = window
            .set_by
            .is_some()
            .then(|| self.rewritten.as_ref().unwrap_or(client_body).clone());
        let (body, record) = self.edit(client_body, window, can_grow);
        Attempt {
            body: body.unwrap_or_else(|| client_body.clone()),
            judged_body,
            can_retry,
            wants_plain_response,
            needs_reply,
            record: Some(record),
        }
    }

    /// The body to send in this window, unless that is the client's own, and its record.
    pub fn edit(
        &mut self,
        client_body: &[u8],
        window: WindowChoice,
        keeps_body: bool,
    ) -> (Option<Bytes>, Box<Record>) {
        let mut record = self.record();
        let rewritten = if keeps_body {
            self.rewritten.clone()
        } else {
            self.rewritten.take()
        };
        let Some(watch) = &mut record.watch else {
            return (rewritten, record);
        };
        watch.start_clock();
        let before = rewritten.as_deref().unwrap_or(client_body);
        let Some(patch) = watch.give_window(&self.admission.config, window, before) else {
            return (rewritten, record);
        };
        let bytes_before = before.len();
        // In place where nothing else holds the body, since the client's may be kept beside it for a resend.
        let edited = match rewritten.map(Bytes::try_into_mut) {
            Some(Ok(own)) => patch.apply(own.into()),
            Some(Err(shared)) => patch.apply_to_copy(&shared),
            None => patch.apply_to_copy(client_body),
        };
        record.amended = Some(AmendedSizes {
            before: bytes_before,
            after: edited.len(),
            markers: self.markers().len(),
        });
        (Some(edited.into()), record)
    }
}
