//! Bounds what our writes to the cache may lose.
//!
//! A share of the past can be wrong again and again: traffic may turn just as the share has followed it. So what the
//! markers save and cost is added up too, and a new write waits while they are too far behind.

use super::gain::MarkerGain;
use serde::{Deserialize, Serialize};

/// As percentages of plain input: what a write costs more, and what a read saves.
const WRITE_SURCHARGE_PERCENT: i64 = 25;
const READ_SAVING_PERCENT: i64 = 90;
/// The markers may lose this share of all input, and beyond that this many times the request's size.
const MAX_LOSS_PERCENT: i64 = 1;
const MAX_DEBT_IN_REQUESTS: i64 = 2;
/// Savings fade over about this many requests, so that a good day does not pay for a bad one.
const REMEMBERED_REQUESTS: i64 = 32;
/// A prefix that has been sent this often is written whatever the balance. That adds at most 3% to what it has cost.
const MIN_TELLING_REPEATS: u8 = 8;
/// A request's tokens are known only after it.
const BYTES_PER_TOKEN: u64 = 4;

/// The balance is in hundredths of a token of plain input.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WriteBudget(i64);

fn tokens_in(bytes: u64) -> i64 {
    (bytes / BYTES_PER_TOKEN) as i64
}

impl WriteBudget {
    /// Whether a request of this size may write a prefix that so many earlier requests have had.
    pub fn allows_write(self, request_bytes: u64, repeats: u8) -> bool {
        repeats >= MIN_TELLING_REPEATS
            || self.0 >= -100 * MAX_DEBT_IN_REQUESTS * tokens_in(request_bytes)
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
        self.add(-self.0.max(0) / REMEMBERED_REQUESTS);
        self.add(READ_SAVING_PERCENT * gain.read as i64);
        self.add(-WRITE_SURCHARGE_PERCENT * gain.written as i64);
        self.add(MAX_LOSS_PERCENT * plain_tokens as i64);
    }

    fn add(&mut self, amount: i64) {
        self.0 = self.0.saturating_add(amount);
    }
}
