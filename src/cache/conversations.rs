//! The latest requests of many conversations, as hashes, bounded in bytes.
//!
//! A request is found again by its messages: by all of them together, for one that extends it, and
//! by each pair that it was the first to hold, for one that has changed something before them.

use super::counts::CacheCounts;
use super::layout::{PromptItem, PromptLayout};
use super::record::{KnownStart, MarkedRequest, MarkerRecord, has_expired};
use crate::base::hash::{FastHashSet, mix};
use crate::base::platform::{CacheName, Cached, SharedCache};
use crate::wire::Role;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

/// What an entry costs, with the cache's own tables.
const SLOT_BYTES: usize = 128;
const TYPICAL_ENTRY_BYTES: usize = 512;
/// How many of a request's last messages are looked up, and how many of its new ones are filed.
const MAX_LOOKUPS: usize = 256;
const MAX_FILED: usize = 16;
/// How many requests that share a pair of messages are compared.
const MAX_SHARERS: usize = 3;

/// A request that has had its response.
#[derive(Serialize, Deserialize)]
pub(super) struct PastRequest {
    pub layout: Arc<PromptLayout>,
    pub conversation: u64,
    pub counts: CacheCounts,
    pub marked: MarkedRequest,
}

/// What an entry is looked up by. All kinds share one cache, so that one limit bounds their memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
enum Key {
    /// A request's tools, system text and messages.
    Whole(u64),
    /// Its messages alone.
    Dialogue(u64),
    /// Two of its messages in a row.
    Pair(u64),
    /// The start of a request, which other conversations may share.
    Start(u64),
    /// For these two: a server, and a model on it.
    Caches(u64),
    Markers(u64),
}

#[derive(Clone, Serialize, Deserialize)]
enum Filed {
    /// Under `Whole`.
    Request(Arc<PastRequest>),
    /// Under `Dialogue` and `Pair`: the hash in a request's `Whole`.
    Link(u64),
    Start(KnownStart),
    /// This server has cached something for this model.
    Caches,
    Markers(Arc<MarkerRecord>),
}

impl Cached for Filed {
    fn weight(&self) -> usize {
        let own = match self {
            Self::Request(past) => {
                size_of::<PastRequest>()
                    + size_of::<PromptLayout>()
                    + past.layout.item_count() * size_of::<PromptItem>()
            }
            Self::Markers(_) => size_of::<MarkerRecord>(),
            _ => 0,
        };
        SLOT_BYTES + own
    }
}

pub(crate) struct Conversations {
    entries: SharedCache<Key, Filed>,
    count: AtomicU64,
}

/// The keys that lead to a request which ends with one message.
struct MessageKeys {
    /// With the same tools and system text, and the same messages up to here.
    whole: u64,
    /// With the same messages up to here.
    dialogue: u64,
    pair: u64,
}

/// For the last messages, from the oldest.
fn keys(layout: &PromptLayout, most: usize) -> Vec<MessageKeys> {
    let head = layout.head();
    let first = layout.dialogue().count().saturating_sub(most);
    let mut dialogue = layout.upstream;
    let mut previous = 0;
    let mut keys = Vec::new();
    for (index, item) in layout.dialogue().enumerate() {
        dialogue = mix(dialogue, item.hash);
        if index >= first {
            keys.push(MessageKeys {
                whole: dialogue ^ head,
                dialogue,
                pair: mix(mix(layout.upstream, previous), item.hash),
            });
        }
        previous = item.hash;
    }
    keys
}

impl Conversations {
    pub fn new(bytes: usize) -> Self {
        Self {
            entries: SharedCache::new(CacheName::Conversations, bytes, TYPICAL_ENTRY_BYTES),
            count: AtomicU64::new(0),
        }
    }

    pub(super) fn begin_new(&self) -> u64 {
        self.count.fetch_add(1, Ordering::Relaxed)
    }

    fn get(&self, key: Key) -> Option<Arc<PastRequest>> {
        match self.entries.get(&key)? {
            Filed::Request(past) => Some(past),
            Filed::Link(whole) => match self.entries.get(&Key::Whole(whole))? {
                Filed::Request(past) => Some(past),
                _ => None,
            },
            _ => None,
        }
    }

    /// The request before this one in its conversation.
    pub(super) fn find(&self, layout: &PromptLayout) -> Option<Arc<PastRequest>> {
        let keys = keys(layout, MAX_LOOKUPS);
        let newest_first = |key: fn(&MessageKeys) -> Key| {
            keys.iter()
                .rev()
                .filter_map(move |keys| self.get(key(keys)))
        };
        let extended = newest_first(|keys| Key::Whole(keys.whole))
            .take(1)
            .chain(newest_first(|keys| Key::Dialogue(keys.dialogue)).take(1));
        let mut candidates: Vec<Arc<PastRequest>> = Vec::new();
        for past in extended.chain(newest_first(|keys| Key::Pair(keys.pair)).take(MAX_SHARERS)) {
            if !candidates.iter().any(|known| Arc::ptr_eq(known, &past)) {
                candidates.push(past);
            }
        }
        let mut ours = None;
        let rated = candidates
            .into_iter()
            .rev()
            .filter_map(|past| Some((kinship(&past.layout, layout, &mut ours)?, past)));
        // Of equals the last counts, which is the first that was found.
        rated
            .max_by_key(|(kinship, _)| *kinship)
            .map(|(_, past)| past)
    }

    /// `known` is how many of its messages the request before it had too.
    pub(super) fn remember(&self, past: PastRequest, known: usize) {
        let new = past.layout.dialogue().count().saturating_sub(known);
        let keys = keys(&past.layout, new.clamp(1, MAX_FILED));
        let Some(last) = keys.last() else { return };
        self.entries
            .insert(Key::Whole(last.whole), Filed::Request(Arc::new(past)));
        for key in keys
            .iter()
            .map(|keys| Key::Pair(keys.pair))
            .chain([Key::Dialogue(last.dialogue)])
        {
            self.entries.insert(key, Filed::Link(last.whole));
        }
    }

    pub(super) fn known_start(&self, key: u64, now: Option<SystemTime>) -> KnownStart {
        match self.entries.get(&Key::Start(key)) {
            Some(Filed::Start(known)) if !has_expired(known.last_sent, now) => known,
            _ => KnownStart::default(),
        }
    }

    pub(super) fn record_start(&self, key: u64, is_written: bool, sent: Option<SystemTime>) {
        let before = self.known_start(key, sent);
        let known = KnownStart {
            requests: before.requests.saturating_add(1),
            was_written: before.was_written || is_written,
            last_sent: sent,
        };
        self.entries.insert(Key::Start(key), Filed::Start(known));
    }

    /// Of two changes at once, one may be lost. That puts the shares and the budget off by one request.
    pub(super) fn with_marker_record<T>(
        &self,
        layout: &PromptLayout,
        change: impl FnOnce(&mut MarkerRecord) -> T,
    ) -> T {
        let key = Key::Markers(mix(layout.upstream, layout.model));
        let before = match self.entries.get(&key) {
            Some(Filed::Markers(record)) => *record,
            _ => MarkerRecord::default(),
        };
        let mut record = before;
        let outcome = change(&mut record);
        if record != before {
            self.entries.insert(key, Filed::Markers(Arc::new(record)));
        }
        outcome
    }

    /// Whether the server is known to cache for this model. `does_now` is proof of that.
    pub(super) fn caches(&self, layout: &PromptLayout, does_now: bool) -> bool {
        let key = Key::Caches(mix(layout.upstream, layout.model));
        let is_known = self.entries.get(&key).is_some();
        if does_now && !is_known {
            self.entries.insert(key, Filed::Caches);
        }
        is_known || does_now
    }
}

/// How many messages two requests start with alike.
pub(super) fn shared_start(earlier: &PromptLayout, now: &PromptLayout) -> usize {
    earlier
        .dialogue()
        .zip(now.dialogue())
        .take_while(|(old, new)| old.hash == new.hash)
        .count()
}

/// The messages that two requests start with alike, and those that they share wherever they stand.
/// `None` if they belong to different conversations. `ours` keeps the hashes of `now`.
fn kinship(
    earlier: &PromptLayout,
    now: &PromptLayout,
    ours: &mut Option<FastHashSet<u64>>,
) -> Option<(usize, usize)> {
    let start = shared_start(earlier, now);
    let count = earlier.dialogue().count();
    if start == count {
        let has_reply = earlier.dialogue().any(|item| item.role == Role::Assistant);
        return (has_reply || is_same_agent(earlier, now)).then_some((start, count));
    }
    let ours = ours.get_or_insert_with(|| now.dialogue().map(|item| item.hash).collect());
    let is_shared = |item: &&PromptItem| ours.contains(&item.hash);
    let shared = earlier.dialogue().filter(is_shared).count();
    // Many conversations open with the same messages, but hardly get the same reply.
    let mut from_first_reply = earlier
        .dialogue()
        .skip_while(|item| item.role != Role::Assistant);
    let is_much = 2 * shared >= count.min(now.dialogue().count());
    (is_much && from_first_reply.any(|item| is_shared(&item))).then_some((start, shared))
}

/// A client may send the user's first words to a helper too, as for a title.
fn is_same_agent(earlier: &PromptLayout, now: &PromptLayout) -> bool {
    let hashes = |item: &PromptItem| item.hash;
    let has_same_tools = earlier
        .tools
        .iter()
        .map(hashes)
        .eq(now.tools.iter().map(hashes));
    let has_same_system = earlier
        .instructions()
        .map(hashes)
        .eq(now.instructions().map(hashes));
    let shares_a_tool = earlier
        .tools
        .first()
        .is_some_and(|first| now.tools.iter().any(|tool| tool.hash == first.hash));
    let goes_on = now.dialogue().count() > earlier.dialogue().count();
    has_same_system
        || (goes_on && (has_same_tools || shares_a_tool))
        || (has_same_tools && shares_a_tool)
}
