//! The conversations that must pass unchanged, since their signed thinking was made without promptpress.

use crate::base::platform::{CacheName, SharedCache};
use std::sync::OnceLock;

/// One that is forgotten costs one more refused request.
const MAX_CONVERSATIONS: usize = 16_384;

/// Each is known by the hash of its first signed thinking.
#[derive(Default)]
pub(crate) struct BoundConversations(OnceLock<SharedCache<u64, ()>>);

impl BoundConversations {
    fn known(&self) -> &SharedCache<u64, ()> {
        self.0
            .get_or_init(|| SharedCache::new(CacheName::BoundConversations, MAX_CONVERSATIONS, 1))
    }

    pub(super) fn has(&self, signature: u64) -> bool {
        self.known().get(&signature).is_some()
    }

    pub(super) fn add(&self, signature: u64) {
        self.known().insert(signature, ());
    }
}

impl std::fmt::Debug for BoundConversations {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BoundConversations").finish_non_exhaustive()
    }
}
