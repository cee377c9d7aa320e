//! The anchors of many conversations, bounded in bytes.
//!
//! Each prefix of a judged request leaves a mark under its hash. Looking from the longest prefix down finds
//! the earlier request that shares most, and overwriting makes it the newest on ties. The cache is sharded, so
//! threads don't queue on one lock.

use super::anchor::{Mark, Match, Trend, marks};
use super::rule::Background;
use super::shape::Shape;
use super::system::SystemDigest;
use super::verdict::Verdict;
use quick_cache::{Weighter, sync::Cache};
use std::sync::Arc;

#[derive(Clone)]
enum Entry {
    Mark(Mark),
    System(Arc<SystemDigest>),
    Model {
        largest_prompt: u64,
        window: Option<u64>,
    },
}

#[derive(Clone)]
struct Bytes;

impl Weighter<u64, Entry> for Bytes {
    fn weight(&self, _: &u64, entry: &Entry) -> u64 {
        // The cache's own tables grow by doubling, and remember evicted keys.
        let slot = 6 * size_of::<Entry>();
        (slot
            + if let Entry::System(digest) = entry {
                digest.weight()
            } else {
                0
            }) as u64
    }
}

pub(super) struct Store(Cache<u64, Entry, Bytes>);

impl Store {
    pub fn new(bytes: usize) -> Self {
        Self(Cache::with_weighter(
            (bytes / 512).clamp(1, 1 << 20),
            bytes as u64,
            Bytes,
        ))
    }

    pub fn find(&self, shape: &Shape, served: u64) -> Option<Match> {
        let mark = |key| {
            if let Some(Entry::Mark(mark)) = self.0.get(&key) {
                Some(mark)
            } else {
                None
            }
        };
        let system = |key| {
            if let Some(Entry::System(digest)) = self.0.get(&key) {
                Some(digest)
            } else {
                None
            }
        };
        Match::find(shape, served, mark, system)
    }

    pub fn recall(&self, shape: &Shape, background: Background) -> Background {
        match self.0.get(&shape.model_key) {
            Some(Entry::Model {
                largest_prompt,
                window,
            }) => Background {
                largest_prompt,
                inferred_window: window,
                ..background
            },
            _ => background,
        }
    }

    pub fn remember(
        &self,
        shape: &Shape,
        served: u64,
        verdict: &Verdict,
        trend: Trend,
        known: Background,
    ) {
        let Some(processed) = verdict.processed.filter(|_| shape.anchors) else {
            return;
        };
        for (key, mark) in marks(shape, served, verdict, trend) {
            self.0.insert(key, Entry::Mark(mark));
        }
        if !shape.system.is_empty() && self.0.get(&shape.system_hash).is_none() {
            self.0.insert(
                shape.system_hash,
                Entry::System(Arc::new(SystemDigest::of(&shape.system))),
            );
        }
        // A request's own window says nothing about the model's usual one.
        if shape.window.is_none()
            && (processed > known.largest_prompt || verdict.window != known.inferred_window)
        {
            let largest_prompt = processed.max(known.largest_prompt);
            self.0.insert(
                shape.model_key,
                Entry::Model {
                    largest_prompt,
                    window: verdict.window,
                },
            );
        }
    }
}
