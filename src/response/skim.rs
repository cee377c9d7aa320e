//! Picks the few small members that matter out of a JSON event of any size, which may come in
//! pieces. They are copied into one flat object, the digest, which is then parsed properly. The
//! rest is not checked.

use super::splitter::Quoting;
use crate::wire::ResponseApi;

const MAX_KEY_BYTES: usize = 40;
const MAX_MEMBER_BYTES: usize = 16 << 10;
const MAX_DIGEST_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Skimmer {
    /// How many containers are open.
    depth: u64,
    /// How many of them are the event or wrappers in it.
    watched: u64,
    /// The next container is a wrapper, or an array of them.
    enters: bool,
    quoting: Quoting,
    /// The start of the latest string.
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
        self.depth = 0;
        self.watched = 0;
        self.quoting = Quoting::Outside;
        self.copying = None;
    }

    /// Reads up to the end of an event, if `bytes` has one, and returns the digest and the rest.
    /// What stands before an event's opening brace is passed over.
    pub fn feed<'b>(
        &mut self,
        mut bytes: &'b [u8],
        api: &ResponseApi,
    ) -> Option<(&[u8], &'b [u8])> {
        if self.is_idle() {
            bytes = &bytes[memchr::memchr(b'{', bytes)? + 1..];
            self.depth = 1;
            self.watched = 1;
            self.enters = false;
            self.digest.clear();
            self.digest.push(b'{');
        }
        loop {
            if self.quoting != Quoting::Outside {
                bytes = self.read_string(bytes)?;
                continue;
            }
            let (&byte, rest) = bytes.split_first()?;
            bytes = rest;
            self.read_mark(byte, api);
            if self.is_idle() {
                self.digest.push(b'}');
                return Some((&self.digest, bytes));
            }
        }
    }

    /// Reads a piece of a string, and returns the rest.
    fn read_string<'b>(&mut self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        let (quoting, length) = match (self.quoting, *bytes.first()?) {
            (Quoting::AfterBackslash, _) => (Quoting::InString, 1),
            (_, b'\\') => (Quoting::AfterBackslash, 1),
            (_, b'"') => (Quoting::Outside, 1),
            _ => (
                Quoting::InString,
                memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()),
            ),
        };
        self.quoting = quoting;
        let (piece, rest) = bytes.split_at(length);
        if self.copying.is_some() {
            self.copy(piece);
        } else if quoting != Quoting::Outside && self.depth == self.watched {
            let room = MAX_KEY_BYTES - self.key.len();
            self.key.extend_from_slice(&piece[..piece.len().min(room)]);
        }
        Some(rest)
    }

    /// Reads a byte outside strings.
    fn read_mark(&mut self, byte: u8, api: &ResponseApi) {
        let is_watched = self.depth == self.watched;
        let ends_member = is_watched && matches!(byte, b',' | b'}' | b']');
        if ends_member {
            self.copying = None;
            self.enters = false;
        }
        self.copy(&[byte]);
        match byte {
            b'"' => {
                self.quoting = Quoting::InString;
                self.key.clear();
            }
            b'{' | b'[' => {
                if is_watched && self.enters {
                    self.watched += 1;
                }
                self.enters &= byte == b'[';
                self.depth += 1;
            }
            b'}' | b']' => {
                if is_watched {
                    self.watched -= 1;
                }
                self.depth -= 1;
            }
            b':' if is_watched => {
                self.enters = api.is_wrapper(&self.key);
                if api.wants(&self.key, self.depth > 1) {
                    self.begin_member();
                }
            }
            _ => {}
        }
    }

    fn begin_member(&mut self) {
        if self.digest.len() >= MAX_DIGEST_BYTES {
            return;
        }
        self.copying = Some(self.digest.len());
        if self.digest != b"{" {
            self.digest.push(b',');
        }
        self.digest.push(b'"');
        self.digest.extend_from_slice(&self.key);
        self.digest.extend_from_slice(b"\":");
    }

    fn copy(&mut self, bytes: &[u8]) {
        let Some(start) = self.copying else { return };
        if self.digest.len() - start + bytes.len() > MAX_MEMBER_BYTES {
            self.digest.truncate(start);
            self.copying = None;
        } else {
            self.digest.extend_from_slice(bytes);
        }
    }
}
