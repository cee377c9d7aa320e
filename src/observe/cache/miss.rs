//! From the counts of two responses to the reason for a miss.

use super::change::PrefixChange;
use super::layout::PromptLayout;
use super::verdict::Miss;
use std::time::SystemTime;

/// Caches work in blocks, so a smaller loss means nothing.
const LEAST_LOST: u64 = 256;
/// A loss with a known cause counts from this many tokens, however long the prompt. Any other must be
/// this share of what could have been read.
const MANY_LOST: u64 = 2048;
const READABLE_PER_LOST: u64 = 4;

/// What a response said of its prompt, and when.
#[derive(Clone, Copy, Default)]
pub(super) struct CacheCounts {
    pub processed: Option<u64>,
    pub cached: Option<u64>,
    pub written: Option<u64>,
    pub began: Option<SystemTime>,
    pub ended: Option<SystemTime>,
    /// The conversation has been told that it has no markers.
    pub lacked_markers: bool,
}

impl CacheCounts {
    /// The tokens that went through the cache, if the response tells both ways.
    fn stored(self) -> Option<u64> {
        Some(self.cached.unwrap_or(0) + self.written?)
    }
}

/// One request, with what its response said.
#[derive(Clone, Copy)]
pub(super) struct Answered<'a> {
    pub layout: &'a PromptLayout,
    pub counts: CacheCounts,
}

/// The reason and the tokens lost. `caches` if the server is known to cache at all.
pub(super) fn explain(
    earlier: Answered,
    now: Answered,
    change: Option<&PrefixChange>,
    caches: bool,
    is_ollama: bool,
) -> Option<(Miss, u64)> {
    let api = now.layout.api;
    let cached = now
        .counts
        .cached
        .or((api.omits_zero && caches).then_some(0))?;
    let earlier_size = earlier.counts.processed?;
    let is_overlapping = now
        .counts
        .began
        .zip(earlier.counts.ended)
        .is_some_and(|(began, ended)| began < ended);
    if is_overlapping {
        return None;
    }
    let stored = earlier.counts.stored().filter(|&tokens| tokens > 0);
    let mut readable = stored.unwrap_or(earlier_size).min(now.counts.processed?);
    let branch = change.and_then(|change| change.branch);
    if let Some([shared, whole]) = branch {
        // Bytes are a poor measure of tokens, so only half of their share is sure.
        readable =
            readable.min((earlier_size as f64 * shared as f64 / whole.max(1) as f64 / 2.0) as u64);
    }
    let lost = readable
        .checked_sub(cached)
        .filter(|&lost| lost >= LEAST_LOST)?;

    let markers =
        [earlier, now].map(|request| request.layout.terms.has_markers.filter(|_| !is_ollama));
    let [never_cached, always_cached] = api.least_tokens;
    let was_refused = markers[0] == Some(true)
        && earlier.counts.stored() == Some(0)
        && earlier_size < always_cached;
    let miss = if markers.contains(&Some(false)) && cached == 0 {
        Miss::NoMarkers
    } else if cached == 0
        && stored.is_none()
        && (was_refused || (caches && !is_ollama && earlier_size < never_cached))
    {
        Miss::TooShort
    } else if !caches {
        return None;
    } else if has_expired(earlier, now.counts.began, cached) {
        Miss::Expired
    } else if change.is_some() && branch.is_none() {
        Miss::Changed
    } else {
        Miss::Unexplained
    };
    let is_far_fewer =
        lost >= readable / READABLE_PER_LOST || (lost >= MANY_LOST && miss != Miss::Unexplained);
    is_far_fewer.then_some((miss, lost))
}

fn has_expired(earlier: Answered, now: Option<SystemTime>, cached: u64) -> bool {
    let [shortest, longest] = earlier
        .layout
        .terms
        .lifetimes
        .unwrap_or([earlier.layout.api.lifetime; 2]);
    let pause = now
        .zip(earlier.counts.began)
        .and_then(|(now, then)| now.duration_since(then).ok());
    // If some of it was read, only a part with a shorter life can have gone.
    pause.is_some_and(|pause| {
        if cached > 0 && shortest < longest {
            pause > shortest
        } else {
            pause > longest
        }
    })
}
