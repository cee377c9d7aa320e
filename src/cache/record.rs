//! What is remembered of the markers that we have added.

use super::budget::WriteBudget;
use super::continuation::{Continuations, Turn};
use super::layout::PrefixEnd;
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

/// That of our markers.
const LIFETIME: Duration = Duration::from_secs(5 * 60);
/// After this many writes that should have been read and were not, no marker is added for so many requests.
const MAX_UNREAD: u8 = 3;
const BACKOFF_REQUESTS: u16 = 64;

/// Of one model on one server, in one scope.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct MarkerRecord {
    pub continuations: Continuations,
    pub budget: WriteBudget,
    unread: u8,
    /// The requests that are still to go without markers.
    backoff: u16,
}

impl MarkerRecord {
    /// Counts a request, and tells whether it goes without markers.
    pub fn take_backoff(&mut self) -> bool {
        let is_backing_off = self.backoff > 0;
        self.backoff -= u16::from(is_backing_off);
        is_backing_off
    }

    pub fn begin_backoff(&mut self) {
        self.backoff = BACKOFF_REQUESTS;
    }

    /// Takes a response that should have read what an earlier one wrote.
    pub fn record_reading(&mut self, was_read: bool) {
        self.unread = if was_read {
            0
        } else {
            self.unread.saturating_add(1)
        };
        if self.unread >= MAX_UNREAD {
            self.begin_backoff();
        }
    }
}

/// Of one request, for the next one of its conversation.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct MarkedRequest {
    /// Where our last marker stands.
    pub last: Option<PrefixEnd>,
    /// `None` if its end was not to be marked, however often conversations go on.
    pub turn: Option<Turn>,
    /// How much of its prompt the requests before it have held, in all.
    pub sent_bytes: u64,
    /// How many requests in a row have changed their prefix, and how many came after the cache had expired.
    pub changes: u8,
    pub pauses: u8,
}

/// Of a prompt's start, which many conversations may share.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct KnownStart {
    /// How many requests have had it, with no pause in which the cache would have expired.
    pub requests: u8,
    pub was_written: bool,
    pub last_sent: Option<SystemTime>,
}

/// Whether an entry of ours that was last used then has gone. It has not if a time is unknown.
pub(crate) fn has_expired(then: Option<SystemTime>, now: Option<SystemTime>) -> bool {
    let pause = now
        .zip(then)
        .and_then(|(now, then)| now.duration_since(then).ok());
    pause > Some(LIFETIME)
}
