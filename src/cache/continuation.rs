//! How often conversations go on. A write costs a quarter more and a read saves nine tenths, so marking the end of a
//! turn pays if three such turns in ten are followed by another.

use serde::{Deserialize, Serialize};

/// Turns after 0, 1 and 2 replies are counted apart, and all later ones together.
const DEPTHS: usize = 4;
const MIN_FOLLOWED_PERCENT: u64 = 30;
/// The share is a moving one, of at least this many turns.
const MIN_REMEMBERED_TURNS: u64 = 16;
/// Until at least this many turns of a depth have been seen, a conversation that has had a reply is taken to go on.
const MIN_TELLING_TURNS: u64 = 8;

/// The end of a request, whether it was marked or not.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Turn {
    /// That of its last item.
    pub position: usize,
    /// How many replies stand before that.
    pub replies: usize,
    /// What a marker there adds to the cache. Turns count by this, so that many small ones can't vouch for a large one.
    pub new_bytes: u64,
    /// How many turns had been recorded before it.
    pub number: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Continuations {
    shares: [DepthShare; DEPTHS],
    /// How many other turns lately passed before one was followed. That many may be waiting, when conversations run side by side.
    waiting_turns: u64,
}

/// A turn counts as not followed until it is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
struct DepthShare {
    turns: u64,
    bytes: u64,
    followed_bytes: u64,
}

impl Turn {
    fn depth(self) -> usize {
        self.replies.min(DEPTHS - 1)
    }
}

impl Continuations {
    pub fn turn_count(&self) -> u64 {
        self.shares.iter().map(|share| share.turns).sum()
    }

    pub fn is_likely_followed(&self, turn: Turn) -> bool {
        let share = self.shares[turn.depth()];
        let is_untold = turn.replies > 0 && share.turns < MIN_TELLING_TURNS.max(self.waiting_turns);
        is_untold || 100 * share.followed_bytes > MIN_FOLLOWED_PERCENT * share.bytes
    }

    pub fn record_turn(&mut self, turn: Turn) {
        let remembered = MIN_REMEMBERED_TURNS.max(2 * self.waiting_turns);
        let share = &mut self.shares[turn.depth()];
        share.turns += 1;
        share.bytes = share.bytes - share.bytes / remembered + turn.new_bytes;
        share.followed_bytes -= share.followed_bytes.div_ceil(remembered);
    }

    /// A request has come that could have read this turn from the cache.
    pub fn record_followed(&mut self, turn: Turn) {
        let waited = self.turn_count().saturating_sub(turn.number);
        let faded = self.waiting_turns - self.waiting_turns.div_ceil(MIN_REMEMBERED_TURNS);
        self.waiting_turns = waited.max(faded);
        let share = &mut self.shares[turn.depth()];
        share.followed_bytes = (share.followed_bytes + turn.new_bytes).min(share.bytes);
    }
}
