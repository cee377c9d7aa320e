//! Bedrock's binary frames: two lengths and a checksum, headers, a JSON payload, a checksum.

use super::figures::Figures;
use super::skim::Skimmer;
use super::{Ending, overflow};
use crate::cut::Doubt;
use crate::json::Tape;
use base64::{Engine, prelude::BASE64_STANDARD};
use memchr::memmem;

const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;
const MAX_HEADERS: usize = 8 << 10;

#[derive(Default)]
pub(super) struct EventStream {
    /// The prelude and headers of this frame, as far as they have come; of an exception, its payload too.
    head: Vec<u8>,
    /// The bytes of payload and checksum that are still to come.
    left: usize,
    event: Event,
    /// For the Anthropic event that an invoke stream wraps in base64.
    inner: (Tape, Vec<u8>, Skimmer),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Event {
    #[default]
    Ordinary,
    Metadata,
    Chunk,
    Exception,
}

impl EventStream {
    /// Reads some of `bytes`, and returns the rest.
    pub fn feed<'b>(
        &mut self,
        bytes: &'b [u8],
        skimmer: &mut Skimmer,
        figures: &mut Figures,
    ) -> &'b [u8] {
        if self.left == 0 {
            return self.read_head(bytes, figures);
        }
        let (taken, rest) = bytes.split_at(bytes.len().min(self.left));
        let payload = &taken[..taken.len().min(self.left.saturating_sub(CHECKSUM))];
        self.left -= taken.len();
        match self.event {
            Event::Ordinary => {}
            Event::Exception => self.head.extend(
                payload
                    .iter()
                    .take(MAX_HEADERS.saturating_sub(self.head.len())),
            ),
            Event::Metadata => skimmer
                .feed(payload)
                .into_iter()
                .for_each(|(digest, _)| figures.take(digest, true)),
            Event::Chunk => {
                skimmer
                    .feed(payload)
                    .and_then(|(digest, _)| self.unwrap_chunk(digest, figures));
            }
        }
        if self.left == 0 {
            if self.event == Event::Exception {
                figures.ending = Some(overflow::classify(&String::from_utf8_lossy(&self.head)));
            }
            self.head.clear();
            skimmer.reset();
        }
        rest
    }

    fn lengths(&self) -> Option<(usize, usize)> {
        let prelude = self.head.first_chunk::<PRELUDE>()?;
        let number = |at: usize| {
            prelude[at..at + 4]
                .iter()
                .fold(0, |number, &byte| (number << 8) | usize::from(byte))
        };
        Some((number(0), PRELUDE.saturating_add(number(4))))
    }

    fn read_head<'b>(&mut self, bytes: &'b [u8], figures: &mut Figures) -> &'b [u8] {
        let wanted = self.lengths().map_or(PRELUDE, |(_, head)| head);
        let (taken, rest) = bytes.split_at(bytes.len().min(wanted - self.head.len()));
        self.head.extend_from_slice(taken);
        match self.lengths() {
            Some((total, head)) if head > MAX_HEADERS || total < head + CHECKSUM => {
                figures.ending = Some(Ending::Unknown(Doubt::BrokenStream));
            }
            Some((total, head)) if head == self.head.len() => {
                // A header is its name, 7 for a string, the value's length and the value.
                let headers: [(&[u8], _); 4] = [
                    (b":event-type\x07\0\x08metadata", Event::Metadata),
                    (b":event-type\x07\0\x05chunk", Event::Chunk),
                    (b":message-type\x07\0\x09exception", Event::Exception),
                    (b":message-type\x07\0\x05error", Event::Exception),
                ];
                let found = headers
                    .iter()
                    .find(|(header, _)| memmem::find(&self.head, header).is_some());
                (self.event, self.left) = (
                    found.map_or(Event::Ordinary, |(_, event)| *event),
                    total - head,
                );
            }
            _ => {}
        }
        rest
    }

    fn unwrap_chunk(&mut self, digest: &[u8], figures: &mut Figures) -> Option<()> {
        let (tape, event, skimmer) = &mut self.inner;
        let encoded = tape
            .parse(str::from_utf8(digest).ok()?)
            .ok()?
            .get("bytes")
            .string()?;
        event.clear();
        BASE64_STANDARD.decode_vec(&*encoded, event).ok()?;
        skimmer.reset();
        figures.take(skimmer.feed(event)?.0, false);
        Some(())
    }
}
