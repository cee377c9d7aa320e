//! What an earlier request's size says about a later one's.

use super::shape::{Prefix, Shape};
use super::system::SystemDigest;
use crate::base::hash::{HashMap, mix};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

/// What is known of a request that starts with a certain prefix.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// A lower bound of the tokens in the prefix, the system text and the tools.
    pub tokens: u64,
    pub system_hash: u64,
    /// Set if the prefix was the earlier request's whole.
    pub trend: Option<Trend>,
    /// The earlier request ended with a tool result, so `tokens` holds for the next such one too.
    pub is_after_result: bool,
    pub shown: Shown,
}

/// What earlier turns have proven that the template shows.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Shown {
    /// The system text and the tools, also when the last message is a tool result.
    pub after_result: bool,
    /// Tool results, also when no tools are declared.
    pub results: bool,
}

/// What a judged request leaves for later ones.
#[derive(Clone, Copy, Default)]
pub(super) struct AnchorUpdate {
    /// A lower bound of its uncut size, if its count says anything.
    pub tokens: Option<u64>,
    pub trend: Trend,
    pub shown: Shown,
}

/// How a conversation's figures have grown.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Trend {
    /// A cautious estimate of the request's uncut size.
    pub expected: u64,
    /// There was no sign of a cut; and there was evidence that there was none.
    pub was_clear: bool,
    pub is_proven: bool,
    pub cost: Cost,
}

/// What the uncut steps since the conversation's script last changed have added.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Cost {
    pub tokens: u32,
    pub bytes: u32,
    pub weight: u32,
}

/// The longest prefix that a request shares with an earlier one.
pub(super) struct Match {
    pub prefix: Prefix,
    pub checkpoint: Checkpoint,
    /// The earlier system text, if it differs.
    pub system: Option<Arc<SystemDigest>>,
}

impl Match {
    /// `served` hashes what the response says of who answered it.
    pub fn find(
        shape: &Shape,
        served: u64,
        checkpoint: impl Fn(u64) -> Option<Checkpoint>,
        system: impl FnOnce(u64) -> Option<Arc<SystemDigest>>,
    ) -> Option<Self> {
        if !shape.anchors {
            return None;
        }
        let mut longest_first = shape.prefixes.iter().rev();
        let (prefix, checkpoint) = longest_first
            .find_map(|prefix| Some((*prefix, checkpoint(key(shape, served, prefix))?)))?;
        let system = if checkpoint.system_hash == shape.system_hash {
            None
        } else {
            Some(system(checkpoint.system_hash)?)
        };
        Some(Self {
            prefix,
            checkpoint,
            system,
        })
    }

    /// The most tokens that may have left the prefix and the system text, and the floor of what came into the
    /// latter. `None` if there is no bound.
    pub fn changes(&self, shape: &Shape) -> Option<(u64, u64)> {
        let now = shape.whole();
        let may_clear = shape.clears_reasoning && now.messages > self.prefix.messages;
        let new_turn = now.turns > self.prefix.turns || may_clear;
        // A server may also drop signed reasoning when the system text that it was made under changes.
        if self.prefix.signed_thinking > 0 && (new_turn || self.system.is_some()) {
            return None;
        }
        let reasoning = if new_turn { self.prefix.reasoning } else { 0 };
        let (removed, added) = self
            .system
            .as_ref()
            .map_or((0, ""), |earlier| earlier.compare(&shape.system));
        Some((reasoning + removed as u64, shape.floor_of(added)))
    }
}

fn key(shape: &Shape, served: u64, prefix: &Prefix) -> u64 {
    mix(shape.frame ^ served, prefix.hash)
}

/// The checkpoints that a judged request leaves, each with its key.
pub(super) fn checkpoints(
    shape: &Shape,
    served: u64,
    update: AnchorUpdate,
) -> impl Iterator<Item = (u64, Checkpoint)> {
    let whole = shape.whole();
    let size = if shape.anchors { update.tokens } else { None };
    shape.prefixes.iter().filter_map(move |prefix| {
        // What follows the prefix is taken off by its bytes, which bound only text.
        if prefix.opaque != whole.opaque {
            return None;
        }
        let checkpoint = Checkpoint {
            tokens: size?.saturating_sub(whole.bytes - prefix.bytes),
            system_hash: shape.system_hash,
            trend: (prefix.messages == whole.messages).then_some(update.trend),
            is_after_result: shape.ending.is_result_alone(),
            shown: update.shown,
        };
        Some((key(shape, served, prefix), checkpoint))
    })
}

/// A judged request, kept to bound the next one in its conversation. It holds lengths and hashes, never text,
/// and is valid in this process only.
#[derive(Clone)]
pub struct Anchor {
    checkpoints: HashMap<u64, Checkpoint>,
    system: Arc<SystemDigest>,
}

impl Anchor {
    pub(super) fn new(shape: &Shape, update: AnchorUpdate) -> Self {
        Self {
            checkpoints: checkpoints(shape, 0, update).collect(),
            system: Arc::new(SystemDigest::of(&shape.system)),
        }
    }

    pub(super) fn find(&self, shape: &Shape) -> Option<Match> {
        Match::find(
            shape,
            0,
            |key| self.checkpoints.get(&key).copied(),
            |_| Some(Arc::clone(&self.system)),
        )
    }
}

impl fmt::Debug for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Anchor").finish_non_exhaustive()
    }
}
