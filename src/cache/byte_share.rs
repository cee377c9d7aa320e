//! A part of a prompt, by its bytes. No response says how many tokens a part has.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByteShare {
    pub part_bytes: u64,
    pub whole_bytes: u64,
}

impl ByteShare {
    /// How many of the prompt's tokens the part is taken to have.
    pub(super) fn of(self, tokens: u64) -> u64 {
        (tokens as f64 * self.part_bytes as f64 / self.whole_bytes.max(1) as f64) as u64
    }
}
