//! Passes a stream on in whole events, so that it can be ended with an event of our own.

use super::head::ResponseHead;
use memchr::memmem;

/// A longer event goes on in pieces.
const MOST_HELD_BYTES: usize = 16 << 20;
const FRAME_LENGTH_BYTES: usize = 4;

pub(crate) struct WholeEvents {
    layout: StreamLayout,
    /// The start of an event that has not ended yet.
    held: Vec<u8>,
    has_passed: bool,
}

#[derive(Clone, Copy)]
enum StreamLayout {
    /// Server-sent events.
    Paragraphs,
    Lines,
    /// Bedrock's, each of which starts with its length.
    Frames,
    /// Gemini's JSON array.
    Array(ArrayPosition),
}

#[derive(Clone, Copy, Default)]
struct ArrayPosition {
    objects: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl ArrayPosition {
    /// Whether this byte ends an element.
    fn read(&mut self, byte: u8) -> bool {
        match byte {
            _ if std::mem::take(&mut self.is_escaped) => {}
            b'\\' => self.is_escaped = true,
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => {}
            b'{' => self.objects += 1,
            b'}' => {
                self.objects = self.objects.saturating_sub(1);
                return self.objects == 0;
            }
            _ => {}
        }
        false
    }
}

impl WholeEvents {
    /// `None` for a stream that is compressed.
    pub fn of(head: &ResponseHead) -> Option<Self> {
        let layout = if head.is_sse {
            StreamLayout::Paragraphs
        } else if head.is_frames {
            StreamLayout::Frames
        } else if head.is_stream {
            StreamLayout::Lines
        } else {
            StreamLayout::Array(ArrayPosition::default())
        };
        head.encoding.is_empty().then(|| Self {
            layout,
            held: Vec::new(),
            has_passed: false,
        })
    }

    /// The events that this chunk completes.
    pub fn pass(&mut self, chunk: &[u8]) -> Vec<u8> {
        let searched = self.held.len();
        self.held.extend_from_slice(chunk);
        let end = match self.last_end(searched) {
            Some(end) => end,
            None if self.held.len() > MOST_HELD_BYTES => self.held.len(),
            None => return Vec::new(),
        };
        self.has_passed = true;
        let rest = self.held.split_off(end);
        std::mem::replace(&mut self.held, rest)
    }

    fn last_end(&mut self, searched: usize) -> Option<usize> {
        let held = &self.held;
        let after_last = |ending: &str| {
            let from = searched.saturating_sub(ending.len());
            memmem::rfind(&held[from..], ending.as_bytes()).map(|at| from + at + ending.len())
        };
        match &mut self.layout {
            StreamLayout::Paragraphs => after_last("\n\n").max(after_last("\n\r\n")),
            StreamLayout::Lines => after_last("\n"),
            StreamLayout::Frames => {
                let next_end = |&start: &usize| {
                    let length = u32::from_be_bytes(*held[start..].first_chunk()?) as usize;
                    Some(start + length.max(FRAME_LENGTH_BYTES)).filter(|&end| end <= held.len())
                };
                std::iter::successors(next_end(&0), next_end).last()
            }
            StreamLayout::Array(position) => (searched..held.len())
                .filter(|&at| position.read(held[at]))
                .max()
                .map(|at| at + 1),
        }
    }

    /// At the stream's end: what is still held.
    pub fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }

    /// The bytes that end the stream with `event`, in place of what is held.
    pub fn end_with(&mut self, event: Vec<u8>) -> Vec<u8> {
        self.held.clear();
        match self.layout {
            StreamLayout::Array(_) => {
                let element = event.strip_prefix(b"data:").unwrap_or(&event).trim_ascii();
                [if self.has_passed { b"," } else { b"[" }, element, b"]"].concat()
            }
            _ => event,
        }
    }
}
