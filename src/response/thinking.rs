//! Looks for a model's thinking in a response that comes in pieces.

use memchr::memmem;

/// As a key or a block's type.
const SIGNS: [&[u8]; 2] = [b"\"thinking\"", b"\"reasoning\""];
const OVERLAP: usize = SIGNS[1].len() - 1;

#[derive(Default)]
pub(super) struct ThinkingSearch {
    /// The end of what has come, in which a sign may have begun.
    tail: Vec<u8>,
}

impl ThinkingSearch {
    pub fn finds(&mut self, bytes: &[u8]) -> bool {
        let has_sign = |bytes: &[u8]| SIGNS.iter().any(|sign| memmem::find(bytes, sign).is_some());
        self.tail
            .extend_from_slice(&bytes[..bytes.len().min(OVERLAP)]);
        let is_found = has_sign(&self.tail) || has_sign(bytes);
        if bytes.len() > OVERLAP {
            self.tail.extend_from_slice(&bytes[bytes.len() - OVERLAP..]);
        }
        self.tail.drain(..self.tail.len().saturating_sub(OVERLAP));
        is_found
    }
}
