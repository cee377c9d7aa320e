//! The conversations that must pass unchanged, since their signed thinking was made without promptpress.

use quick_cache::sync::Cache;
use std::sync::OnceLock;

/// One that is forgotten costs one more refused request.
const MAX_CONVERSATIONS: usize = 16_384;

/// Each is known by the hash of its first signed thinking.
#[derive(Default)]
pub(crate) struct BoundConversations(OnceLock<Cache<u64, ()>>);

impl BoundConversations {
    pub(super) fn has(&self, signature: u64) -> bool {
        self.0
            .get()
            .is_some_and(|known| known.get(&signature).is_some())
    }

    pub(super) fn add(&self, signature: u64) {
        self.0
            .get_or_init(|| Cache::new(MAX_CONVERSATIONS))
            .insert(signature, ());
    }
}

impl std::fmt::Debug for BoundConversations {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BoundConversations").finish_non_exhaustive()
    }
}
