//! The platform in a WebAssembly instance. Each name here means what it does in `native.rs`.

use super::cached::{CacheName, Cached};
use rapidhash::fast::{RapidHasher, SeedableState};
use rapidhash::v3::RapidSecrets;
use serde::Serialize;
use std::ffi::OsString;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// About a millisecond's work.
const BYTES_BETWEEN_YIELDS: usize = 256 << 10;

/// `capi/wasm/imports.rs` describes each function.
pub(crate) trait Host: Sync {
    fn unix_nanoseconds(&self) -> u64;
    fn random_seed(&self) -> u64;
    fn disable_variable(&self) -> Option<Vec<u8>>;
    fn yield_now(&self);
    fn cache_get(&self, cache: CacheName, key: &[u8]) -> Option<Vec<u8>>;
    fn cache_put(&self, cache: CacheName, key: &[u8], value: &[u8], weights: Weights) -> bool;
}

pub(crate) struct Weights {
    pub entry: usize,
    pub max: usize,
}

pub(crate) static HOST: OnceLock<&dyn Host> = OnceLock::new();

fn host() -> &'static dyn Host {
    *HOST
        .get()
        .expect("the host calls promptpress_wasm_start first")
}

pub(crate) fn now() -> SystemTime {
    UNIX_EPOCH + Duration::from_nanos(host().unix_nanoseconds())
}

/// It is the same in all instances, so that their hashes can be compared.
pub(crate) fn random_seed() -> u64 {
    host().random_seed()
}

pub(crate) fn disable_variable() -> Option<OsString> {
    let value = host().disable_variable()?;
    Some(String::from_utf8_lossy(&value).into_owned().into())
}

/// Go can't interrupt an instance, and its garbage collector stops the whole program until it can. So a long call
/// returns to the host now and then.
pub(crate) fn may_yield(bytes: usize) {
    static UNYIELDED: AtomicUsize = AtomicUsize::new(0);
    if UNYIELDED.fetch_add(bytes, Ordering::Relaxed) + bytes >= BYTES_BETWEEN_YIELDS {
        UNYIELDED.store(0, Ordering::Relaxed);
        host().yield_now();
    }
}

/// The standard library's has no randomness here, so a client could make keys collide.
#[derive(Clone, Default)]
pub(crate) struct RandomState;

pub(crate) type FastRandomState = RandomState;

impl BuildHasher for RandomState {
    type Hasher = RapidHasher<'static>;

    fn build_hasher(&self) -> Self::Hasher {
        static SECRETS: LazyLock<RapidSecrets> =
            LazyLock::new(|| RapidSecrets::seed(random_seed()));
        SeedableState::custom(SECRETS.seed, &SECRETS.secrets).build_hasher()
    }
}

/// The host holds the entries, for the rewriter or the detector of the exchange that it is calling.
pub(crate) struct SharedCache<K, V> {
    name: CacheName,
    max_weight: usize,
    entries: PhantomData<(K, V)>,
}

impl<K: Serialize, V: Cached> SharedCache<K, V> {
    pub fn new(name: CacheName, max_weight: usize, _typical_weight: usize) -> Self {
        Self {
            name,
            max_weight,
            entries: PhantomData,
        }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        postcard::from_bytes(&host().cache_get(self.name, &encode(key))?).ok()
    }

    pub fn insert(&self, key: K, value: V) {
        let weights = Weights {
            entry: value.weight(),
            max: self.max_weight,
        };
        host().cache_put(self.name, &encode(&key), &encode(&value), weights);
    }
}

#[derive(Default)]
pub(crate) struct SharedFlags(());

impl SharedFlags {
    pub fn set(&self, flag: u32) -> bool {
        let for_ever = Weights { entry: 0, max: 0 };
        host().cache_put(CacheName::Flags, &encode(&flag), &[], for_ever)
    }
}

/// What can't be encoded gives no bytes, which decode to nothing. So it is forgotten.
pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap_or_default()
}
