//! What a shared cache may hold.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A WebAssembly host knows a cache by this number.
#[derive(Clone, Copy)]
pub(crate) enum CacheName {
    /// A rewriter's. All the others are a detector's.
    BoundConversations = 0,
    Anchors = 1,
    Conversations = 2,
    #[cfg(promptpress_wasm)]
    Flags = 3,
}

/// A cache's value. A WebAssembly host keeps it as bytes, which never leave the process.
pub(crate) trait Cached: Clone + Serialize + DeserializeOwned {
    /// What it counts toward the cache's limit.
    fn weight(&self) -> usize;
}

impl Cached for () {
    fn weight(&self) -> usize {
        1
    }
}
