//! A request's body once it has been read, and the attempts to send it.
//!
//! The body is read twice: by the rules, and then as the model will get it. A repair of its messages repeats the second
//! read. An attempt adds what depends on the window, such as Ollama's `num_ctx`, and comes with a new `Watch` for its response.

use super::admission::Admission;
use super::prompt::{MessageCheck, Prompt};
use super::record::Record;
use super::rewriting::rewrite;
use super::watch::Watch;
use crate::base::notice::Notice;
use crate::base::reason::Reason;
use crate::cache::MarkerPlan;
use crate::local::{
    self, Evidence, Fit, LocalRequest, LocalServer, Repaired, SideCalls, WindowChoice, Windows,
};
use crate::rewrite::{Amendment, Report, Resend, Rewriter};
use crate::settings::{FoldMessages, OnOverflow};
use crate::wire::{self, Marker, Route, ServerKind, TestChat};
use bytes::Bytes;
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Prepared {
    admission: Arc<Admission>,
    /// Why the server has refused an earlier body, if it has.
    resend: Option<Resend>,
    /// `None` without rules.
    report: Option<Report>,
    /// What the rules and the repair made of the body, if they changed it. The last attempt takes it.
    rewritten: Option<Bytes>,
    /// The repair of its system messages, if one was made.
    repair: Option<Amendment>,
    pub message_check: MessageCheck,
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

impl Prepared {
    pub fn new(admission: &Arc<Admission>, client_body: &[u8], resend: Option<Resend>) -> Self {
        let config = &admission.config;
        let mut request = Self {
            admission: Arc::clone(admission),
            resend,
            report: None,
            rewritten: None,
            repair: None,
            message_check: MessageCheck::Unchecked,
            first_signature: None,
            prompt: None,
        };
        let Ok(route) = &admission.route else {
            return request;
        };
        if let Some(rules) = &config.rules {
            request.apply(rules, route, client_body);
        }
        request.read_prompt(route, client_body);
        // A repair that waits for no answer is made at once, so that a C host need take no steps for it.
        let server = request.stated_server();
        if request.fold_messages(server) == FoldMessages::Always && !request.asks_server() {
            request.repair(client_body, server, &Evidence::Untested);
        }
        request
    }

    fn read_prompt(&mut self, route: &Route, client_body: &[u8]) {
        let config = &self.admission.config;
        let Some(detector) = &config.detector else {
            return;
        };
        let markers = match self.resend {
            Some(Resend::MarkersRefused) => MarkerPlan::Refused,
            _ if config.marks_cache(route) && !self.is_bound() => MarkerPlan::Add,
            _ => MarkerPlan::Leave,
        };
        let body = self.rewritten.as_deref().unwrap_or(client_body);
        let prompt = Prompt::unread(config, detector, self.admission.tag.clone());
        self.prompt = Some(Arc::new(prompt.read(config, route, body, markers)));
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

    /// What the settings and the route say of the server.
    pub fn stated_server(&self) -> ServerKind {
        let prompt = self.prompt.as_ref();
        prompt.map_or(ServerKind::Other, |prompt| prompt.stated.server)
    }

    /// The setting, or `Never` if this request has nothing that it may repair before such a server.
    pub fn fold_messages(&self, server: ServerKind) -> FoldMessages {
        let config = &self.admission.config;
        let may_repair = self.prompt.as_ref().is_some_and(|prompt| {
            let outline = prompt.system_outline;
            (outline.is_in_doubt(server) || outline.has_billing_line)
                && prompt
                    .route
                    .as_ref()
                    .is_some_and(|route| config.may_edit_fields(route))
                && !wire::is_cloud_model(&prompt.fields.model)
        });
        match may_repair && !self.is_bound() {
            true => config.fold_messages,
            false => FoldMessages::Never,
        }
    }

    /// Repairs its system messages, and reads it again if that has changed it. If the evidence is not enough, it
    /// changes nothing, and gives the chat that must be tested first.
    pub fn repair(
        &mut self,
        client_body: &[u8],
        server: ServerKind,
        evidence: &Evidence,
    ) -> Option<TestChat> {
        let admission = Arc::clone(&self.admission);
        let route = admission.route.as_ref().ok()?;
        let before = self.rewritten.as_deref().unwrap_or(client_body);
        let Repaired {
            body,
            repairs,
            is_whole,
        } = match local::repair(route, before, server, evidence) {
            Ok(repaired) => repaired,
            Err(untested) => return Some(untested),
        };
        self.message_check = match is_whole {
            true => MessageCheck::Passed,
            false => MessageCheck::Failed(Notice::CannotRepair),
        };
        if let Some(body) = body {
            self.repair = Some(Amendment {
                before: before.len(),
                after: body.len(),
                markers: 0,
                repairs,
            });
            self.rewritten = Some(body.into());
            self.read_prompt(route, client_body);
        }
        None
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
        let is_changed = is_rewritten || self.repair.is_some();
        self.has_markers() || (is_changed && self.first_signature.is_some())
    }

    fn fails_on_cut(&self) -> bool {
        let prompt = self.prompt.as_ref();
        prompt.is_some_and(|prompt| prompt.fail_on_cut)
    }

    /// Whether it may take more than sending the request once.
    #[cfg(feature = "capi")]
    pub fn has_steps(&self) -> bool {
        let prompt = self.prompt.as_ref();
        self.may_be_refused()
            || self.fails_on_cut()
            || prompt.is_some_and(|prompt| {
                prompt.rewords_overflow() && prompt.stated.server == ServerKind::LlamaServer
            })
            || self.asks_server()
    }

    /// The record before any attempt.
    pub fn record(&self) -> Box<Record> {
        Box::new(Record {
            report: self.report.clone(),
            amended: self.repair,
            watch: self
                .prompt
                .clone()
                .map(|prompt| Watch::new(prompt, self.message_check)),
        })
    }

    /// `None` if the server need not be asked.
    pub async fn identify<'io, Io: SideCalls>(
        &self,
        io: &'io Io,
        client_body: &Bytes,
    ) -> Option<LocalServer<'io, Io>> {
        let request = self.local_request(client_body)?;
        // Boxed, so that other requests don't carry the room that this takes.
        Some(Box::pin(LocalServer::identify(io, request)).await)
    }

    pub async fn windows<'io, Io: SideCalls>(
        &self,
        server: Option<LocalServer<'io, Io>>,
        client_body: &Bytes,
    ) -> Windows<'io, Io> {
        // The body may have been repaired since the server was asked.
        match server.zip(self.local_request(client_body)) {
            Some((mut server, request)) => {
                server.request = request;
                Box::pin(Windows::discover(server)).await
            }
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

    fn asks_server(&self) -> bool {
        self.local_request(&Bytes::new()).is_some()
    }

    fn local_request(&self, client_body: &Bytes) -> Option<LocalRequest> {
        let config = &self.admission.config;
        let server_url = self.admission.server_url.as_ref()?;
        let prompt = self.prompt.as_ref()?;
        let route = prompt.route.as_ref()?;
        let needs_window = match config.on_overflow {
            OnOverflow::Allow => false,
            // On Ollama's own API, `truncate: false` is all that it takes to refuse.
            OnOverflow::Refuse => !route.is_ollamas(),
            OnOverflow::Grow(_) => prompt.fields.allows_cut != Some(true),
        };
        let may_need_repair = self.fold_messages(prompt.stated.server) == FoldMessages::Auto;
        let has_question =
            needs_window || may_need_repair || (config.asks_server && !config.forbids_cuts());
        if !has_question || !self.admission.may_ask_server() {
            return None;
        }
        Some(LocalRequest {
            min_tokens: prompt.shape.as_ref().ok()?.min_tokens(),
            servers: Arc::clone(&self.admission.servers),
            server_url: server_url.url.clone(),
            server: prompt.stated.server,
            suits_ollama: server_url.may_be_ollama && !prompt.fields.model.is_empty(),
            may_need_repair,
            route: route.clone(),
            fields: prompt.fields.clone(),
            on_overflow: match needs_window {
                true => config.on_overflow,
                false => OnOverflow::Allow,
            },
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
        let prompt = self.prompt.as_ref();
        let needs_reply = can_retry
            || fails_on_cut
            || window.fit == Fit::Unproven
            || self.resend.is_some()
            || prompt
                .is_some_and(|prompt| prompt.rewords_overflow() && window.may_be_llama_server());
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
        record.amended = Some(Amendment {
            before: self.repair.map_or(bytes_before, |repair| repair.before),
            after: edited.len(),
            markers: self.markers().len(),
            repairs: self.repair.map(|repair| repair.repairs).unwrap_or_default(),
        });
        (Some(edited.into()), record)
    }
}
