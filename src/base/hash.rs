//! Hashes for comparing requests. They never leave the process, and a random seed keeps clients
//! from making two texts collide.

use crate::base::platform::{self, FastRandomState, RandomState};
use rapidhash::v3::{RapidSecrets, rapidhash_v3, rapidhash_v3_seeded};
use std::sync::LazyLock;

static SECRETS: LazyLock<RapidSecrets> =
    LazyLock::new(|| RapidSecrets::seed(platform::random_seed()));

/// The standard ones, with a hasher that is seeded on every platform.
pub(crate) type HashMap<K, V> = std::collections::HashMap<K, V, RandomState>;
pub(crate) type HashSet<T> = std::collections::HashSet<T, RandomState>;
/// For keys that are hashes already.
pub(crate) type FastHashMap<K, V> = std::collections::HashMap<K, V, FastRandomState>;
pub(crate) type FastHashSet<T> = std::collections::HashSet<T, FastRandomState>;

/// Hashes `bytes` onto an earlier hash.
pub(crate) fn hash(earlier: u64, bytes: &[u8]) -> u64 {
    mix(earlier, rapidhash_v3_seeded(bytes, &SECRETS))
}

/// One hash from two. Their order counts.
pub(crate) fn mix(first: u64, second: u64) -> u64 {
    let both = (u128::from(first) << u64::BITS) | u128::from(second);
    rapidhash_v3(&both.to_le_bytes())
}
