//! Watches one response as it passes, and gives the verdict.
//!
//! Each chunk goes to a scanner, which looks for the token count, and then on to the client. A response is changed in
//! two cases: to undo an edit that we made to the request, and to end a stream with an error when its prompt was cut.

use super::config::Config;
use super::prompt::{MessageCheck, Prompt};
use crate::base::doubt::Doubt;
use crate::base::notice::Notice;
use crate::base::platform;
use crate::cache::{CacheWatch, MarkerUse, Timing};
#[cfg(feature = "cli")]
use crate::cut::Findings;
use crate::cut::{Bound, Finality, Outcome, Stated, Verdict, WindowEffects};
use crate::json::Patch;
use crate::local::{Embedded, Fit, Refusal, WindowChoice};
use crate::response::{Ending, ResponseEditor, ResponseHead, ResponseScanner, Usage};
use crate::wire::{self, Route, ServerKind, SetWindowBy};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

/// One exchange under watch. Its memory is bounded whatever the response's size.
///
/// Dropped before it has a verdict, it leaves no anchor.
pub struct Watch {
    prompt: Arc<Prompt>,
    /// For [`take_body`](Self::take_body).
    pub(super) edited_body: Option<Vec<u8>>,
    pub(crate) timing: Timing,
    pub(crate) marker_use: MarkerUse,
    /// What is known of the server and the window so far.
    stated: Stated,
    window: WindowChoice,
    message_check: MessageCheck,
    /// Those that apply, whether they have been given before or not.
    pub(super) notices: Vec<Notice>,
    pub(super) reloads: u64,

    is_stream: bool,
    is_from_llama_server: bool,
    scanner: ResponseScanner,
    editor: Option<ResponseEditor>,
    on_cut: OnCut,
    verdict: Option<Verdict>,
}

/// What a cut does to the response as it passes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnCut {
    Nothing,
    /// The stream is to end with the API's error event.
    EndStream,
    /// It has ended so, and the rest is dropped.
    Ended,
    /// The response is our own error already.
    Refused,
}

/// Before the response.
impl Watch {
    pub(super) fn new(prompt: Arc<Prompt>, message_check: MessageCheck) -> Self {
        Self {
            edited_body: None,
            timing: Timing {
                began: prompt.cache.as_ref().and_then(CacheWatch::marked_at),
                ended: None,
            },
            marker_use: prompt
                .cache
                .as_ref()
                .map(CacheWatch::marker_use)
                .unwrap_or_default(),
            stated: prompt.stated,
            window: WindowChoice::default(),
            message_check,
            notices: Vec::new(),
            reloads: 0,
            is_stream: prompt.route.as_ref().is_some_and(|route| route.streams),
            is_from_llama_server: false,
            scanner: prompt.scanner(),
            editor: None,
            on_cut: OnCut::Nothing,
            verdict: None,
            prompt,
        }
    }

    /// Takes the window that the request is sent with. Returns the edits to `body`, and makes ready to undo them in the
    /// response.
    pub(super) fn give_window(
        &mut self,
        config: &Config,
        window: WindowChoice,
        body: &[u8],
    ) -> Option<Patch> {
        let fields = &self.prompt.fields;
        let edits = self.prompt.field_edits(config, &window);
        if window.server.is_known() {
            self.stated.server = window.server;
        }
        self.stated.given_window = window.window;
        self.stated.digest = window.digest;
        self.stated.fits =
            fields.forbids_cut(&edits) || matches!(window.fit, Fit::Proven | Fit::NeverCut);
        self.window = window;

        let patch = self.prompt.patch(body, &edits)?;
        if edits.asks_for_usage && fields.lacks_usage() {
            self.editor.get_or_insert_default().drops_usage = true;
        }
        if let Some(SetWindowBy::DerivedModel(name)) = &edits.set_by {
            let names = [name, &fields.model].map(|name| wire::model_member(name));
            self.editor.get_or_insert_default().names = Some(names);
        }
        Some(patch)
    }

    /// The body to send instead, if a setting such as [`ask_for_usage`](crate::Settings::ask_for_usage) or
    /// [`mark_cache`](crate::Settings::mark_cache) changed it.
    pub fn take_body(&mut self) -> Option<Vec<u8>> {
        self.edited_body.take()
    }

    /// Says when the request was sent. Without that, a cache miss is never put down to expiry.
    pub fn set_time(&mut self, sent: SystemTime) {
        self.timing.began = Some(sent);
    }

    /// The request leaves now. It spares the clock if the cache is not watched.
    pub(super) fn start_clock(&mut self) {
        if self.prompt.cache.is_some() {
            self.set_time(platform::now());
        }
    }

    /// Tells what asking the server had shown, as a recording states it.
    #[cfg(feature = "cli")]
    pub(crate) fn set_recorded(&mut self, found: Findings) {
        self.stated.given_window = found.window;
        self.stated.fits |= found.fits;
        self.stated.server = found.server.unwrap_or(self.stated.server);
        if found.were_messages_checked {
            self.message_check = MessageCheck::Passed;
        }
    }

    /// Whether the request was given a window, was shown to fit the one that it had, or had its messages checked.
    pub(crate) fn knows_server(&self) -> bool {
        self.stated.given_window.is_some()
            || self.stated.fits
            || self.message_check == MessageCheck::Passed
    }

    /// Whether the settings show that the user counts on verdicts.
    pub(crate) fn is_counted_on(&self) -> bool {
        self.prompt.is_counted_on
    }

    pub(super) fn asks_for_stream(&self) -> bool {
        self.prompt.fields.asks_for_stream
    }
}

/// While a response is held, and may not be the client's.
impl Watch {
    /// Some local servers send a stream as `text/plain`, so the request's word counts too.
    pub(super) fn is_stream_with(&self, head: &ResponseHead) -> bool {
        self.is_stream || head.is_stream || (self.asks_for_stream() && head.is_success())
    }

    /// Whether the response may yet be turned into an error.
    pub(super) fn may_refuse(&self) -> bool {
        self.prompt.fail_on_cut || self.window.fit == Fit::Unproven
    }

    /// Whether an error with this head may be llama-server's refusal of a long prompt, which we put into other words.
    pub(super) fn rewords(&self, head: &ResponseHead) -> bool {
        let is_llama_server =
            head.is_from_llama_server || self.window.server == ServerKind::LlamaServer;
        is_llama_server && self.window.may_be_llama_server() && self.prompt.rewords_overflow()
    }

    pub(super) fn new_scanner(&self) -> ResponseScanner {
        self.prompt.scanner()
    }

    /// The verdict that a response with this ending would get. It leaves no anchor.
    pub(super) fn preview(
        &mut self,
        head: &ResponseHead,
        ending: Ending,
        has_ollamas_fingerprint: Option<bool>,
    ) -> Verdict {
        self.learn_server(head);
        self.stated = self.stated.with_fingerprint(has_ollamas_fingerprint);
        self.judge(ending, Finality::Preview)
    }

    /// The error to give in place of a held response, if any. The verdict stays that response's, unless we guard the window.
    pub(super) fn refuse_held(
        &mut self,
        head: &ResponseHead,
        preview: &Verdict,
        ending: Ending,
    ) -> Option<Refusal> {
        let reworded = || Refusal::reworded(preview).filter(|_| self.rewords(head));
        let refusal = self.refusal_for(preview).or_else(reworded)?;
        if !self.guards_by_response() {
            self.conclude(ending);
        }
        Some(refusal)
    }

    /// Makes ready for a response that we have written from Ollama's answer to a call that forbade cuts.
    pub(super) fn expect_own_success(&mut self, embedded: &Embedded) {
        self.window.unaided = embedded.unaided;
        self.stated.server = ServerKind::Ollama;
        self.stated.given_window = embedded.window;
        self.stated.fits = true;
    }

    /// Makes ready for an error of ours. `window` is the largest that there was.
    pub(super) fn expect_own_refusal(&mut self, window: Option<u64>) {
        self.stated.given_window = window.or(self.stated.given_window);
        self.window.fingerprint_recorder = None;
        self.editor = None;
        self.on_cut = OnCut::Refused;
    }

    /// Whether cuts are forbidden, and only the response can show that Ollama made one.
    fn guards_by_response(&self) -> bool {
        self.window.fit == Fit::Unproven && self.stated.server == ServerKind::Ollama
    }

    fn refusal_for(&self, verdict: &Verdict) -> Option<Refusal> {
        // A suspicion is no ground for failing a request.
        if !verdict.is_cut() {
            return None;
        }
        // A reply that has outrun the window is no fault of the prompt's.
        let is_prompts_cut = verdict.outcome != Outcome::Cut(Bound::Reply);
        let detail = if self.guards_by_response() && is_prompts_cut {
            match self.window.notice {
                Some(cause) => format!("{verdict}. Cause: {}", cause.message()),
                None => verdict.to_string(),
            }
        } else if self.prompt.fail_on_cut {
            verdict.to_string()
        } else {
            return None;
        };
        Some(Refusal {
            kind: verdict.as_error(),
            detail,
            window: None,
        })
    }
}

/// As the response passes.
impl Watch {
    /// Takes the response's status and headers. Call it once, before [`feed`](Self::feed).
    pub fn respond<'h>(
        &mut self,
        status: u16,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) {
        let head = ResponseHead::new(status, headers);
        self.is_stream = self.is_stream_with(&head);
        self.learn_server(&head);
        let can_edit = head.is_success() && head.encoding.is_empty();
        if !can_edit {
            self.editor = None;
        } else if self.is_stream && self.may_refuse() && self.on_cut != OnCut::Refused {
            self.on_cut = OnCut::EndStream;
            self.editor.get_or_insert_default();
        }
        self.scanner.begin(&head);
        self.scan(&[]);
    }

    fn learn_server(&mut self, head: &ResponseHead) {
        self.is_from_llama_server = head.is_from_llama_server;
        if head.is_from_llama_server {
            self.stated.server = ServerKind::LlamaServer;
        }
    }

    /// Whether the response is a stream, by the request, its route and the response's headers.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// Whether [`feed`](Self::feed) may change the response, which makes its `Content-Length` wrong.
    pub fn changes_response(&self) -> bool {
        self.editor.is_some()
    }

    /// Whether a proven cut reaches the client as the API's own error.
    pub(crate) fn answers_cuts(&self) -> bool {
        self.prompt.fail_on_cut && self.on_cut != OnCut::Nothing
    }

    /// Reads the next chunk of the response, split anywhere, and returns the bytes to pass on. These are the chunk
    /// itself, unless it [changes the response](Self::changes_response).
    pub fn feed<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        self.scan(chunk);
        self.edit(chunk).map_or(chunk.into(), Cow::Owned)
    }

    /// At the response's end: the bytes of an unfinished event that [`feed`](Self::feed) still
    /// holds. There are none unless it changes the response.
    pub fn flush(&mut self) -> Vec<u8> {
        let mut last = self.edit(&[]).unwrap_or_default();
        last.extend(self.editor.iter_mut().flat_map(ResponseEditor::flush));
        last
    }

    /// How many of the last bytes that were fed have not been passed on.
    #[cfg(promptpress_wasm)]
    pub(crate) fn held_bytes(&self) -> usize {
        self.editor.as_ref().map_or(0, |editor| editor.held_input)
    }

    /// `None` if the chunk goes on as it is.
    fn edit(&mut self, chunk: &[u8]) -> Option<Vec<u8>> {
        self.editor.as_ref()?;
        let refusal = match (self.on_cut, &self.verdict) {
            (OnCut::Ended, _) => return Some(Vec::new()),
            (OnCut::EndStream, Some(verdict)) => self.refusal_for(verdict),
            _ => None,
        };
        // An error can only follow a whole event. A stream that will get none is never held for that.
        let may_get_error = self.prompt.fail_on_cut || self.guards_by_response();
        let errors = self.prompt.route.as_ref()?.errors();
        let editor = self.editor.as_mut()?;
        editor.keeps_events_whole = self.on_cut == OnCut::EndStream && may_get_error;
        let Some(refusal) = refusal else {
            return Some(editor.pass(chunk));
        };
        self.on_cut = OnCut::Ended;
        Some(editor.end_with(chunk, errors.last_event(refusal.kind, &refusal.detail)))
    }

    /// The verdict, once the protocol's last event has been fed.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    /// Says that the response has ended, and gives the verdict.
    pub fn finish(&mut self) -> &Verdict {
        self.conclude(self.scanner.end())
    }

    /// Says that the exchange stopped early, and gives the verdict: `unknown`, unless there was one already.
    pub fn give_up(&mut self, doubt: Doubt) -> &Verdict {
        self.conclude(Ending::Unknown(doubt))
    }

    fn scan(&mut self, chunk: &[u8]) {
        if self.verdict.is_some() {
            return;
        }
        let ending = self.scanner.feed(chunk);
        if let Some(has_fingerprint) = self.scanner.has_ollamas_fingerprint() {
            self.stated = self.stated.with_fingerprint(Some(has_fingerprint));
            if let Some(recorder) = self.window.fingerprint_recorder.take() {
                recorder.record(match has_fingerprint {
                    true => ServerKind::Ollama,
                    false if self.is_from_llama_server => ServerKind::LlamaServer,
                    false => ServerKind::Other,
                });
            }
        }
        if let Some(ending) = ending {
            self.conclude(ending);
        }
    }

    /// The first ending decides.
    fn conclude(&mut self, ending: Ending) -> &Verdict {
        let verdict = self
            .verdict
            .take()
            .unwrap_or_else(|| self.final_verdict(ending));
        self.verdict.insert(verdict)
    }

    fn judge(&self, ending: Ending, finality: Finality) -> Verdict {
        let shape = self.prompt.shape.as_ref().map_err(|doubt| *doubt);
        self.prompt
            .detector
            .cuts()
            .judge(shape, ending, self.stated, finality)
    }

    /// It also leaves in the detector what the next request of the conversation is compared with.
    fn final_verdict(&self, ending: Ending) -> Verdict {
        let prompt = &self.prompt;
        let verdict = self.judge(ending, Finality::Final);
        if let (Some(recorder), Ending::Usage(usage)) = (&self.window.usage_recorder, ending)
            && !usage.is_sum
            && !usage.is_provisional
        {
            let is_whole = verdict.outcome == Outcome::Clear;
            recorder.record(usage.processed, usage.reply.unwrap_or(0), is_whole);
        }
        let finish = |cache: &CacheWatch| {
            cache.finish(
                prompt.detector.conversations(),
                ending,
                self.timing,
                self.marker_use,
                self.stated.server.is_known(),
            )
        };
        let outcome = match verdict.outcome {
            Outcome::Clear if prompt.doubts_messages(self.stated.server, self.message_check) => {
                Outcome::Unknown(Doubt::MessagesInDoubt)
            }
            outcome => outcome,
        };
        let usage = match ending {
            Ending::Usage(usage) => usage,
            _ => Usage::default(),
        };
        let whole_prompt = verdict.processed.filter(|_| !verdict.is_too_long());
        Verdict {
            outcome,
            window_effects: WindowEffects {
                prevented_cut: whole_prompt
                    .and_then(|tokens| self.window.unaided.would_be_cut(tokens)),
                reloads: self.reloads,
            },
            were_messages_checked: self.message_check == MessageCheck::Passed,
            cache: prompt.cache.as_ref().map(finish),
            format: prompt.route.as_ref().map(Route::format),
            tag: prompt.tag.clone(),
            notices: self.new_notices(outcome),
            billed: usage.billed,
            price_class: usage.price_class,
            ..verdict
        }
    }

    /// Those that the detector has not given yet.
    fn new_notices(&self, outcome: Outcome) -> Vec<Notice> {
        let mut notices = self.notices.clone();
        let has_response = self.scanner.has_ollamas_fingerprint().is_some();
        if has_response && self.stated.server == ServerKind::Ollama {
            notices.extend(self.window.notice);
        }
        if let MessageCheck::Failed(notice) = self.message_check
            && has_response
            && self
                .prompt
                .doubts_messages(self.stated.server, self.message_check)
        {
            notices.push(notice);
        }
        match outcome {
            Outcome::Unknown(Doubt::NoUsage) if self.is_stream => {
                notices.push(Notice::StreamWithoutUsage)
            }
            Outcome::Unknown(Doubt::UnreadResponse) => notices.push(Notice::CompressedResponse),
            _ => {}
        }
        notices.retain(|&notice| self.prompt.detector.is_new(notice));
        notices
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch")
            .field("verdict", &self.verdict)
            .finish_non_exhaustive()
    }
}
