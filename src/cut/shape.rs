//! A request as sizes and hashes.

use super::floor::{self, Floor};
use crate::wire::Format;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

/// The most that a template adds around a message or a call, in tokens.
pub(super) const FRAME: u64 = 16;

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
    /// Media and signed thinking.
    pub opaque: u32,
    pub signed_thinking: u32,
    /// Messages after which a server may drop earlier reasoning.
    pub turns: u32,
    /// The parts of `floor` and `bytes` in system messages, developer messages and tool results.
    pub system_floor: u64,
    pub system_bytes: u64,
    pub developer_floor: u64,
    pub result_floor: u64,
    pub result_bytes: u64,
}

/// The floor of the system text, by where it comes from.
#[derive(Clone, Copy, Default)]
pub(super) struct SystemFloors {
    /// The first part of the first system message.
    pub first: u64,
    pub later: u64,
    pub developer: u64,
}

/// What the last message holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastMessage {
    NoResult,
    ResultAndText,
    ResultAlone,
}

impl LastMessage {
    pub fn has_result(self) -> bool {
        self != Self::NoResult
    }

    pub fn is_result_alone(self) -> bool {
        self == Self::ResultAlone
    }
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
    pub(super) system_floors: SystemFloors,
    /// From the shortest to the whole. The first is always the empty one.
    pub(super) prefixes: VecDeque<Prefix>,
    /// Bytes outside the messages that the server may render.
    pub(super) other_bytes: u64,
    pub(super) own_floor: u64,
    pub(super) window: Option<u64>,
    pub(super) ending: LastMessage,
    pub(super) has_tools: bool,
    /// Its results count in the floor, and it declares no tools.
    pub(super) doubts_results: bool,
    pub(super) has_user_text: bool,
    pub(super) is_embedding: bool,
    pub(super) clears_reasoning: bool,
    /// Ollama makes two passes for a reply with a format, if the model thinks.
    pub(crate) has_format: bool,
    pub(super) thinks: bool,
    /// The reply's count may be the sum of several replies or passes, which share no window.
    pub(super) sums_replies: bool,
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
