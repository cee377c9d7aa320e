//! A request as sizes and hashes.

use super::floor::{self, Floor};
use crate::wire::Format;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

/// Running totals over a conversation's first messages. The difference of two describes those between.
#[derive(Clone, Copy, Default)]
pub(super) struct Prefix {
    pub hash: u64,
    pub messages: u64,
    pub floor: u64,
    /// An upper bound of the tokens, if nothing is opaque.
    pub bytes: u64,
    pub reasoning: u64,
    /// See `Measure::weight`.
    pub weight: u64,
    /// Bytes of text outside ASCII, and how often their script changed.
    pub wide: u64,
    pub script_changes: u32,
    /// Media and sealed reasoning.
    pub opaque: u32,
    pub sealed: u32,
    /// Messages after which a server may drop earlier reasoning.
    pub turns: u32,
}

/// What a request holds, as far as a cut can be told from it.
#[derive(Clone)]
pub struct Shape {
    pub(super) format: Format,
    pub(super) model: Option<String>,
    /// Hashes the upstream, the scope and the model.
    pub(super) model_key: u64,
    /// Hashes those and everything else, besides the system text and the messages, that two requests must share.
    pub(super) frame: u64,
    pub(super) system: String,
    pub(super) system_hash: u64,
    /// From the shortest to the whole. The first is always the empty one.
    pub(super) prefixes: VecDeque<Prefix>,
    /// Bytes outside the messages that the server may render.
    pub(super) other_bytes: u64,
    pub(super) own_floor: u64,
    pub(super) window: Option<u64>,
    pub(super) is_bounded: bool,
    /// Whether its count is comparable with another request's.
    pub(super) anchors: bool,
    pub(super) custom_floor: Option<Arc<dyn Floor>>,
}

impl Shape {
    /// The floor of the request's own text.
    pub fn floor(&self) -> u64 {
        self.own_floor
    }

    pub(super) fn whole(&self) -> Prefix {
        self.prefixes.back().copied().unwrap_or_default()
    }

    pub(super) fn floor_of(&self, text: &str) -> u64 {
        self.custom_floor
            .as_ref()
            .map_or_else(|| floor::floor(text), |custom| custom.floor(text))
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shape")
            .field("messages", &self.whole().messages)
            .field("floor", &self.own_floor)
            .finish_non_exhaustive()
    }
}
