//! Tells where a response's events end, and holds nothing. The first byte gives the layout, since servers get
//! `Content-Type` wrong.

const FRAME_LENGTH_BYTES: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum BodyLayout {
    #[default]
    Unseen,
    /// Plain JSON, or lines of it.
    Objects,
    /// Gemini's JSON array.
    Array,
    /// Server-sent events.
    Sse,
    /// Bedrock's frames, each of which starts with its length.
    Frames,
}

/// What a piece ends with.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Boundary {
    /// The chunk has ended first.
    None,
    /// A line of a server-sent event.
    Line,
    #[default]
    Event,
}

/// Where a reader of JSON stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Quoting {
    #[default]
    Outside,
    InString,
    AfterBackslash,
}

#[derive(Default)]
pub(super) struct EventSplitter {
    pub layout: BodyLayout,
    /// What the latest piece has ended with.
    pub boundary: Boundary,
    /// Of JSON: the objects that are open.
    depth: u64,
    quoting: Quoting,
    /// Of server-sent events: this line is not blank.
    has_text: bool,
    /// Of a frame: the bytes that have come, and its length as far as they state it.
    seen: usize,
    length: usize,
}

impl EventSplitter {
    /// Takes the next piece off `bytes`, which are not empty.
    pub fn next_piece<'b>(&mut self, bytes: &mut &'b [u8]) -> &'b [u8] {
        if self.layout == BodyLayout::Unseen {
            self.layout = match bytes[0] {
                // Whitespace, or a byte-order mark.
                b' ' | b'\t' | b'\r' | b'\n' | 0xef | 0xbb | 0xbf => BodyLayout::Unseen,
                b'{' => BodyLayout::Objects,
                b'[' => BodyLayout::Array,
                // The highest byte of a frame's length.
                0 => BodyLayout::Frames,
                _ => BodyLayout::Sse,
            };
        }
        let end = match self.layout {
            BodyLayout::Unseen => Some((1, Boundary::Event)),
            BodyLayout::Objects => self.object_end(bytes, b'\n'),
            BodyLayout::Array => self.object_end(bytes, b']'),
            BodyLayout::Sse => self.line_end(bytes),
            BodyLayout::Frames => self.frame_end(bytes),
        };
        let (length, boundary) = end.unwrap_or((bytes.len(), Boundary::None));
        let piece;
        ((piece, *bytes), self.boundary) = (bytes.split_at(length), boundary);
        piece
    }

    /// Between two objects, `closing` ends a piece too.
    fn object_end(&mut self, bytes: &[u8], closing: u8) -> Option<(usize, Boundary)> {
        let mut at = 0;
        loop {
            if self.quoting == Quoting::InString {
                at += memchr::memchr2(b'"', b'\\', &bytes[at..])?;
            }
            let byte = *bytes.get(at)?;
            at += 1;
            match (self.quoting, byte) {
                (Quoting::InString, b'"') => self.quoting = Quoting::Outside,
                (Quoting::InString, _) => self.quoting = Quoting::AfterBackslash,
                (Quoting::AfterBackslash, _) => self.quoting = Quoting::InString,
                (_, b'{') => self.depth += 1,
                _ if self.depth == 0 && byte == closing => return Some((at, Boundary::Event)),
                _ if self.depth == 0 => {}
                (_, b'"') => self.quoting = Quoting::InString,
                (_, b'}') => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        return Some((at, Boundary::Event));
                    }
                }
                _ => {}
            }
        }
    }

    fn line_end(&mut self, bytes: &[u8]) -> Option<(usize, Boundary)> {
        let end = memchr::memchr(b'\n', bytes);
        self.has_text |= !matches!(bytes[..end.unwrap_or(bytes.len())], [] | [b'\r']);
        let length = end? + 1;
        let has_text = std::mem::take(&mut self.has_text);
        Some((
            length,
            if has_text {
                Boundary::Line
            } else {
                Boundary::Event
            },
        ))
    }

    fn frame_end(&mut self, bytes: &[u8]) -> Option<(usize, Boundary)> {
        for &byte in bytes
            .iter()
            .take(FRAME_LENGTH_BYTES.saturating_sub(self.seen))
        {
            self.length = self.length << 8 | usize::from(byte);
        }
        let left = self.length.max(FRAME_LENGTH_BYTES) - self.seen;
        if bytes.len() < left {
            self.seen += bytes.len();
            return None;
        }
        self.seen = 0;
        self.length = 0;
        Some((left, Boundary::Event))
    }
}
