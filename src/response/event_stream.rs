//! Bedrock's binary frames: two lengths and a checksum, headers, a JSON payload, a checksum.

use super::ending::Ending;
use super::events::Events;
use super::overflow;
use super::skim::Skimmer;
use crate::base::doubt::Doubt;
use crate::json::Tape;
use base64::{Engine, prelude::BASE64_STANDARD};
use memchr::memmem;

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
const MAX_HEAD_BYTES: usize = 8 << 10;

/// A header is its name, 7 for a string, the value's length in two bytes, and the value.
const KIND_HEADERS: [(&[u8], FrameKind); 4] = [
    (b":event-type\x07\0\x08metadata", FrameKind::Metadata),
    (b":event-type\x07\0\x05chunk", FrameKind::Chunk),
    (b":message-type\x07\0\x09exception", FrameKind::Exception),
    (b":message-type\x07\0\x05error", FrameKind::Exception),
];

#[derive(Default)]
pub(super) struct EventStream {
    /// The prelude and headers of this frame, as far as they have come; of an exception, its
    /// payload too.
    head: Vec<u8>,
    /// The bytes of payload and checksum that are still to come.
    left: usize,
    kind: FrameKind,
    wrapped: WrappedEvent,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum FrameKind {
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
        events: &mut Events,
    ) -> &'b [u8] {
        if self.left == 0 {
            return self.read_head(bytes, events);
        }
        let (taken, rest) = bytes.split_at(bytes.len().min(self.left));
        let payload = &taken[..taken.len().min(self.left.saturating_sub(CHECKSUM_BYTES))];
        self.left -= taken.len();
        match self.kind {
            FrameKind::Ordinary => {}
            FrameKind::Exception => {
                let room = MAX_HEAD_BYTES.saturating_sub(self.head.len());
                self.head.extend(payload.iter().take(room));
            }
            FrameKind::Metadata => {
                if let Some((digest, _)) = skimmer.feed(payload, events.api) {
                    events.take(digest, true);
                }
            }
            FrameKind::Chunk => {
                if let Some((digest, _)) = skimmer.feed(payload, events.api) {
                    self.wrapped.read(digest, events);
                }
            }
        }
        if self.left == 0 {
            if self.kind == FrameKind::Exception {
                events.ending = Some(overflow::classify(&String::from_utf8_lossy(&self.head)));
            }
            self.head.clear();
            skimmer.reset();
        }
        rest
    }

    /// The length of the whole frame and of its head, once the prelude has come.
    fn lengths(&self) -> Option<(usize, usize)> {
        let prelude = self.head.first_chunk::<PRELUDE_BYTES>()?;
        let (total, rest) = prelude.split_first_chunk()?;
        let total = u32::from_be_bytes(*total) as usize;
        let headers = u32::from_be_bytes(*rest.first_chunk()?) as usize;
        Some((total, PRELUDE_BYTES.saturating_add(headers)))
    }

    fn read_head<'b>(&mut self, bytes: &'b [u8], events: &mut Events) -> &'b [u8] {
        let wanted = self.lengths().map_or(PRELUDE_BYTES, |(_, head)| head);
        let (taken, rest) = bytes.split_at(bytes.len().min(wanted - self.head.len()));
        self.head.extend_from_slice(taken);
        match self.lengths() {
            Some((total, head)) if head > MAX_HEAD_BYTES || total < head + CHECKSUM_BYTES => {
                events.ending = Some(Ending::Unknown(Doubt::BrokenStream));
            }
            Some((total, head)) if head == self.head.len() => {
                let found = KIND_HEADERS
                    .iter()
                    .find(|(header, _)| memmem::find(&self.head, header).is_some());
                self.kind = found.map_or(FrameKind::Ordinary, |(_, kind)| *kind);
                self.left = total - head;
            }
            _ => {}
        }
        rest
    }
}

/// Room for reading the event that an invoke stream wraps in base64.
#[derive(Default)]
struct WrappedEvent {
    tape: Tape,
    decoded: Vec<u8>,
    skimmer: Skimmer,
}

impl WrappedEvent {
    fn read(&mut self, digest: &[u8], events: &mut Events) -> Option<()> {
        let wrapper = self.tape.parse(str::from_utf8(digest).ok()?).ok()?;
        let encoded = wrapper.get("bytes").string()?;
        self.decoded.clear();
        BASE64_STANDARD
            .decode_vec(&*encoded, &mut self.decoded)
            .ok()?;
        self.skimmer.reset();
        let (digest, _) = self.skimmer.feed(&self.decoded, events.api)?;
        events.take(digest, false);
        Some(())
    }
}
