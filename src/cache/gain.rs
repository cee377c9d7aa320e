//! Tells which of a response's reads and writes came from our markers.

use super::byte_share::ByteShare;
use super::counts::CacheCounts;

/// What became of a request under `mark_cache`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum MarkerUse {
    /// The setting is off, or the request had no room for a marker.
    #[default]
    NotOurs,
    /// We chose to add none.
    Withheld,
    /// With how much of the prompt the client's own markers cover.
    Added(ByteShare),
}

/// The tokens that would have been plain input without our markers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MarkerGain {
    pub read: u64,
    pub written: u64,
}

impl MarkerUse {
    pub(super) fn gain(self, counts: CacheCounts) -> MarkerGain {
        let (Self::Added(share), Some(processed), Some(cached)) =
            (self, counts.processed, counts.cached)
        else {
            return MarkerGain::default();
        };
        let clients = share.of(processed);
        // Where a gateway does not state its writes, the most that they can be keeps the gain from being overstated.
        let written = counts.written.unwrap_or(processed.saturating_sub(cached));
        MarkerGain {
            read: cached.saturating_sub(clients),
            written: written.saturating_sub(clients.saturating_sub(cached)),
        }
    }
}
