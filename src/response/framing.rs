//! Splits a response into events: JSON, an array of it, NDJSON, server-sent events or Bedrock's
//! frames. The first byte tells which, since servers get `Content-Type` wrong.

use super::ending::Ending;
use super::event_stream::EventStream;
use super::events::Events;
use super::overflow;
use super::skim::Skimmer;
use super::thinking::ThinkingSearch;
use crate::base::doubt::Doubt;
use crate::wire::{ResponseApi, StreamEnd};
use memchr::memmem;

const MAX_ERROR_BYTES: usize = 8 << 10;
const DATA_FIELD: &[u8] = b"data:";

pub(super) struct Framing {
    layout: BodyLayout,
    skimmer: Skimmer,
    events: Events,
    thinking: Option<ThinkingSearch>,
}

enum BodyLayout {
    Unseen,
    /// An error that may say that the prompt is too long, with its first bytes.
    Refusal(Vec<u8>),
    Objects,
    Array,
    Sse(SseLine),
    Frames(EventStream),
}

/// Where a stream of server-sent events stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SseLine {
    /// This many bytes of `data:` have come.
    Start(usize),
    Data,
    Other,
}

impl Framing {
    pub fn new(api: &'static ResponseApi) -> Self {
        Self {
            layout: BodyLayout::Unseen,
            skimmer: Skimmer::default(),
            events: Events::new(api),
            thinking: None,
        }
    }

    pub fn look_for_thinking(&mut self) {
        self.thinking = Some(ThinkingSearch::default());
    }

    pub fn set_status(&mut self, status: u16) {
        match status {
            200..300 => {}
            400 | 413 | 422 | 500 => self.layout = BodyLayout::Refusal(Vec::new()),
            _ => self.events.ending = Some(Ending::Unknown(Doubt::ServerError)),
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.events.ending
    }

    /// The ending of a response that has no more bytes.
    pub fn end(&self) -> Ending {
        if let Some(ending) = self.ending() {
            return ending;
        }
        let usage_comes_last = matches!(self.events.api.end, StreamEnd::Usage);
        match (&self.layout, self.events.usage()) {
            (BodyLayout::Refusal(text), _) => overflow::classify(&String::from_utf8_lossy(text)),
            // Some servers leave out `[DONE]`.
            (BodyLayout::Sse(_), Some(usage)) if usage_comes_last => Ending::Usage(usage),
            (BodyLayout::Unseen, _) => Ending::Unknown(Doubt::NoUsage),
            _ => Ending::Unknown(Doubt::BrokenStream),
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        if self
            .thinking
            .take_if(|search| search.finds(bytes))
            .is_some()
        {
            self.events.usage.has_thinking = true;
        }
        while !bytes.is_empty() && self.events.ending.is_none() {
            bytes = match &mut self.layout {
                BodyLayout::Unseen => self.tell_layout(bytes),
                BodyLayout::Refusal(text) => {
                    let room = MAX_ERROR_BYTES - text.len();
                    text.extend_from_slice(&bytes[..bytes.len().min(room)]);
                    &[]
                }
                BodyLayout::Objects => self.objects(bytes),
                BodyLayout::Array => self.array(bytes),
                &mut BodyLayout::Sse(line) => {
                    let (line, rest) = self.sse(line, bytes);
                    self.layout = BodyLayout::Sse(line);
                    rest
                }
                BodyLayout::Frames(frames) => {
                    frames.feed(bytes, &mut self.skimmer, &mut self.events)
                }
            };
        }
    }

    // Each method from here on reads some of `bytes`, which are not empty, and returns the rest.

    fn tell_layout<'b>(&mut self, bytes: &'b [u8]) -> &'b [u8] {
        match bytes[0] {
            // Whitespace, or a byte-order mark.
            b' ' | b'\t' | b'\r' | b'\n' | 0xef | 0xbb | 0xbf => return &bytes[1..],
            b'{' => self.layout = BodyLayout::Objects,
            b'[' => self.layout = BodyLayout::Array,
            // The highest byte of a frame's length.
            0 => self.layout = BodyLayout::Frames(EventStream::default()),
            _ => self.layout = BodyLayout::Sse(SseLine::Start(0)),
        }
        bytes
    }

    fn skim<'b>(&mut self, bytes: &'b [u8], is_last: bool) -> &'b [u8] {
        let Some((digest, rest)) = self.skimmer.feed(bytes, self.events.api) else {
            return &[];
        };
        self.events.take(digest, is_last);
        rest
    }

    fn array<'b>(&mut self, bytes: &'b [u8]) -> &'b [u8] {
        let is_between_events = self.skimmer.is_idle() && bytes[0] != b'{';
        if !is_between_events {
            return self.skim(bytes, false);
        }
        if bytes[0] == b']' {
            self.events.conclude();
        }
        &bytes[1..]
    }

    fn objects<'b>(&mut self, bytes: &'b [u8]) -> &'b [u8] {
        let is_lines = matches!(self.events.api.end, StreamEnd::LineWith(_));
        if !is_lines || !self.skimmer.is_idle() {
            return self.skim(bytes, !is_lines);
        }
        let bytes = bytes.trim_ascii_start();
        let line_end = memchr::memchr(b'\n', bytes);
        if let Some(end) = line_end
            && self.is_ordinary(&bytes[..end])
        {
            return &bytes[end + 1..];
        }
        // Events without line breaks between them must not each search the whole chunk.
        let (mut line, rest) = bytes.split_at(line_end.unwrap_or(bytes.len()));
        while !line.is_empty() && self.events.ending.is_none() {
            line = self.skim(line, false);
        }
        rest
    }

    fn sse<'b>(&mut self, line: SseLine, bytes: &'b [u8]) -> (SseLine, &'b [u8]) {
        let line_end = || memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
        match (line, bytes[0]) {
            // A blank line ends the event.
            (SseLine::Start(0), b'\n') => {
                self.skimmer.reset();
                (line, &bytes[1..])
            }
            (_, b'\n') => (SseLine::Start(0), &bytes[1..]),
            (_, b'\r') => (line, &bytes[1..]),
            (SseLine::Start(matched), byte) if byte == DATA_FIELD[matched] => {
                let is_whole = matched + 1 == DATA_FIELD.len();
                let line = if is_whole {
                    SseLine::Data
                } else {
                    SseLine::Start(matched + 1)
                };
                (line, &bytes[1..])
            }
            (SseLine::Start(_) | SseLine::Other, _) => (SseLine::Other, &bytes[line_end()..]),
            (SseLine::Data, b' ') if self.skimmer.is_idle() => (line, &bytes[1..]),
            (SseLine::Data, byte) if self.skimmer.is_idle() && byte != b'{' => {
                let is_done_marker = byte == b'[';
                if is_done_marker {
                    self.events.conclude();
                }
                (SseLine::Other, bytes)
            }
            (SseLine::Data, _) => {
                let (data, rest) = bytes.split_at(line_end());
                let ends_event = rest.starts_with(b"\n\n") || rest.starts_with(b"\r\n\r\n");
                if !(ends_event && self.is_ordinary(data)) {
                    self.skim(data, false);
                }
                let line = if self.skimmer.is_idle() {
                    SseLine::Other
                } else {
                    line
                };
                (line, rest)
            }
        }
    }

    /// Whether `line` is a whole event that can't matter. Nearly all are, and they are not parsed.
    fn is_ordinary(&self, line: &[u8]) -> bool {
        let is_whole = self.skimmer.is_idle() && matches!(line.trim_ascii(), [b'{', .., b'}']);
        let mut needles = self.events.api.needles.iter();
        is_whole && !needles.any(|needle| memmem::find(line, needle.as_bytes()).is_some())
    }
}
