//! How large a prompt is, before the server has said so.

use super::bounds::Bounds;
use super::shape::{FRAME, Shape};
use crate::wire::TOKENS_PER_MEDIUM;

/// What a server's built-in template may add to any prompt, and to introduce tools.
const TOKENS_PER_PROMPT: u64 = 64;
const TOKENS_BEFORE_TOOLS: u64 = 320;

#[derive(Clone, Copy)]
pub(crate) struct Forecast {
    /// A lower bound, whatever the template leaves out.
    pub least: u64,
    /// The size at one token a byte.
    pub most: u64,
}

impl Shape {
    /// `None` for a request that holds no prompt, as one that only loads a model.
    pub(crate) fn forecast(&self) -> Option<Forecast> {
        let whole = self.whole();
        let (least, _) = Bounds::new(self, None, None).sure();
        let added = TOKENS_PER_PROMPT
            + TOKENS_BEFORE_TOOLS * u64::from(self.has_tools)
            + TOKENS_PER_MEDIUM * u64::from(whole.opaque - whole.signed_thinking);
        let has_prompt = whole.bytes > FRAME || whole.opaque > 0 || !self.system.is_empty();
        has_prompt.then_some(Forecast {
            least: if self.is_bounded { least } else { 0 },
            most: whole.bytes + self.other_bytes + added,
        })
    }
}
