//! The anchors of many conversations, bounded in bytes.
//!
//! Each prefix of a judged request leaves a checkpoint under its hash. Looking from the longest prefix
//! down finds the earlier request that shares most, and overwriting makes it the newest on ties.

use super::anchor::{AnchorUpdate, Checkpoint, Match, checkpoints};
use super::shape::Shape;
use super::system::SystemDigest;
use super::verdict::Verdict;
use super::windows::ModelHistory;
use crate::base::platform::{CacheName, Cached, SharedCache};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What an entry costs. The cache's own tables grow by doubling, and remember evicted keys.
const SLOT_BYTES: usize = 6 * size_of::<Stored>();
/// The cache wants a guess at the number of its entries.
const TYPICAL_ENTRY_BYTES: usize = 512;

#[derive(Clone, Serialize, Deserialize)]
enum Stored {
    Checkpoint(Checkpoint),
    System(Arc<SystemDigest>),
    Model(ModelHistory),
}

impl Cached for Stored {
    fn weight(&self) -> usize {
        match self {
            Self::System(digest) => SLOT_BYTES + digest.weight(),
            Self::Checkpoint(_) | Self::Model(_) => SLOT_BYTES,
        }
    }
}

pub(super) struct Store(SharedCache<u64, Stored>);

impl Store {
    pub fn new(bytes: usize) -> Self {
        Self(SharedCache::new(
            CacheName::Anchors,
            bytes,
            TYPICAL_ENTRY_BYTES,
        ))
    }

    pub fn find(&self, shape: &Shape, served: u64) -> Option<Match> {
        let checkpoint = |key| match self.0.get(&key)? {
            Stored::Checkpoint(checkpoint) => Some(checkpoint),
            _ => None,
        };
        let system = |key| match self.0.get(&key)? {
            Stored::System(digest) => Some(digest),
            _ => None,
        };
        Match::find(shape, served, checkpoint, system)
    }

    pub fn recall(&self, shape: &Shape) -> ModelHistory {
        match self.0.get(&shape.model_key) {
            Some(Stored::Model(history)) => history,
            _ => ModelHistory::default(),
        }
    }

    pub fn remember(
        &self,
        shape: &Shape,
        served: u64,
        verdict: &Verdict,
        update: AnchorUpdate,
        known: ModelHistory,
    ) {
        let Some(processed) = verdict.processed else {
            return;
        };
        if !shape.anchors {
            return;
        }
        for (key, checkpoint) in checkpoints(shape, served, update) {
            self.0.insert(key, Stored::Checkpoint(checkpoint));
        }
        if !shape.system.is_empty() && self.0.get(&shape.system_hash).is_none() {
            let digest = Arc::new(SystemDigest::of(&shape.system));
            self.0.insert(shape.system_hash, Stored::System(digest));
        }
        let history = ModelHistory {
            largest_prompt: processed.max(known.largest_prompt),
            window: verdict.window,
        };
        // A request's own window says nothing about the model's default one.
        if shape.window.is_none() && history != known {
            self.0.insert(shape.model_key, Stored::Model(history));
        }
    }
}
