//! Chooses what to mark. A write costs a quarter more, and pays at its first read. So only what is likely to be read
//! again is marked: the end of what a request shares with an earlier one, and the end of a conversation that goes on.

use super::change::PrefixChange;
use super::conversations::{Conversations, PastRequest};
use super::layout::{PromptItem, PromptLayout};
use super::miss::CacheCounts;
use super::record::MarkedRequest;
use crate::base::hash::mix;
use crate::wire::{self, BLOCKS_LOOKED_BACK, MAX_MARKERS, Marker, Role};
use std::time::{Duration, SystemTime};

/// That of our markers.
const LIFETIME: Duration = Duration::from_secs(5 * 60);
/// A conversation's end is not marked after this many changes or long pauses in a row.
const MAX_WASTED_IN_A_ROW: u8 = 2;
/// How many of a request's first messages, and of their first blocks, may be shared with another conversation.
const MAX_SHARED_MESSAGES: usize = 4;
const MAX_SHARED_BLOCKS: usize = 8;
/// How far before a position a place for its marker is looked for.
const MAX_STEPS_BACK: usize = 64;

/// The end of a prefix: an item's position, and how many of its blocks belong to it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PrefixEnd {
    position: usize,
    blocks: usize,
}

impl PrefixEnd {
    fn after(position: usize) -> Self {
        Self {
            position,
            blocks: usize::MAX,
        }
    }
}

/// What was done for one request, to be learned from when its response has come.
#[derive(Default)]
pub(super) struct Marking {
    pub request: MarkedRequest,
    /// The keys of the request's starts, each with whether it was marked.
    starts: Vec<(u64, bool)>,
    expects_read: bool,
    /// The request was refused with our markers, and goes without them.
    pub follows_refusal: bool,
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
        if layout.marker_style.is_none()
            || conversations.with_marker_record(layout, |record| record.take_backoff())
        {
            return (marking, Vec::new());
        }
        let ends = marking.likely_ends(conversations, layout, earlier, body, now);
        let mut markers = Vec::new();
        // Ours go behind the client's, so that none of five minutes stands before one of an hour.
        let clients_last = layout
            .items()
            .enumerate()
            .filter(|(_, item)| item.blocks.markers() > 0)
            .last();
        let first_free = if layout.terms.has_top_marker {
            usize::MAX
        } else {
            clients_last.map_or(0, |(position, _)| position + 1)
        };
        for end in ends {
            if let Some((position, marker)) = place(layout, body, end, first_free) {
                marking.request.last = marking.request.last.max(Some(position));
                markers.push(marker);
            }
        }
        markers.extend(earlier.and_then(|earlier| bridge(layout, earlier, body)));
        marking.expects_read &= !markers.is_empty();
        (marking, markers)
    }

    /// The most useful first.
    fn likely_ends(
        &mut self,
        conversations: &Conversations,
        layout: &PromptLayout,
        earlier: Option<&PastRequest>,
        body: &[u8],
        now: SystemTime,
    ) -> Vec<PrefixEnd> {
        // A reply that the client has begun will not come again as it is.
        let Some(last_asked) = layout
            .history
            .iter()
            .rposition(|item| item.role != Role::Assistant)
        else {
            return Vec::new();
        };
        let last = layout.history_start() + last_asked;
        let change = earlier.and_then(|earlier| PrefixChange::between(&earlier.layout, layout));
        let is_branch = change.as_ref().is_some_and(|change| change.is_branch);
        let mut shared = Vec::new();
        if let Some(earlier) = earlier {
            let was_long_ago = earlier
                .counts
                .began
                .and_then(|then| now.duration_since(then).ok())
                > Some(LIFETIME);
            let in_a_row = |count: u8, holds: bool| if holds { count.saturating_add(1) } else { 0 };
            self.request.changes = in_a_row(earlier.marked.changes, change.is_some() && !is_branch);
            self.request.pauses = in_a_row(earlier.marked.pauses, was_long_ago);
            if self.request.pauses >= MAX_WASTED_IN_A_ROW {
                return Vec::new();
            }
            let count = shared_items(&earlier.layout, layout).min(last + 1);
            let written = earlier.marked.last.filter(|&position| position < count);
            self.expects_read =
                written.is_some() && !was_long_ago && earlier.counts.stored() > Some(0);
            shared.extend(
                [count.checked_sub(1), written]
                    .into_iter()
                    .flatten()
                    .map(PrefixEnd::after),
            );
        }
        if earlier.is_none() || change.is_some() {
            shared.extend(self.shared_start(conversations, layout, body));
        }
        shared.sort_by_key(|&end| std::cmp::Reverse(end));

        let has_replies = layout.history[..last_asked]
            .iter()
            .any(|item| item.role == Role::Assistant);
        let goes_on = has_replies
            && !is_branch
            && self.request.changes < MAX_WASTED_IN_A_ROW
            && conversations.with_marker_record(layout, |record| {
                record.record_conversation(earlier.is_some())
            });
        if !goes_on {
            return shared;
        }
        // One more on the system text costs nothing, and serves the next conversation.
        let instructions = layout
            .history
            .iter()
            .take_while(|item| item.is_instruction())
            .count();
        let head = (layout.history_start() + instructions).checked_sub(1);
        [PrefixEnd::after(last)]
            .into_iter()
            .chain(shared)
            .chain(head.map(PrefixEnd::after))
            .collect()
    }

    /// The longest start that another request has had too, in any conversation.
    fn shared_start(
        &mut self,
        conversations: &Conversations,
        layout: &PromptLayout,
        body: &[u8],
    ) -> Option<PrefixEnd> {
        let history_start = layout.history_start();
        let mut key = mix(layout.upstream, layout.model);
        let mut starts = Vec::new();
        for (position, item) in layout
            .items()
            .enumerate()
            .take(history_start + MAX_SHARED_MESSAGES)
        {
            if position == history_start {
                key = layout
                    .options
                    .iter()
                    .fold(key, |key, option| mix(key, option.hash));
            }
            // A document and a question about it may be two blocks of one message.
            if item.blocks.count > 1 && item.role != Role::Assistant {
                let hashes = wire::block_hashes(
                    &body[item.span()],
                    MAX_SHARED_BLOCKS.min(usize::from(item.blocks.count) - 1),
                );
                starts.extend((1..).zip(hashes).scan(key, |key, (blocks, hash)| {
                    *key = mix(*key, hash);
                    Some((*key, PrefixEnd { position, blocks }))
                }));
            }
            key = mix(key, item.hash);
            if position + 1 >= layout.tools.len() {
                starts.push((key, PrefixEnd::after(position)));
            }
        }
        let longest = starts
            .iter()
            .rev()
            .find_map(|&(key, end)| Some((key, end, conversations.was_start_written(key)?)));
        self.expects_read |= longest.is_some_and(|(.., was_written)| was_written);
        self.starts = starts
            .iter()
            .map(|&(key, _)| (key, longest.is_some_and(|(marked, ..)| marked == key)))
            .collect();
        longest.map(|(_, end, _)| end)
    }

    /// Takes the response to the request, which was not refused.
    pub fn learn(&self, conversations: &Conversations, layout: &PromptLayout, counts: CacheCounts) {
        let has_read = counts.cached > Some(0);
        let has_written = counts.written > Some(0);
        for &(key, is_marked) in &self.starts {
            conversations.record_start(key, is_marked && (has_read || has_written));
        }
        if self.follows_refusal {
            conversations.with_marker_record(layout, |record| record.begin_backoff());
        } else if self.expects_read && (has_read || has_written) {
            conversations.with_marker_record(layout, |record| record.record_reading(has_read));
        }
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

/// Puts a marker at the last place that takes one, from `end` back to `first` or to another marker.
fn place(
    layout: &mut PromptLayout,
    body: &[u8],
    end: PrefixEnd,
    first: usize,
) -> Option<(usize, Marker)> {
    let style = layout.marker_style?;
    if layout.terms.markers() >= MAX_MARKERS {
        return None;
    }
    for position in (first..=end.position).rev().take(MAX_STEPS_BACK) {
        let (item, section) = layout.item_mut(position)?;
        if item.blocks.markers() > 0 {
            return None;
        }
        let blocks = if position == end.position {
            end.blocks
        } else {
            usize::MAX
        };
        if let Some(marker) = style.place(body, item.span(), section, blocks) {
            item.blocks.short_markers += 1;
            layout.terms.short_markers += 1;
            return Some((position, marker));
        }
    }
    None
}

/// Marks where the earlier request's last marker stood, if the next one is too far on to find it.
fn bridge(layout: &mut PromptLayout, earlier: &PastRequest, body: &[u8]) -> Option<Marker> {
    let message = earlier.layout.last_marked()?;
    let position = layout.history_start() + message;
    let is_needed = layout.blocks_to_marker(message)? >= BLOCKS_LOOKED_BACK
        && position < shared_items(&earlier.layout, layout);
    if !is_needed || layout.terms.long_markers > 0 {
        return None;
    }
    place(layout, body, PrefixEnd::after(position), position).map(|(_, marker)| marker)
}
