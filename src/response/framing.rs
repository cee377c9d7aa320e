//! Finds the JSON in a response's events, and has the few that matter parsed.

use super::ending::Ending;
use super::event_stream::EventStream;
use super::events::Events;
use super::overflow;
use super::skim::Skimmer;
use super::splitter::{BodyLayout, Boundary, EventSplitter};
use super::thinking::ThinkingSearch;
use crate::base::doubt::Doubt;
use crate::wire::{ResponseApi, StreamEnd};
use memchr::memmem;

const MAX_ERROR_BYTES: usize = 8 << 10;
const DATA_FIELD: &[u8] = b"data:";

pub(super) struct Framing {
    /// The first bytes of an error that may say why the request was refused.
    refusal: Option<Vec<u8>>,
    splitter: EventSplitter,
    line: SseLine,
    frames: EventStream,
    skimmer: Skimmer,
    pub events: Events,
    thinking: Option<ThinkingSearch>,
}

/// Where a line of a server-sent event stands.
#[derive(Clone, Copy)]
enum SseLine {
    /// This many bytes of `data:` have come.
    Start(usize),
    Data,
    Other,
}

impl Framing {
    pub fn new(api: &'static ResponseApi) -> Self {
        Self {
            refusal: None,
            splitter: EventSplitter::default(),
            line: SseLine::Start(0),
            frames: EventStream::default(),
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
            400 | 403 | 413 | 422 | 500 => self.refusal = Some(Vec::new()),
            _ => self.events.ending = Some(Ending::Unknown(Doubt::ServerError)),
        }
    }

    /// The ending of a response that has no more bytes.
    pub fn end(&self) -> Ending {
        if let Some(ending) = self.events.ending {
            return ending;
        }
        if let Some(text) = &self.refusal {
            return overflow::classify(&String::from_utf8_lossy(text));
        }
        let usage_comes_last = matches!(self.events.api.end, StreamEnd::Usage);
        match (self.splitter.layout, self.events.usage()) {
            // Some servers leave out `[DONE]`.
            (BodyLayout::Sse, Some(usage)) if usage_comes_last => Ending::Usage(usage),
            (BodyLayout::Unseen, _) => Ending::Unknown(Doubt::NoUsage),
            _ => Ending::Unknown(Doubt::BrokenStream),
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        if let Some(text) = &mut self.refusal {
            return text.extend(bytes.iter().take(MAX_ERROR_BYTES - text.len()));
        }
        if self
            .thinking
            .take_if(|search| search.finds(bytes))
            .is_some()
        {
            self.events.usage.has_thinking = true;
        }
        while !bytes.is_empty() && self.events.ending.is_none() {
            let mut piece = self.splitter.next_piece(&mut bytes);
            let has_lines = matches!(self.events.api.end, StreamEnd::LineWith(_));
            match self.splitter.layout {
                BodyLayout::Unseen => {}
                BodyLayout::Objects if !has_lines => self.skim(piece, true),
                BodyLayout::Objects | BodyLayout::Array => self.read_object(piece),
                BodyLayout::Sse => self.read_line(piece, bytes),
                BodyLayout::Frames => {
                    while !piece.is_empty() && self.events.ending.is_none() {
                        piece = self.frames.feed(piece, &mut self.skimmer, &mut self.events);
                    }
                }
            }
        }
    }

    fn skim(&mut self, bytes: &[u8], is_last: bool) {
        if let Some((digest, _)) = self.skimmer.feed(bytes, self.events.api) {
            self.events.take(digest, is_last);
        }
    }

    fn read_object(&mut self, piece: &[u8]) {
        let is_ended = self.splitter.boundary == Boundary::Event;
        if is_ended && piece.ends_with(b"]") {
            self.events.conclude();
        } else if !(is_ended && self.is_ordinary(piece)) {
            self.skim(piece, false);
        }
    }

    /// `rest` follows the piece in its chunk.
    fn read_line(&mut self, mut piece: &[u8], rest: &[u8]) {
        while let (SseLine::Start(matched), Some((&byte, after))) = (self.line, piece.split_first())
        {
            piece = after;
            self.line = match matched + 1 {
                _ if byte != DATA_FIELD[matched] => SseLine::Other,
                count if count == DATA_FIELD.len() => SseLine::Data,
                count => SseLine::Start(count),
            };
        }
        if let SseLine::Data = self.line {
            let ends_event = rest.starts_with(b"\n") || rest.starts_with(b"\r\n");
            self.read_data(piece, ends_event);
        }
        match self.splitter.boundary {
            Boundary::None => return,
            Boundary::Line => {}
            Boundary::Event => self.skimmer.reset(),
        }
        self.line = SseLine::Start(0);
    }

    fn read_data(&mut self, data: &[u8], ends_event: bool) {
        match data.trim_ascii_start().first() {
            _ if !self.skimmer.is_idle() => self.skim(data, false),
            None => return,
            Some(b'{') if ends_event && self.is_ordinary(data) => {}
            Some(b'{') => self.skim(data, false),
            // `[DONE]`
            Some(b'[') => self.events.conclude(),
            Some(_) => {}
        }
        if self.skimmer.is_idle() {
            self.line = SseLine::Other;
        }
    }

    /// Whether `text` is a whole event that can't matter. Nearly all are, and they are not parsed.
    /// The first one tells who answers.
    fn is_ordinary(&self, text: &[u8]) -> bool {
        let is_whole = self.skimmer.is_idle() && matches!(text.trim_ascii(), [b'{', .., b'}']);
        let mut needles = self.events.api.needles.iter();
        is_whole
            && self.events.has_ollamas_fingerprint.is_some()
            && !needles.any(|needle| memmem::find(text, needle.as_bytes()).is_some())
    }
}
