//! The exact sizes that Ollama has stated for recent prompts. They spare most turns of a conversation a probe.

use crate::base::bounded::insert_bounded;
use crate::base::hash::HashMap;
use crate::wire::{OllamaPrompt, PromptPrefix};
use serde::{Deserialize, Serialize};

/// Past this many for one model, they are forgotten. That costs each conversation one probe.
const MAX_COUNTS: usize = 1024;

/// By the hash of the prompt.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RecentCounts(HashMap<u64, u64>);

impl RecentCounts {
    pub fn record(&mut self, prompt_hash: u64, tokens: u64) {
        insert_bounded(&mut self.0, MAX_COUNTS, prompt_hash, tokens);
    }

    /// The most tokens that a prompt with these prefixes can have, if an earlier turn of it was counted.
    pub fn max_tokens(&self, prompt: &OllamaPrompt, prefixes: &[PromptPrefix]) -> Option<u64> {
        let last_role = prefixes.last()?.last_role;
        let opening = prompt.max_opening_tokens();
        let from_earlier = |earlier: &PromptPrefix| {
            // Some templates show the tools or the system text only beside a last message of the user's.
            let was_all_shown = earlier.last_role == "user" || earlier.last_role == last_role;
            let hidden = if was_all_shown { 0 } else { opening };
            Some(self.0.get(&earlier.hash)? + earlier.max_later_tokens + hidden)
        };
        prefixes.iter().filter_map(from_earlier).min()
    }
}
