//! Bounds what our writes to the cache may lose.
//!
//! A share of the past can be wrong again and again: traffic may turn just as the share has followed it. So what the
//! markers save and cost is added up too, and a new write waits while they are too far behind.

use super::gain::MarkerGain;
use serde::{Deserialize, Serialize};

/// As percentages of plain input: what a write costs more, and what a read saves.
const WRITE_SURCHARGE_PERCENT: i64 = 25;
const READ_SAVING_PERCENT: i64 = 90;
/// The markers may lose this share of all input, and beyond that this many times a request's mean size.
const MAX_LOSS_PERCENT: i64 = 1;
const MAX_DEBT_IN_REQUESTS: i64 = 2;
/// That mean is of about this many requests. Savings fade over as many, so that a good day does not pay for a bad one.
const REMEMBERED_REQUESTS: i64 = 32;
/// A prefix is written whatever the balance once this many times its size has been sent. That adds under 3% to its cost.
const MIN_TIMES_SENT: u64 = 8;
/// A request's tokens are known only after it.
const BYTES_PER_TOKEN: u64 = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WriteBudget {
    /// In hundredths of a token of plain input.
    balance: i64,
    mean_tokens: i64,
    /// How many requests the mean is of.
    requests: i64,
}

fn tokens_in(bytes: u64) -> i64 {
    (bytes / BYTES_PER_TOKEN) as i64
}

impl WriteBudget {
    /// Whether a prefix of this size may be written. `sent_bytes` is how much of it earlier requests have held, in all.
    pub fn allows_write(self, prefix_bytes: u64, sent_bytes: u64) -> bool {
        let mean_tokens = match self.requests {
            0 => tokens_in(prefix_bytes),
            _ => self.mean_tokens,
        };
        sent_bytes >= MIN_TIMES_SENT * prefix_bytes
            || self.balance >= -100 * MAX_DEBT_IN_REQUESTS * mean_tokens
    }

    /// Sets aside what a write will cost, since other requests may leave before its response has come.
    pub fn reserve(&mut self, written_bytes: u64) {
        self.add(-WRITE_SURCHARGE_PERCENT * tokens_in(written_bytes));
    }

    pub fn release(&mut self, written_bytes: u64) {
        self.add(WRITE_SURCHARGE_PERCENT * tokens_in(written_bytes));
    }

    /// Takes a response. `plain_tokens` are those that no marker of the client's covers.
    pub fn settle(&mut self, gain: MarkerGain, plain_tokens: u64) {
        if plain_tokens > 0 {
            self.requests = (self.requests + 1).min(REMEMBERED_REQUESTS);
            self.mean_tokens += (plain_tokens as i64 - self.mean_tokens) / self.requests;
        }
        self.add(-self.balance.max(0) / REMEMBERED_REQUESTS);
        self.add(READ_SAVING_PERCENT * gain.read as i64);
        self.add(-WRITE_SURCHARGE_PERCENT * gain.written as i64);
        self.add(MAX_LOSS_PERCENT * plain_tokens as i64);
    }

    fn add(&mut self, amount: i64) {
        self.balance = self.balance.saturating_add(amount);
    }
}
