//! Splits a response into events: JSON, an array of it, NDJSON, server-sent events or Bedrock's frames.
//!
//! The first byte tells which, since servers get `Content-Type` wrong.

use super::event_stream::EventStream;
use super::figures::Figures;
use super::skim::Skimmer;
use super::{Ending, overflow};
use crate::cut::Doubt;
use crate::wire::Format;
use memchr::memmem;

const MAX_ERROR_BYTES: usize = 8 << 10;

pub(in crate::cut) struct Framing {
    kind: Kind,
    skimmer: Skimmer,
    figures: Figures,
}

enum Kind {
    Unseen,
    /// An error that may say that the prompt is too long, with its first bytes.
    Refusal(Vec<u8>),
    Objects,
    Array,
    Sse(Line),
    Frames(EventStream),
}

/// Where a stream of server-sent events stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    /// This many bytes of `data:` have come.
    Start(usize),
    Data,
    Other,
}

impl Framing {
    pub(super) fn new(format: Format) -> Self {
        Self {
            kind: Kind::Unseen,
            skimmer: Skimmer::default(),
            figures: Figures::new(format),
        }
    }

    pub(super) fn set_status(&mut self, status: u16) {
        match status {
            200..300 => {}
            400 | 413 | 422 | 500 => self.kind = Kind::Refusal(Vec::new()),
            _ => self.figures.ending = Some(Ending::Unknown(Doubt::ServerError)),
        }
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        self.figures.ending
    }

    /// The ending of a response that has no more bytes.
    pub(super) fn end(&self) -> Ending {
        self.ending()
            .unwrap_or_else(|| match (&self.kind, self.figures.usage()) {
                (Kind::Refusal(text), _) => overflow::classify(&String::from_utf8_lossy(text)),
                // Some servers leave out `[DONE]`, and this format's usage comes last.
                (Kind::Sse(_), Some(usage)) if self.figures.format == Format::OpenAiChat => {
                    Ending::Usage(usage)
                }
                (Kind::Unseen, _) => Ending::Unknown(Doubt::NoUsage),
                _ => Ending::Unknown(Doubt::BrokenStream),
            })
    }

    pub(super) fn feed(&mut self, mut bytes: &[u8]) {
        while let (Some(&first), None) = (bytes.first(), self.figures.ending) {
            bytes = match &mut self.kind {
                Kind::Unseen => {
                    self.kind = match first {
                        b'{' => Kind::Objects,
                        b'[' => Kind::Array,
                        0 => Kind::Frames(EventStream::default()),
                        // Whitespace, or a byte-order mark.
                        b' ' | b'\t' | b'\r' | b'\n' | 0xef | 0xbb | 0xbf => Kind::Unseen,
                        _ => Kind::Sse(Line::Start(0)),
                    };
                    &bytes[usize::from(matches!(self.kind, Kind::Unseen | Kind::Array))..]
                }
                Kind::Refusal(text) => {
                    text.extend_from_slice(&bytes[..bytes.len().min(MAX_ERROR_BYTES - text.len())]);
                    &[]
                }
                Kind::Objects => self.object(bytes),
                Kind::Array if self.skimmer.is_idle() && first != b'{' => {
                    if first == b']' {
                        self.figures.conclude();
                    }
                    &bytes[1..]
                }
                Kind::Array => self.skim(bytes, false),
                &mut Kind::Sse(line) => {
                    let (line, rest) = self.sse(line, bytes);
                    self.kind = Kind::Sse(line);
                    rest
                }
                Kind::Frames(frames) => frames.feed(bytes, &mut self.skimmer, &mut self.figures),
            };
        }
    }

    fn skim<'b>(&mut self, bytes: &'b [u8], is_last: bool) -> &'b [u8] {
        self.skimmer.feed(bytes).map_or(&[], |(digest, rest)| {
            self.figures.take(digest, is_last);
            rest
        })
    }

    /// Whether `line` is a whole event that can't matter. Nearly all are, and they are not parsed.
    fn is_ordinary(&self, line: &[u8]) -> bool {
        self.skimmer.is_idle()
            && matches!(line.trim_ascii(), [b'{', .., b'}'])
            && !self
                .figures
                .format
                .api()
                .usage
                .needles
                .iter()
                .any(|needle| memmem::find(line, needle.as_bytes()).is_some())
    }

    fn object<'b>(&mut self, bytes: &'b [u8]) -> &'b [u8] {
        let is_lines = self.figures.format == Format::Ollama;
        if is_lines && self.skimmer.is_idle() {
            let bytes = bytes.trim_ascii_start();
            match memchr::memchr(b'\n', bytes) {
                Some(end) if self.is_ordinary(&bytes[..end]) => return &bytes[end + 1..],
                // Events without line breaks between them must not each search the whole chunk.
                end => {
                    let (mut line, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
                    while !line.is_empty() && self.figures.ending.is_none() {
                        line = self.skim(line, false);
                    }
                    return rest;
                }
            }
        }
        self.skim(bytes, !is_lines)
    }

    fn sse<'b>(&mut self, line: Line, bytes: &'b [u8]) -> (Line, &'b [u8]) {
        let line_end = || memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
        match (line, bytes[0]) {
            (Line::Start(0), b'\n') => {
                self.skimmer.reset();
                (line, &bytes[1..])
            }
            (_, b'\n') => (Line::Start(0), &bytes[1..]),
            (_, b'\r') => (line, &bytes[1..]),
            (Line::Start(matched), byte) if byte == b"data:"[matched] => (
                if matched == 4 {
                    Line::Data
                } else {
                    Line::Start(matched + 1)
                },
                &bytes[1..],
            ),
            (Line::Start(_) | Line::Other, _) => (Line::Other, &bytes[line_end()..]),
            (Line::Data, b' ') if self.skimmer.is_idle() => (line, &bytes[1..]),
            (Line::Data, byte) if self.skimmer.is_idle() && byte != b'{' => {
                // `[DONE]`
                if byte == b'[' {
                    self.figures.conclude();
                }
                (Line::Other, bytes)
            }
            (Line::Data, _) => {
                let (data, rest) = bytes.split_at(line_end());
                let ends_event = rest.starts_with(b"\n\n") || rest.starts_with(b"\r\n\r\n");
                let is_done = (ends_event && self.is_ordinary(data)) || {
                    self.skim(data, false);
                    self.skimmer.is_idle()
                };
                (if is_done { Line::Other } else { line }, rest)
            }
        }
    }
}
