//! One exchange, from the request as it is sent to the verdict.

use super::config::Config;
use super::window::{Fit, ServerNote, WindowChoice};
use crate::base::doubt::Doubt;
use crate::base::notice::Notice;
use crate::base::reason::Reason;
use crate::json::Splice;
use crate::observe::cache::{CacheWatch, LayoutReader, Timing};
use crate::observe::cut::{Finality, Forecast, Outcome, Shape, Stated, Verdict};
use crate::observe::detector::Detector;
use crate::response::{Ending, ResponseEditor, ResponseHead, ResponseScanner};
use crate::wire::{
    self, ErrorApi, Event, FieldEdits, Marker, Purpose, RequestFields, Route, ServerKind,
    WindowCarrier,
};
use std::borrow::Cow;
use std::fmt;
use std::time::SystemTime;

/// One exchange under watch. Its memory is bounded whatever the response's size.
///
/// Dropped before it has a verdict, it leaves no anchor.
pub struct Watch {
    detector: Detector,
    stated: Stated,
    route: Option<Route>,
    shape: Result<Shape, Doubt>,
    pub(super) fields: RequestFields,
    cache: Option<CacheWatch>,
    pub(super) markers: Vec<Marker>,
    pub(crate) timing: Timing,
    tag: Option<String>,
    pub(super) edited_body: Option<Vec<u8>>,
    is_stream: bool,
    scanner: ResponseScanner,
    editor: Option<ResponseEditor>,
    ends_on_cut: bool,
    /// An error of ours has ended the stream.
    has_ended: bool,
    /// Those that apply, whether they have been given before or not.
    pub(super) notices: Vec<Notice>,
    /// One more, if the server proves to be Ollama.
    notice_for_ollama: Option<Notice>,
    server_note: Option<ServerNote>,
    pub(crate) is_counted_on: bool,
    verdict: Option<Verdict>,
}

impl Watch {
    /// The watch for a request whose body was not read. It has its verdict as soon as there is a response.
    pub(super) fn unread(detector: &Detector, config: &Config, tag: Option<&String>) -> Self {
        Self {
            detector: detector.clone(),
            stated: Stated {
                window: config.stated_window,
                ..Stated::default()
            },
            route: None,
            shape: Err(Doubt::UnreadRequest),
            fields: RequestFields::default(),
            cache: None,
            markers: Vec::new(),
            timing: Timing::default(),
            tag: tag.cloned(),
            edited_body: None,
            is_stream: false,
            scanner: ResponseScanner::new(None),
            editor: None,
            ends_on_cut: false,
            has_ended: false,
            notices: Vec::new(),
            notice_for_ollama: None,
            server_note: None,
            is_counted_on: config.asks_for_protection(),
            verdict: None,
        }
    }

    pub(super) fn begin(
        detector: &Detector,
        config: &Config,
        tag: Option<&String>,
        route: &Route,
        body: &[u8],
    ) -> Self {
        let mut watch = Self {
            route: Some(route.clone()),
            is_stream: route.streams,
            ..Self::unread(detector, config, tag)
        };
        watch.stated.server = route.server_kind(config.server);
        watch.shape = if route.purpose == Purpose::Prepare {
            Err(Doubt::NotGeneration)
        } else {
            watch
                .read_request(config, route, body)
                .map_err(|_| Doubt::UnreadRequest)
        };
        watch.scanner = watch.new_scanner();
        let forbids_cuts = config.forbids_cuts() && config.may_edit_fields(route);
        watch.notice_for_ollama =
            (forbids_cuts && !route.is_ollamas()).then_some(Notice::CannotPreventCut);
        watch
    }

    /// One read feeds the observers and finds the fields.
    fn read_request(
        &mut self,
        config: &Config,
        route: &Route,
        body: &[u8],
    ) -> Result<Shape, Reason> {
        if body.len() > config.body_limit {
            return Err(Reason::TooLarge);
        }
        let body = wire::text(body)?;
        let mut fields = RequestFields::new(route);
        let mut shape_reader = self.detector.shape_reader();
        let mut layout_reader = config
            .watches_cache(route)
            .then(|| LayoutReader::new(route, body));
        wire::read(route.api(), body, &mut |event| {
            if let Event::Item {
                key,
                index: None,
                value,
            } = event
            {
                fields.take(body, key, value);
            }
            let fingerprint = event.fingerprint();
            shape_reader.take(event, fingerprint);
            if let Some(reader) = &mut layout_reader {
                reader.take(event, fingerprint);
            }
        })?;
        let shape = shape_reader.finish(route)?;
        self.fields = fields;
        self.cache = layout_reader
            .and_then(|reader| CacheWatch::begin(self.detector.conversations(), reader, route));
        Ok(shape)
    }

    fn new_scanner(&self) -> ResponseScanner {
        let mut scanner =
            ResponseScanner::new(self.route.as_ref().map(|route| &route.api().response));
        if self.shape.as_ref().is_ok_and(|shape| shape.has_format) {
            scanner.look_for_thinking();
        }
        scanner
    }

    pub(super) fn server(&self) -> ServerKind {
        self.stated.server
    }

    pub(super) fn forecast(&self) -> Option<Forecast> {
        self.shape.as_ref().ok()?.forecast()
    }

    pub(crate) fn errors(&self) -> Option<&'static ErrorApi> {
        self.route.as_ref().map(Route::errors)
    }

    /// Chooses the cache markers for the body that was read.
    pub(super) fn mark(&mut self, body: &[u8]) {
        self.start_clock();
        if let (Some(cache), Some(now)) = (&mut self.cache, self.timing.began) {
            self.markers = cache.mark(self.detector.conversations(), body, now);
        }
    }

    pub(super) fn note_refused_markers(&mut self) {
        self.cache.iter_mut().for_each(CacheWatch::note_refusal);
    }

    /// Edits the body that was read, if there is anything to do, and makes ready to undo that in the response.
    pub(super) fn edit_fields(&mut self, body: &[u8], edits: &FieldEdits) -> Option<Vec<u8>> {
        self.editor = None;
        self.stated.fits = self.fields.forbids_cut(edits);
        if self.markers.is_empty() && !self.fields.are_changed_by(edits) {
            return None;
        }
        if edits.asks_for_usage && self.fields.lacks_usage() {
            self.editor.get_or_insert_default().drops_usage = true;
        }
        if let Some(WindowCarrier::DerivedModel(name)) = &edits.carrier {
            self.editor.get_or_insert_default().names =
                Some([name, &self.fields.model].map(|name| wire::model_member(name)));
        }
        let body = wire::text(body).ok()?;
        let mut splice = Splice::new(body);
        self.fields.edit(body, edits, &mut splice);
        self.markers
            .iter()
            .for_each(|marker| marker.write(body, &mut splice));
        splice.finish().ok()?.map(String::into_bytes)
    }

    /// Takes what asking the server has brought.
    pub(super) fn follow(&mut self, choice: WindowChoice) {
        if choice.server == ServerKind::Ollama {
            self.stated.server = ServerKind::Ollama;
        }
        self.set_window(choice.window);
        self.stated.fits |= matches!(choice.fit, Fit::Proven | Fit::NeverCut);
        self.stated.digest = choice.digest;
        self.ends_on_cut = choice.fit == Fit::Unproven;
        self.notice_for_ollama = choice.notice;
        self.server_note = choice.server_note;
    }

    /// Tells which window the request was given.
    pub(crate) fn set_window(&mut self, window: Option<u64>) {
        self.stated.given_window = window;
    }

    /// Tells that a recorded request was shown to fit.
    #[cfg(feature = "cli")]
    pub(crate) fn set_shown_to_fit(&mut self) {
        self.stated.fits = true;
    }

    /// Makes ready for a response of ours, and tells whether the client has asked for a stream.
    pub(super) fn take_own_response(&mut self) -> bool {
        (self.editor, self.ends_on_cut, self.server_note) = (None, false, None);
        self.fields.asks_for_stream
    }

    /// Whether the request was given a window, or shown to fit the one that it had.
    pub(crate) fn knows_window(&self) -> bool {
        self.stated.given_window.is_some() || self.stated.fits
    }

    /// The verdict that a response would get, and the server that it would show.
    pub(super) fn preview(&self, head: &ResponseHead, body: &[u8]) -> (Verdict, ServerKind) {
        let mut scanner = self.new_scanner();
        scanner.begin(head);
        let ending = scanner.feed(body).unwrap_or_else(|| scanner.end());
        let stated = self.stated.with_marks(scanner.has_ollamas_marks());
        (self.judge(ending, stated, Finality::Preview), stated.server)
    }

    fn judge(&self, ending: Ending, stated: Stated, finality: Finality) -> Verdict {
        let shape = self.shape.as_ref().map_err(|doubt| *doubt);
        self.detector.cuts().judge(shape, ending, stated, finality)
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
        if self.cache.is_some() {
            self.set_time(SystemTime::now());
        }
    }

    /// Takes the response's status and headers. Call it once, before [`feed`](Self::feed).
    pub fn respond<'h>(
        &mut self,
        status: u16,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) {
        let head = ResponseHead::new(status, headers);
        self.is_stream |= head.is_stream;
        let can_edit = head.is_success() && head.encoding.is_empty();
        self.ends_on_cut &= can_edit && self.is_stream;
        if self.ends_on_cut {
            self.editor.get_or_insert_default();
        } else if !can_edit {
            self.editor = None;
        }
        self.scanner.begin(&head);
        self.scan(&[]);
    }

    /// Whether the response is a stream, by its route and its headers.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// Whether [`feed`](Self::feed) may change the response, which makes its `Content-Length` wrong.
    pub fn changes_response(&self) -> bool {
        self.editor.is_some()
    }

    /// Reads the next chunk of the response, split anywhere, and returns the bytes to pass on. These are the chunk
    /// itself, unless it [changes the response](Self::changes_response) to undo an edit to the request.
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

    fn edit(&mut self, chunk: &[u8]) -> Option<Vec<u8>> {
        let (errors, editor) = (self.errors()?, self.editor.as_mut()?);
        // Another server's stream is never held.
        editor.keeps_events_whole = self.ends_on_cut && self.stated.server == ServerKind::Ollama;
        Some(match &self.verdict {
            _ if self.has_ended => Vec::new(),
            Some(verdict)
                if editor.keeps_events_whole
                    && verdict.is_too_long()
                    && verdict.outcome != Outcome::Overflow =>
            {
                self.has_ended = true;
                editor.end_with(
                    chunk,
                    errors.last_event(verdict.as_error(), &verdict.to_string()),
                )
            }
            _ => editor.pass(chunk),
        })
    }

    /// The verdict, once the protocol's last event has been fed.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    /// Says that the response has ended, and gives the verdict.
    pub fn finish(&mut self) -> &Verdict {
        self.settle(self.scanner.end())
    }

    /// Says that the exchange stopped early, and gives the verdict: `unknown`, unless there was one already.
    pub fn give_up(&mut self, doubt: Doubt) -> &Verdict {
        self.settle(Ending::Unknown(doubt))
    }

    fn scan(&mut self, chunk: &[u8]) {
        if self.verdict.is_some() {
            return;
        }
        let ending = self.scanner.feed(chunk);
        if let Some(has_marks) = self.scanner.has_ollamas_marks() {
            self.stated = self.stated.with_marks(Some(has_marks));
            self.server_note
                .take()
                .into_iter()
                .for_each(|note| note.learn(has_marks));
            if self.stated.server == ServerKind::Ollama {
                self.notices.extend(self.notice_for_ollama.take());
            }
        }
        if let Some(ending) = ending {
            self.settle(ending);
        }
    }

    fn settle(&mut self, ending: Ending) -> &Verdict {
        let verdict = self.verdict.take().unwrap_or_else(|| self.conclude(ending));
        self.verdict.insert(verdict)
    }

    fn conclude(&mut self, ending: Ending) -> Verdict {
        let verdict = self.judge(ending, self.stated, Finality::Final);
        let mut notices = std::mem::take(&mut self.notices);
        match verdict.outcome {
            Outcome::Unknown(Doubt::NoUsage) if self.is_stream => {
                notices.push(Notice::StreamWithoutUsage)
            }
            Outcome::Unknown(Doubt::UnreadResponse) => notices.push(Notice::CompressedResponse),
            _ => {}
        }
        notices.retain(|&notice| self.detector.is_new(notice));
        let is_ollama = self.stated.server == ServerKind::Ollama;
        Verdict {
            cache: self.cache.take().map(|cache| {
                cache.finish(
                    self.detector.conversations(),
                    ending,
                    self.timing,
                    is_ollama,
                )
            }),
            format: self.route.as_ref().map(Route::format),
            tag: self.tag.take(),
            notices,
            billed: match ending {
                Ending::Usage(usage) => usage.billed,
                _ => verdict.billed,
            },
            ..verdict
        }
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch")
            .field("verdict", &self.verdict)
            .finish_non_exhaustive()
    }
}
