//! From the counts of two responses to the reason for a miss.

use super::change::PrefixChange;
use super::counts::CacheCounts;
use super::gain::MarkerUse;
use super::layout::PromptLayout;
use super::verdict::Miss;
use crate::wire::BLOCKS_LOOKED_BACK;

/// A loss with a known cause counts from this many tokens, however long the prompt. Any other must be
/// this share of what could have been read.
const MANY_LOST: u64 = 2048;
const READABLE_PER_LOST: u64 = 4;

/// One request, with what its response said.
#[derive(Clone, Copy)]
pub(super) struct Answered<'a> {
    pub layout: &'a PromptLayout,
    pub counts: CacheCounts,
}

/// What is known of the server.
#[derive(Clone, Copy)]
pub(super) struct CacheServer {
    /// It has stated a cached count over 0.
    pub caches: bool,
    /// It is Ollama or llama-server, which cache a prompt of any size, and need no markers.
    pub is_local: bool,
}

/// The reason and the tokens lost.
pub(super) fn explain(
    earlier: Answered,
    now: Answered,
    change: Option<&PrefixChange>,
    server: CacheServer,
    marker_use: MarkerUse,
) -> Option<(Miss, u64)> {
    let miss = find_miss(earlier, now, change, server)?;
    if marker_use == MarkerUse::NotOurs || server.is_local {
        return Some(miss);
    }
    // What we chose not to mark is no fault of the client's. Only what was written can be lost.
    let is_end_marked = earlier.layout.marked_items() == earlier.layout.items().count();
    let was_written = earlier
        .counts
        .stored()
        .map_or(is_end_marked, |tokens| tokens > 0);
    match miss {
        _ if !was_written => None,
        (Miss::MarkerBehind, _) => None,
        (Miss::NoMarkers, lost) => {
            let is_spoilt = change.is_some_and(|change| !change.is_branch);
            Some((cause(earlier, now, 0, is_spoilt), lost))
                .filter(|(miss, _)| *miss != Miss::Unexplained)
        }
        miss => Some(miss),
    }
}

fn find_miss(
    earlier: Answered,
    now: Answered,
    change: Option<&PrefixChange>,
    server: CacheServer,
) -> Option<(Miss, u64)> {
    let earlier_size = earlier.counts.processed?;
    let shared = earlier_size.min(now.counts.processed?);
    if now
        .counts
        .began
        .zip(earlier.counts.ended)
        .is_some_and(|(began, ended)| began < ended)
    {
        return None;
    }
    let stored = earlier.counts.stored().filter(|&tokens| tokens > 0);
    let mut readable = stored.unwrap_or(shared).min(shared);
    if let Some(branch) = change.filter(|change| change.is_branch) {
        // Bytes are a poor measure of tokens, so only half of their share is sure.
        readable = readable.min(branch.kept.of(earlier_size) / 2);
    }
    let counts = |miss: Miss, lost: u64, readable: u64| {
        let is_far_fewer = lost >= readable / READABLE_PER_LOST
            || (lost >= MANY_LOST && miss != Miss::Unexplained);
        (is_far_fewer && lost >= now.layout.step).then_some((miss, lost))
    };
    let spoiler = change.filter(|change| !change.is_branch);
    let cached = now
        .counts
        .cached
        .or((now.layout.api().omits_zero && server.caches).then_some(0));
    let lacks_markers = |request: Answered| {
        !server.is_local
            && request.layout.terms.needs_markers
            && request.layout.terms.markers() == 0
    };
    let has_no_markers = lacks_markers(earlier) || lacks_markers(now);
    let [never_cached, always_cached] = now.layout.api().min_tokens;
    let was_refused = earlier.layout.terms.markers() > 0
        && earlier.counts.stored() == Some(0)
        && earlier_size < always_cached;
    let is_too_short =
        stored.is_none() && !server.is_local && (was_refused || earlier_size < never_cached);

    let miss = match cached {
        Some(0) if has_no_markers => Miss::NoMarkers,
        Some(0) if is_too_short && (was_refused || server.caches) => Miss::TooShort,
        Some(cached) if server.caches => cause(earlier, now, cached, spoiler.is_some()),
        // With no count to go by, what follows a change is lost all the same.
        _ if is_too_short || has_no_markers => return None,
        _ => {
            return counts(
                Miss::Changed,
                readable.saturating_sub(spoiler?.kept.of(earlier_size)),
                readable,
            );
        }
    };
    let cached = cached?;
    counts(miss, readable.saturating_sub(cached), readable).or_else(|| {
        let stays_behind =
            change.is_none() && !server.is_local && has_marker_behind(earlier.layout, now.layout);
        stays_behind.then(|| counts(Miss::MarkerBehind, shared.saturating_sub(cached), shared))?
    })
}

/// Why a server that caches has read no more than `cached`.
fn cause(earlier: Answered, now: Answered, cached: u64, has_changed: bool) -> Miss {
    let terms = &earlier.layout.terms;
    let [shortest, longest] = terms.lifetimes(earlier.layout.api());
    let pause = now
        .counts
        .began
        .zip(earlier.counts.began)
        .and_then(|(now, then)| now.duration_since(then).ok())
        .unwrap_or_default();
    let distance = earlier
        .layout
        .last_marked()
        .and_then(|message| now.layout.blocks_to_marker(message));
    // If some of it was read, only a part with a shorter life can have gone.
    if pause > if cached > 0 { shortest } else { longest } {
        Miss::Expired
    } else if has_changed {
        Miss::Changed
    } else if terms.has_claudes_markers()
        && distance.is_some_and(|blocks| blocks >= BLOCKS_LOOKED_BACK)
    {
        Miss::MarkerTooFar
    } else if terms.min_lifetime.is_some_and(|least| pause > least) {
        Miss::Expired
    } else {
        Miss::Unexplained
    }
}

/// Whether the last marker has not moved on with the conversation.
fn has_marker_behind(earlier: &PromptLayout, now: &PromptLayout) -> bool {
    let is_before_end = earlier
        .last_marked()
        .is_none_or(|message| message + 1 < earlier.history.len());
    now.terms.needs_markers
        && is_before_end
        && now.history.len() > earlier.history.len()
        && now.last_marked() == earlier.last_marked()
}
