//! One exchange, from the request as it is sent to the verdict.

use super::amend::Amender;
use super::policy::Watching;
use crate::base::doubt::Doubt;
use crate::base::notice::Notice;
use crate::base::reason::Reason;
use crate::json::Splice;
use crate::observe::cache::{CacheWatch, LayoutReader, Timing};
use crate::observe::cut::{Outcome, Shape, Stated, Verdict};
use crate::observe::detector::Detector;
use crate::response::{Ending, ResponseHead, ResponseScanner, Usage, UsageFilter};
use crate::wire::{self, Aim, ErrorApi, Event, Format, Purpose, Route, Server};
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

/// A prompt's size that comes another way than in the response.
pub(crate) type SpareCount = Arc<OnceLock<u64>>;

/// One exchange under watch. Its memory is bounded whatever the response's size.
///
/// Dropped before it has a verdict, it leaves no anchor.
pub struct Watch {
    detector: Detector,
    stated: Stated,
    shape: Result<Shape, Doubt>,
    format: Option<Format>,
    tag: Option<String>,
    amended_body: Option<String>,
    is_stream: bool,
    scanner: ResponseScanner,
    filter: Option<UsageFilter>,
    /// Those that apply, whether they have been given before or not.
    notices: Vec<Notice>,
    is_inner: bool,
    cache: Option<CacheWatch>,
    pub(crate) timing: Timing,
    pub(crate) is_counted_on: bool,
    expects_growth: bool,
    spare_count: Option<SpareCount>,
    pub(crate) errors: Option<&'static ErrorApi>,
    verdict: Option<Verdict>,
}

impl Watch {
    /// The watch for a request whose body was not read. It has its verdict as soon as there is a
    /// response.
    pub(super) fn unread(watching: &Watching, tag: Option<String>) -> Self {
        Self {
            detector: watching.detector.clone(),
            stated: watching.stated,
            shape: Err(Doubt::UnreadRequest),
            format: None,
            tag,
            amended_body: None,
            is_stream: false,
            scanner: ResponseScanner::new(None),
            filter: None,
            notices: Vec::new(),
            is_inner: watching.is_inner,
            cache: None,
            timing: Timing::default(),
            is_counted_on: watching.asks_for_protection(),
            expects_growth: watching.expects_growth(),
            spare_count: None,
            errors: None,
            verdict: None,
        }
    }

    pub(super) fn begin(
        watching: &Watching,
        route: &Route,
        body: &[u8],
        tag: Option<String>,
    ) -> Self {
        let mut watch = Self {
            format: Some(route.format()),
            is_stream: route.streams,
            errors: Some(route.errors()),
            scanner: ResponseScanner::new(Some(&route.api().response)),
            ..Self::unread(watching, tag)
        };
        watch.shape = if route.purpose == Purpose::Prepare {
            Err(Doubt::NotGeneration)
        } else {
            watch
                .read_request(watching, route, body)
                .map_err(|_| Doubt::UnreadRequest)
        };
        if watch.shape.is_ok() && watching.cannot_prevent_cut(route) {
            watch.notices.push(Notice::CannotPreventCut);
        }
        watch
    }

    /// One read feeds the observers and finds the fields to amend.
    fn read_request(
        &mut self,
        watching: &Watching,
        route: &Route,
        body: &[u8],
    ) -> Result<Shape, Reason> {
        if body.len() > watching.body_limit {
            return Err(Reason::TooLarge);
        }
        let body = wire::text(body)?;
        let amendments = route.api().amendments.iter();
        let wanted = amendments.filter(|amendment| watching.amends(route, amendment.aim));
        let mut amenders: Vec<Amender> = wanted.map(Amender::new).collect();
        let mut shape_reader = self.detector.shape_reader();
        let conversations = watching
            .detector
            .conversations()
            .filter(|_| !self.is_inner && route.purpose != Purpose::Embed);
        let mut layout_reader = conversations.map(|_| LayoutReader::new(route));
        wire::read(route.api(), body, &mut |event| {
            if let Event::Item { key, value, .. } = event {
                amenders
                    .iter_mut()
                    .for_each(|amender| amender.take(key, value));
            }
            let fingerprint = event.fingerprint();
            shape_reader.take(event, fingerprint);
            if let Some(reader) = &mut layout_reader {
                reader.take(event, fingerprint);
            }
        })?;
        let shape = shape_reader.finish(route)?;
        self.cache = conversations
            .zip(layout_reader)
            .and_then(|(conversations, reader)| {
                CacheWatch::begin(conversations, reader, route, body)
            });
        if shape.has_format {
            self.scanner.look_for_thinking();
        }

        let mut splice = Splice::new(body);
        for amender in amenders {
            if amender.edit(body, &mut splice) && amender.aim() == Aim::AskForUsage {
                self.filter = Some(UsageFilter::default());
            }
        }
        self.amended_body = splice.finish()?;
        Ok(shape)
    }

    /// The body to send instead, if [`Settings::ask_for_usage`](crate::Settings::ask_for_usage) or
    /// [`Settings::prevent_cut`](crate::Settings::prevent_cut) changed it.
    pub fn take_body(&mut self) -> Option<Vec<u8>> {
        self.amended_body.take().map(String::into_bytes)
    }

    /// Says when the request was sent. Without that, a cache miss is never put down to expiry.
    pub fn set_time(&mut self, sent: SystemTime) {
        self.timing.began = Some(sent);
    }

    /// For the faces, which send the request now. It spares the clock if the cache is not watched.
    pub(crate) fn start_clock(&mut self) {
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
        self.begin_response(&ResponseHead::new(status, headers));
    }

    /// Tells what a growing window has given to the request. Call it before the response's head.
    pub(crate) fn note_growth(&mut self, window: Option<u64>, count: Option<SpareCount>) {
        self.stated.given_window = window;
        self.spare_count = count;
    }

    /// Tells that no layer has grown the window.
    pub(crate) fn note_no_growth(&mut self) {
        if self.expects_growth {
            self.notices.push(Notice::NoWindowLayer);
        }
    }

    pub(super) fn begin_response(&mut self, head: &ResponseHead) {
        self.is_stream |= head.is_stream;
        let can_filter = head.is_sse && head.encoding.is_empty();
        if !can_filter {
            self.filter = None;
        }
        self.scanner.begin(head);
        self.scan(&[]);
    }

    /// Whether the response is a stream, by its route and its headers.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// Whether [`feed`](Self::feed) may change the response, which makes its `Content-Length`
    /// wrong.
    pub fn changes_response(&self) -> bool {
        self.filter.is_some()
    }

    /// Reads the next chunk of the response, split anywhere, and returns the bytes to pass on.
    /// These are the chunk itself, unless
    /// [`Settings::ask_for_usage`](crate::Settings::ask_for_usage) added an event that the client
    /// did not ask for.
    pub fn feed<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        self.scan(chunk);
        match &mut self.filter {
            Some(filter) => filter.pass(chunk),
            None => chunk.into(),
        }
    }

    /// At the response's end: the bytes of an unfinished line that [`feed`](Self::feed) still
    /// holds. There are none unless it changes the response.
    pub fn flush(&mut self) -> Vec<u8> {
        self.filter
            .as_mut()
            .map(UsageFilter::flush)
            .unwrap_or_default()
    }

    /// The verdict, once the protocol's last event has been fed.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    /// Says that the response has ended, and gives the verdict.
    pub fn finish(&mut self) -> &Verdict {
        self.settle(self.scanner.end())
    }

    /// Says that the exchange stopped early, and gives the verdict: `unknown`, unless there was one
    /// already.
    pub fn give_up(&mut self, doubt: Doubt) -> &Verdict {
        self.settle(Ending::Unknown(doubt))
    }

    fn scan(&mut self, chunk: &[u8]) {
        if self.verdict.is_none()
            && let Some(ending) = self.scanner.feed(chunk)
        {
            self.settle(ending);
        }
    }

    fn settle(&mut self, ending: Ending) -> &Verdict {
        self.verdict.get_or_insert_with(|| {
            let shape = self.shape.as_ref().map_err(|doubt| *doubt);
            let ending = match (
                ending,
                self.spare_count.as_ref().and_then(|count| count.get()),
            ) {
                (Ending::Unknown(Doubt::NoUsage), Some(&processed)) => Ending::Usage(Usage {
                    processed,
                    is_ollama: true,
                    ..Usage::default()
                }),
                _ => ending,
            };
            let verdict = self.detector.cuts().judge(shape, ending, self.stated);
            let mut notices = std::mem::take(&mut self.notices);
            match verdict.outcome {
                Outcome::Unknown(Doubt::NoUsage) if self.is_stream => {
                    notices.push(Notice::StreamWithoutUsage)
                }
                Outcome::Unknown(Doubt::UnreadResponse) => notices.push(Notice::CompressedResponse),
                _ => {}
            }
            notices.retain(|&notice| !self.is_inner && self.detector.is_new(notice));
            let is_ollama = self.stated.server == Server::Ollama
                || self
                    .format
                    .is_some_and(|format| format.api().server == Server::Ollama);
            let cache = self.cache.take().zip(self.detector.conversations());
            Verdict {
                cache: cache.map(|(cache, conversations)| {
                    cache.finish(conversations, ending, self.timing, is_ollama)
                }),
                format: self.format,
                tag: self.tag.take(),
                notices,
                ..verdict
            }
        })
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch")
            .field("verdict", &self.verdict)
            .finish_non_exhaustive()
    }
}
