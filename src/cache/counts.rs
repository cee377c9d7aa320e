//! What a response said of its prompt, and when.

use serde::{Deserialize, Serialize};
use std::time::SystemTime;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct CacheCounts {
    pub processed: Option<u64>,
    pub cached: Option<u64>,
    pub written: Option<u64>,
    pub began: Option<SystemTime>,
    pub ended: Option<SystemTime>,
    /// The conversation has been told that it lacks markers.
    pub lacked_markers: bool,
}

impl CacheCounts {
    /// The tokens that went through the cache, if the response tells both ways.
    pub fn stored(self) -> Option<u64> {
        Some(self.cached.unwrap_or(0) + self.written?)
    }
}
