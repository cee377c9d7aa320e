//! The conversations that must pass unchanged, since their signed thinking was made without promptpress.

use crate::base::platform::{CacheName, SharedCache};

/// One that is forgotten costs one more refused request.
const MAX_CONVERSATIONS: usize = 16_384;

/// Each is known by the hash of its first signed thinking.
pub(crate) struct BoundConversations(SharedCache<u64, ()>);

impl Default for BoundConversations {
    fn default() -> Self {
        Self(SharedCache::new(
            CacheName::BoundConversations,
            MAX_CONVERSATIONS,
            1,
        ))
    }
}

impl BoundConversations {
    pub(super) fn has(&self, signature: u64) -> bool {
        self.0.get(&signature).is_some()
    }

    pub(super) fn add(&self, signature: u64) {
        self.0.insert(signature, ());
    }
}

impl std::fmt::Debug for BoundConversations {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BoundConversations").finish_non_exhaustive()
    }
}
