//! Replays conversations with an earlier compaction, in which the agent replaces its history with a summary.
//!
//! Each later turn is spared the tokens that are gone. Each compaction pays for its summary, and for the files that the
//! agent reads again. Nothing tells how large those are, so there is a low estimate and a high one.

use crate::cli::prices::{Charge, Rates};
use crate::response::BilledTokens;

/// The sizes to compact at. Agents take none that is much smaller.
const THRESHOLDS: [u64; 3] = [100_000, 200_000, 400_000];
/// For the low estimate, and for the high one.
const ASSUMPTIONS: [Assumption; 2] = [
    Assumption {
        summary: 15_000,
        read_again: 40_000,
        more_turns: 8,
    },
    Assumption {
        summary: 5_000,
        read_again: 10_000,
        more_turns: 2,
    },
];

/// What one compaction takes.
struct Assumption {
    summary: u64,
    read_again: u64,
    more_turns: u64,
}

/// One for each threshold and assumption.
type Variants<T> = [[T; ASSUMPTIONS.len()]; THRESHOLDS.len()];

/// One conversation's state.
#[derive(Default)]
pub struct Replay {
    /// The first prompt, which holds the tools and the system text.
    opening: Option<u64>,
    last_prompt: u64,
    /// How many tokens of the real prompt would be gone.
    removed: Variants<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Saving {
    pub tokens: i64,
    pub cost: Charge,
    pub conversations: u64,
}

#[derive(Default)]
pub struct Compaction(Variants<Saving>);

impl Replay {
    /// Takes a turn that is not to be counted.
    pub fn pass(&mut self, prompt: u64) {
        self.opening.get_or_insert(prompt);
        self.last_prompt = prompt;
    }
}

impl Compaction {
    pub fn add_turn(&mut self, replay: &mut Replay, billed: &BilledTokens, rates: &Rates) {
        let prompt = billed.prompt();
        if prompt == 0 {
            return;
        }
        let history_rate = rates.history(billed, replay.last_prompt.min(prompt));
        replay.pass(prompt);
        let opening = replay.opening.unwrap_or(prompt);
        for (index, threshold) in THRESHOLDS.into_iter().enumerate() {
            let states = replay.removed[index].iter_mut().zip(&mut self.0[index]);
            for ((removed, saving), assumed) in states.zip(&ASSUMPTIONS) {
                let new_tokens = assumed.summary + assumed.read_again;
                let compacted = opening + new_tokens;
                // The real conversation may have been shortened too.
                *removed = (*removed).min(prompt.saturating_sub(compacted));
                let size = prompt - *removed;
                if size > threshold && compacted < threshold {
                    let sent_again = size + assumed.more_turns * compacted;
                    let cost = history_rate * sent_again as f64
                        + rates.output * assumed.summary as f64
                        + (rates.uncached(billed) - history_rate) * new_tokens as f64;
                    saving.cost = saving.cost - cost;
                    saving.tokens = saving.tokens.saturating_sub_unsigned(sent_again);
                    saving.conversations += u64::from(*removed == 0);
                    *removed = prompt - compacted;
                }
                saving.cost += history_rate * *removed as f64;
                saving.tokens = saving.tokens.saturating_add_unsigned(*removed);
            }
        }
    }

    /// The threshold whose low estimate is highest, with the low and the high one.
    pub fn best(&self) -> Option<(u64, [Saving; 2])> {
        let low = |(_, [low, _]): &(u64, [Saving; 2])| low.cost.weight();
        let variants = THRESHOLDS.into_iter().zip(self.0);
        variants.max_by(|a, b| low(a).total_cmp(&low(b)))
    }
}
