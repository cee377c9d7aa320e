//! The platform where there is an operating system.

use super::cached::{CacheName, Cached};
use quick_cache::{Weighter, sync::Cache};
use serde::Serialize;
use std::ffi::OsString;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::SystemTime;

pub(crate) use rapidhash::fast::RandomState as FastRandomState;
pub(crate) use std::hash::RandomState;

/// A cache's tables start no larger than this.
const MAX_EXPECTED_ENTRIES: usize = 1 << 20;

pub(crate) fn now() -> SystemTime {
    SystemTime::now()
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
pub(crate) struct SharedCache<K, V>(Cache<K, V, ByWeight>);

#[derive(Clone)]
struct ByWeight;

impl<K, V: Cached> Weighter<K, V> for ByWeight {
    fn weight(&self, _: &K, value: &V) -> u64 {
        value.weight() as u64
    }
}

impl<K: Eq + Hash + Serialize, V: Cached> SharedCache<K, V> {
    pub fn new(_: CacheName, max_weight: usize, typical_weight: usize) -> Self {
        let entries = (max_weight / typical_weight).clamp(1, MAX_EXPECTED_ENTRIES);
        Self(Cache::with_weighter(entries, max_weight as u64, ByWeight))
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.0.get(key)
    }

    pub fn insert(&self, key: K, value: V) {
        self.0.insert(key, value);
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
