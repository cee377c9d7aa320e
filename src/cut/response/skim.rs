//! Picks the few small members that matter out of a JSON event of any size, which may come in pieces.
//!
//! The members are copied into one flat object, which is then parsed properly. The rest is not checked.

const WANTED: [&[u8]; 14] = [
    b"usage",
    b"usageMetadata",
    b"prompt_eval_count",
    b"amazon-bedrock-invocationMetrics",
    b"bytes",
    b"done",
    b"finishReason",
    b"error",
    b"code",
    b"id",
    b"model",
    b"modelVersion",
    b"provider",
    b"system_fingerprint",
];
/// Objects that hold wanted members in their turn.
const WRAPPERS: [&[u8]; 5] = [b"response", b"message", b"delta", b"x_groq", b"candidates"];
const MAX_KEY: usize = 40;
const MAX_MEMBER: usize = 16 << 10;
const MAX_DIGEST: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Skimmer {
    depth: u64,
    /// How many of the open containers are the event or wrappers in it.
    watched: u64,
    enters: bool,
    in_string: bool,
    escaped: bool,
    key: Vec<u8>,
    /// Where the member that is being copied starts in the digest.
    copying: Option<usize>,
    digest: Vec<u8>,
}

impl Skimmer {
    pub fn is_idle(&self) -> bool {
        self.depth == 0
    }

    /// Forgets an unfinished event.
    pub fn reset(&mut self) {
        (
            self.depth,
            self.watched,
            self.in_string,
            self.escaped,
            self.copying,
        ) = (0, 0, false, false, None);
    }

    /// Reads up to the end of an event, if `bytes` has one, and returns the digest and the rest. What stands
    /// before an event's opening brace is passed over.
    pub fn feed<'b>(&mut self, mut bytes: &'b [u8]) -> Option<(&[u8], &'b [u8])> {
        if self.is_idle() {
            bytes = &bytes[memchr::memchr(b'{', bytes)? + 1..];
            (self.depth, self.watched, self.enters) = (1, 1, false);
            self.digest.clear();
            self.digest.push(b'{');
        }
        loop {
            if self.in_string {
                bytes = self.string(bytes)?;
                continue;
            }
            let (&byte, rest) = bytes.split_first()?;
            bytes = rest;
            self.mark(byte);
            if self.is_idle() {
                self.digest.push(b'}');
                return Some((&self.digest, bytes));
            }
        }
    }

    fn string<'b>(&mut self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        let first = *bytes.first()?;
        let length = match std::mem::take(&mut self.escaped) {
            true => 1,
            false if first == b'"' || first == b'\\' => {
                (self.in_string, self.escaped) = (first == b'\\', first == b'\\');
                1
            }
            false => memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()),
        };
        let (piece, rest) = bytes.split_at(length);
        if self.copying.is_some() {
            self.copy(piece);
        } else if self.in_string && self.depth == self.watched {
            self.key
                .extend_from_slice(&piece[..piece.len().min(MAX_KEY - self.key.len())]);
        }
        Some(rest)
    }

    fn mark(&mut self, byte: u8) {
        let is_watched = self.depth == self.watched;
        if is_watched && matches!(byte, b',' | b'}' | b']') {
            (self.copying, self.enters) = (None, false);
        }
        self.copy(&[byte]);
        match byte {
            b'"' => {
                self.in_string = true;
                self.key.clear();
            }
            b'{' | b'[' => {
                self.watched += u64::from(is_watched && self.enters);
                self.enters &= byte == b'[';
                self.depth += 1;
            }
            b'}' | b']' => {
                self.watched -= u64::from(is_watched);
                self.depth -= 1;
            }
            b':' if is_watched => {
                let key = &self.key[..];
                self.enters = WRAPPERS.contains(&key);
                if WANTED.contains(&key) || (key == b"type" && self.depth == 1) {
                    self.begin_member();
                }
            }
            _ => {}
        }
    }

    fn begin_member(&mut self) {
        if self.digest.len() < MAX_DIGEST {
            self.copying = Some(self.digest.len());
            let opening: &[u8] = if self.digest.len() > 1 { b",\"" } else { b"\"" };
            [opening, &self.key, b"\":"]
                .iter()
                .for_each(|part| self.digest.extend_from_slice(part));
        }
    }

    fn copy(&mut self, bytes: &[u8]) {
        match self.copying {
            Some(start) if self.digest.len() - start + bytes.len() > MAX_MEMBER => {
                self.digest.truncate(start);
                self.copying = None;
            }
            Some(_) => self.digest.extend_from_slice(bytes),
            None => {}
        }
    }
}
