//! What is remembered of the markers that we have added.

use serde::{Deserialize, Serialize};

/// After this many writes that should have been read and were not, no marker is added for so many requests.
const MAX_UNREAD: u8 = 3;
const BACKOFF_REQUESTS: u16 = 64;
/// After this many conversations that did not go on, a new one is marked only when it does.
const MAX_UNFOLLOWED: u8 = 8;

/// Of one model on one server.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct MarkerRecord {
    unread: u8,
    unfollowed: u8,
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

    /// Counts a request that holds replies, and tells whether its conversation is likely to go on.
    pub fn record_conversation(&mut self, is_known: bool) -> bool {
        self.unfollowed = if is_known {
            0
        } else {
            self.unfollowed.saturating_add(1)
        };
        self.unfollowed <= MAX_UNFOLLOWED
    }
}

/// Of one request, for the next one of its conversation.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct MarkedRequest {
    /// The position of our last marker.
    pub last: Option<usize>,
    /// How many requests in a row have changed their prefix, and how many came after the cache had expired.
    pub changes: u8,
    pub pauses: u8,
}
