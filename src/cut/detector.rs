use super::response::{Ending, Reader, UsageFilter};
use super::rule::{self, Background};
use super::store::Store;
use super::{Doubt, Floor, Outcome, Shape, Verdict, ask};
use crate::reason::Reason;
use crate::settings::{self, Server, Settings};
use crate::wire::{self, Format, Purpose, Route};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// Judges exchanges, and keeps the anchors of their conversations. Clones share them, also between threads.
#[derive(Clone)]
pub struct Detector {
    shared: Arc<Shared>,
    floor: Option<Arc<dyn Floor>>,
}

struct Shared {
    settings: Settings,
    may_change_requests: bool,
    store: Store,
}

impl Detector {
    /// A detector that has seen nothing yet.
    pub fn new(settings: Settings) -> Self {
        let may_change_requests = !settings.dry_run && !settings::is_switched_off();
        let store = Store::new(settings.anchor_bytes.unwrap_or(16 << 20));
        Self {
            shared: Arc::new(Shared {
                settings,
                may_change_requests,
                store,
            }),
            floor: None,
        }
    }

    /// Uses a floor of your own instead of the built-in one. It must hold for every model that is asked.
    #[must_use]
    pub fn with_floor(self, floor: impl Floor + 'static) -> Self {
        Self {
            floor: Some(Arc::new(floor)),
            ..self
        }
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// Reads a request's shape with this detector's floor.
    pub fn shape(&self, route: &Route, body: &[u8]) -> Result<Shape, Reason> {
        if body.len() > self.settings().body_limit() {
            return Err(Reason::TooLarge);
        }
        Shape::read_with(route, body, self.floor.clone())
    }

    /// Begins to watch an exchange. `body` is the request as it is sent, so after any rewriting.
    pub fn begin(&self, route: &Route, body: &[u8]) -> Watch {
        self.begin_with(route, body, true)
    }

    pub(crate) fn begin_with(&self, route: &Route, body: &[u8], may_change: bool) -> Watch {
        let shape = match route.purpose {
            Purpose::Prepare => Err(Doubt::NotGeneration),
            _ => self.shape(route, body).map_err(|_| Doubt::UnreadRequest),
        };
        let may_change = may_change
            && self.shared.may_change_requests
            && shape.is_ok()
            && route.sealed().is_none();
        let change = match route.format() {
            Format::Ollama if self.settings().prevent_cut => {
                Some(ask::forbid_truncation as fn(&str) -> Option<String>)
            }
            Format::OpenAiChat if self.settings().ask_for_usage => Some(ask::include_usage as _),
            _ => None,
        };
        let new_body = change
            .filter(|_| may_change)
            .and_then(|change| change(wire::text(body).ok()?));
        Watch {
            filter: (new_body.is_some() && route.format() == Format::OpenAiChat)
                .then(UsageFilter::default),
            new_body,
            shape,
            format: Some(route.format()),
            is_stream: route.streams,
            reader: Reader::new(route.format()),
            ..self.unread()
        }
    }

    /// The watch for a request whose body was not read. It has its verdict as soon as there is a response.
    pub(crate) fn unread(&self) -> Watch {
        Watch {
            shared: Arc::clone(&self.shared),
            shape: Err(Doubt::UnreadRequest),
            format: None,
            tag: None,
            new_body: None,
            filter: None,
            is_stream: false,
            reader: Reader::Unreadable,
            verdict: None,
        }
    }
}

impl Default for Detector {
    fn default() -> Self {
        Self::new(Settings::new())
    }
}

/// One exchange under watch. Its memory is bounded whatever the response's size.
///
/// Dropped before it has a verdict, it leaves no anchor.
pub struct Watch {
    shared: Arc<Shared>,
    shape: Result<Shape, Doubt>,
    format: Option<Format>,
    pub(crate) tag: Option<String>,
    new_body: Option<String>,
    filter: Option<UsageFilter>,
    is_stream: bool,
    reader: Reader,
    verdict: Option<Verdict>,
}

impl Watch {
    /// The body to send instead, if [`Settings::ask_for_usage`] or [`Settings::prevent_cut`] changed it.
    pub fn take_body(&mut self) -> Option<Vec<u8>> {
        self.new_body.take().map(String::into_bytes)
    }

    /// Takes the response's status and headers. Call it once, before [`feed`](Self::feed).
    pub fn respond<'h>(
        &mut self,
        status: u16,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) {
        let (mut encoding, mut is_sse) = (String::new(), false);
        for (name, value) in headers {
            let lower = || String::from_utf8_lossy(value.trim_ascii()).to_ascii_lowercase();
            if name.eq_ignore_ascii_case("content-encoding") && lower() != "identity" {
                encoding += &lower();
            } else if name.eq_ignore_ascii_case("content-type") {
                let kind = lower();
                is_sse = kind.contains("event-stream");
                self.is_stream |= is_sse || kind.contains("ndjson") || kind.contains("eventstream");
            }
        }
        self.filter.take_if(|_| !is_sse || !encoding.is_empty());
        self.reader.begin(status, &encoding);
        self.feed(&[]);
    }

    /// Whether the response is a stream, by its route and its headers.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// Whether [`feed`](Self::feed) may change the response, which makes its `Content-Length` wrong.
    pub fn changes_response(&self) -> bool {
        self.filter.is_some()
    }

    /// Reads the next chunk of the response, split anywhere, and returns the bytes to pass on. These are the
    /// chunk itself, unless [`Settings::ask_for_usage`] added an event that the client did not ask for.
    pub fn feed<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        if self.verdict.is_none()
            && let Some(ending) = self.reader.feed(chunk)
        {
            self.settle(ending);
        }
        self.filter
            .as_mut()
            .map_or(chunk.into(), |filter| filter.pass(chunk))
    }

    /// At the response's end: the bytes of an unfinished line that [`feed`](Self::feed) still holds. There are
    /// none unless it changes the response.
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
        let ending = self.reader.end();
        self.settle(ending)
    }

    /// Says that the exchange stopped early, and gives the verdict: `unknown`, unless there was one already.
    pub fn give_up(&mut self, doubt: Doubt) -> &Verdict {
        self.settle(Ending::Unknown(doubt))
    }

    fn settle(&mut self, ending: Ending) -> &Verdict {
        let Self {
            shared,
            shape,
            format,
            tag,
            verdict,
            ..
        } = self;
        let shape = shape.as_ref().map_err(|doubt| *doubt);
        verdict.get_or_insert_with(|| Verdict {
            tag: tag.take(),
            ..shared.judge(shape, *format, ending)
        })
    }
}

impl Shared {
    fn judge(
        &self,
        shape: Result<&Shape, Doubt>,
        format: Option<Format>,
        ending: Ending,
    ) -> Verdict {
        let is_ollama = self.settings.server == Server::Ollama;
        let mut background = Background {
            is_ollama,
            stated_window: self.settings.window,
            ..Background::default()
        };
        let plain = |outcome| match shape {
            Ok(shape) => rule::about(shape, outcome, background),
            Err(_) => Verdict {
                format,
                ..Verdict::new(outcome)
            },
        };
        match (ending, shape) {
            (Ending::Overflow { prompt, window }, _) => {
                let verdict = plain(Outcome::Overflow);
                Verdict {
                    expected: prompt,
                    window: window.or(verdict.window),
                    ..verdict
                }
            }
            (Ending::Usage(usage), Err(doubt)) => Verdict {
                processed: Some(usage.processed),
                ..plain(Outcome::Unknown(doubt))
            },
            (_, Err(doubt)) | (Ending::Unknown(doubt), _) => plain(Outcome::Unknown(doubt)),
            (Ending::Usage(usage), Ok(shape)) => {
                background = self.store.recall(
                    shape,
                    Background {
                        is_ollama: is_ollama || usage.is_ollama,
                        ..background
                    },
                );
                let earlier = self
                    .store
                    .find(shape, usage.served)
                    .filter(|_| !usage.is_sum);
                let (verdict, trend) =
                    rule::decide(shape, earlier.as_ref(), usage.processed, background);
                if !usage.is_sum {
                    self.store
                        .remember(shape, usage.served, &verdict, trend, background);
                }
                verdict
            }
        }
    }
}

impl fmt::Debug for Detector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Detector")
            .field("settings", self.settings())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch")
            .field("verdict", &self.verdict)
            .finish_non_exhaustive()
    }
}
