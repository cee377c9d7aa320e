//! Chooses what to mark, and learns from the response.
//!
//! An entry of ours that a request can read always gets its marker. A new entry costs a write, so it is made only where a
//! read is likely: at the end of what a request shares with another, and at the end of a turn that is likely to be followed.

use super::byte_share::ByteShare;
use super::change::PrefixChange;
use super::continuation::Turn;
use super::conversations::{Conversations, PastRequest};
use super::counts::CacheCounts;
use super::gain::{MarkerGain, MarkerUse};
use super::layout::{PrefixEnd, PromptItem, PromptLayout};
use super::placing::Placer;
use super::record::{MarkedRequest, MarkerRecord, has_expired};
use super::starts::starts;
use crate::wire::{MAX_MARKERS, Marker, Role};
use std::time::SystemTime;

/// A conversation's end is not marked after this many changes or long pauses in a row.
const MAX_WASTED_IN_A_ROW: u8 = 2;

/// What was done for one request, to be learned from when its response has come.
#[derive(Default)]
pub(super) struct Marking {
    pub request: MarkedRequest,
    pub marker_use: MarkerUse,
    /// The request was refused with our markers, and goes without them.
    pub follows_refusal: bool,
    clients_share: ByteShare,
    /// The keys of the request's starts, each with its end.
    starts: Vec<(u64, PrefixEnd)>,
    /// What the budget has set aside a write for.
    reserved_bytes: u64,
    expects_read: bool,
}

/// What earlier requests say of one request's prefixes.
#[derive(Default)]
struct Precedent {
    /// The longest that we have written, and that can still be read.
    entry: Option<PrefixEnd>,
    /// The longest after which another request went on differently, with how much of it they have all held.
    shared: Option<(PrefixEnd, u64)>,
    /// What the request shares with the one before it.
    earlier_end: Option<PrefixEnd>,
    /// The earlier request's turn, if this one could have read all of it.
    followed: Option<Turn>,
    /// The request only gives the earlier one another end.
    is_branch: bool,
}

impl Marking {
    /// Adds the markers to the layout too.
    pub fn choose(
        conversations: &Conversations,
        layout: &mut PromptLayout,
        earlier: Option<&PastRequest>,
        body: &[u8],
        now: SystemTime,
    ) -> (Self, Vec<Marker>) {
        let mut marking = Self::default();
        if layout.marker_style.is_none() || layout.terms.markers() >= MAX_MARKERS {
            return (marking, Vec::new());
        }
        // Ours go behind the client's, so that none of five minutes stands before one of an hour.
        let first_free = layout.marked_items();
        marking.clients_share = layout.marked_share();
        // A reply that the client has begun will not come again as it is.
        let is_asked = |item: &PromptItem| item.role != Role::Assistant;
        let last = layout.history.iter().rposition(is_asked);
        let last = last.map(|message| layout.history_start() + message);
        let last = last.filter(|&last| last >= first_free);
        if last.is_some() {
            marking.marker_use = MarkerUse::Withheld;
        }
        if conversations.with_marker_record(layout, MarkerRecord::take_backoff) {
            return (marking, Vec::new());
        }
        let mut ends = Vec::new();
        if let Some(last) = last {
            let mut precedent = match earlier {
                Some(earlier) => marking.follow(layout, earlier, last, now),
                None => Precedent::default(),
            };
            if earlier.is_none() || precedent.is_branch || marking.request.changes > 0 {
                marking.add_starts(conversations, layout, body, now, &mut precedent);
            }
            ends = conversations.with_marker_record(layout, |record| {
                marking.likely_ends(record, layout, last, precedent)
            });
        }

        let mut placer = Placer {
            layout,
            body,
            markers: Vec::new(),
        };
        for end in ends {
            marking.request.last = marking.request.last.max(placer.place(end, first_free));
        }
        if let Some(earlier) = earlier {
            let shared_items = shared_items(&earlier.layout, placer.layout);
            placer.bridge(&earlier.layout, shared_items);
        }
        marking.expects_read &= !placer.markers.is_empty();
        if !placer.markers.is_empty() {
            marking.marker_use = MarkerUse::Added(marking.clients_share);
        }
        (marking, placer.markers)
    }

    /// Compares the request with the one before it in its conversation. `last` is the position of its end.
    fn follow(
        &mut self,
        layout: &PromptLayout,
        earlier: &PastRequest,
        last: usize,
        now: SystemTime,
    ) -> Precedent {
        let change = PrefixChange::between(&earlier.layout, layout);
        let is_branch = change.as_ref().is_some_and(|change| change.is_branch);
        let is_spoilt = change.is_some() && !is_branch;
        let was_long_ago = has_expired(earlier.counts.began, Some(now));
        let in_a_row = |count: u8, holds: bool| if holds { count.saturating_add(1) } else { 0 };
        self.request.changes = in_a_row(earlier.marked.changes, is_spoilt);
        self.request.pauses = in_a_row(earlier.marked.pauses, was_long_ago);

        let count = shared_items(&earlier.layout, layout).min(last + 1);
        let can_read = |position: usize| position < count && !was_long_ago;
        let stored = earlier.counts.stored();
        let entry = earlier.marked.last;
        let entry = entry.filter(|entry| can_read(entry.position) && stored != Some(0));
        self.expects_read = entry.is_some() && stored.is_some();
        let earlier_end = count.checked_sub(1).map(|end| layout.end_after(end));
        if !is_spoilt && !was_long_ago {
            let shared_bytes = earlier_end.map_or(0, |end| end.bytes);
            self.request.sent_bytes = earlier.marked.sent_bytes + shared_bytes;
        }
        let only_adds = change.is_none() && count <= last;
        Precedent {
            entry,
            shared: earlier_end
                .filter(|_| !only_adds)
                .map(|end| (end, self.request.sent_bytes)),
            earlier_end,
            followed: earlier.marked.turn.filter(|turn| can_read(turn.position)),
            is_branch,
        }
    }

    /// Adds what requests of any conversation have started with.
    fn add_starts(
        &mut self,
        conversations: &Conversations,
        layout: &PromptLayout,
        body: &[u8],
        now: SystemTime,
        precedent: &mut Precedent,
    ) {
        self.starts = starts(layout, body);
        for &(key, end) in &self.starts {
            let known = conversations.known_start(key, Some(now));
            if known.requests > 0 {
                let sent_bytes = u64::from(known.requests) * end.bytes;
                precedent.shared = precedent.shared.max(Some((end, sent_bytes)));
            }
            if known.was_written {
                precedent.entry = precedent.entry.max(Some(end));
                self.expects_read = true;
            }
        }
    }

    /// The longest first.
    fn likely_ends(
        &mut self,
        record: &mut MarkerRecord,
        layout: &PromptLayout,
        last: usize,
        precedent: Precedent,
    ) -> Vec<PrefixEnd> {
        if let Some(turn) = precedent.followed {
            record.continuations.record_followed(turn);
        }
        if self.request.pauses >= MAX_WASTED_IN_A_ROW {
            return Vec::new();
        }
        let end = layout.end_after(last);
        let clients_bytes = self.clients_share.part_bytes;
        let cached_up_to =
            |end: Option<PrefixEnd>| end.map_or(0, |end| end.bytes).max(clients_bytes);
        let budget = record.budget;
        let Precedent { entry, shared, .. } = precedent;
        let affordable =
            shared.filter(|&(end, sent_bytes)| budget.allows_write(end.bytes, sent_bytes));
        let affordable = affordable.map(|(end, _)| end);

        let is_wasted = precedent.is_branch || self.request.changes >= MAX_WASTED_IN_A_ROW;
        self.request.turn = (!is_wasted).then(|| Turn {
            position: last,
            number: record.continuations.turn_count(),
            replies: layout.replies_before(last),
            new_bytes: end
                .bytes
                .saturating_sub(cached_up_to(entry.max(affordable))),
        });
        let is_likely_followed = |turn| record.continuations.is_likely_followed(turn);
        let marks_end = self.request.turn.is_some_and(is_likely_followed)
            && budget.allows_write(end.bytes, self.request.sent_bytes);
        let ends = if marks_end {
            // Markers before the last cost nothing, and serve a branch or the next conversation.
            let shared = shared.map(|(end, _)| end);
            let head = layout.head_end();
            [Some(end), precedent.earlier_end.max(shared), entry, head]
        } else {
            [
                affordable.filter(|&end| Some(end) > entry),
                entry,
                None,
                None,
            ]
        };
        let ends: Vec<PrefixEnd> = ends.into_iter().flatten().collect();
        self.reserved_bytes =
            cached_up_to(ends.first().copied()).saturating_sub(cached_up_to(entry));
        record.budget.reserve(self.reserved_bytes);
        ends
    }

    /// Takes a refusal of the request, which has cost nothing.
    pub fn forget(&self, conversations: &Conversations, layout: &PromptLayout) {
        if self.reserved_bytes > 0 {
            conversations
                .with_marker_record(layout, |record| record.budget.release(self.reserved_bytes));
        }
    }

    /// Takes any other response to the request.
    pub fn learn(
        &self,
        conversations: &Conversations,
        layout: &PromptLayout,
        counts: CacheCounts,
        gain: MarkerGain,
    ) {
        if self.marker_use == MarkerUse::NotOurs {
            return;
        }
        let has_read = counts.cached > Some(0);
        let has_stored = has_read || counts.written > Some(0);
        for &(key, end) in &self.starts {
            // The counts are of the last marker. An earlier one's prefix may be too short to be cached.
            let is_written = has_stored && self.request.last == Some(end);
            conversations.record_start(key, is_written, counts.began);
        }
        let processed = counts.processed.unwrap_or(0);
        let plain_tokens = processed.saturating_sub(self.clients_share.of(processed));
        conversations.with_marker_record(layout, |record| {
            record.budget.release(self.reserved_bytes);
            record.budget.settle(gain, plain_tokens);
            if let Some(turn) = self.request.turn {
                record.continuations.record_turn(turn);
            }
            if self.follows_refusal {
                record.begin_backoff();
            } else if self.expects_read && has_stored {
                record.record_reading(has_read);
            }
        });
    }
}

/// How many items two requests start with alike, as the cache sees them.
fn shared_items(earlier: &PromptLayout, now: &PromptLayout) -> usize {
    let hashes = |item: &PromptItem| item.hash;
    let same = earlier
        .items()
        .zip(now.items())
        .take_while(|(old, new)| old.hash == new.hash)
        .count();
    if earlier.model != now.model {
        0
    } else if earlier
        .options
        .iter()
        .map(hashes)
        .eq(now.options.iter().map(hashes))
    {
        same
    } else {
        same.min(now.history_start())
    }
}
