//! The platform that the standard library gives.

use super::cached::{CacheName, Cached};
use quick_cache::{Weighter, sync::Cache};
use serde::Serialize;
use std::ffi::OsString;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::SystemTime;

pub(crate) use rapidhash::fast::RandomState as FastRandomState;
pub(crate) use std::hash::RandomState;

/// A cache's tables start no larger than this.
const MAX_EXPECTED_ENTRIES: usize = 1 << 20;

/// WebAssembly without a system has no clock, and asking for it would panic. There, time stands still at the epoch.
pub(crate) fn now() -> SystemTime {
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        SystemTime::UNIX_EPOCH
    } else {
        SystemTime::now()
    }
}

pub(crate) fn random_seed() -> u64 {
    RandomState::new().hash_one(0u8)
}

pub(crate) fn disable_variable() -> Option<OsString> {
    std::env::var_os("PROMPTPRESS_DISABLE")
}

/// Says that so many more bytes have been read. A thread can be interrupted anywhere, so here it does nothing.
#[inline(always)]
pub(crate) fn may_yield(_bytes: usize) {}

/// Past its limit, the entries that are least used go. It is sharded, so threads don't queue on one lock.
pub(crate) struct SharedCache<K, V> {
    /// Made for the first entry, since many caches never get one.
    entries: OnceLock<Cache<K, V, ByWeight>>,
    expected_entries: usize,
    max_weight: u64,
}

#[derive(Clone)]
struct ByWeight;

impl<K, V: Cached> Weighter<K, V> for ByWeight {
    fn weight(&self, _: &K, value: &V) -> u64 {
        value.weight() as u64
    }
}

impl<K: Eq + Hash + Serialize, V: Cached> SharedCache<K, V> {
    pub fn new(_: CacheName, max_weight: usize, typical_weight: usize) -> Self {
        Self {
            entries: OnceLock::new(),
            expected_entries: (max_weight / typical_weight).clamp(1, MAX_EXPECTED_ENTRIES),
            max_weight: max_weight as u64,
        }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.get()?.get(key)
    }

    pub fn insert(&self, key: K, value: V) {
        let new = || Cache::with_weighter(self.expected_entries, self.max_weight, ByWeight);
        self.entries.get_or_init(new).insert(key, value);
    }
}

/// 32 flags, which stay set.
#[derive(Default)]
pub(crate) struct SharedFlags(AtomicU32);

impl SharedFlags {
    /// Returns true for the one call that finds the flag unset.
    pub fn set(&self, flag: u32) -> bool {
        let bit = 1 << flag;
        self.0.fetch_or(bit, Ordering::Relaxed) & bit == 0
    }
}
