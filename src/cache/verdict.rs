//! What users are told of one request in the prompt cache, in fields and in words.

use super::change::PrefixChange;
use super::gain::{MarkerGain, MarkerUse};
use crate::base::named::{named_enum, serialize_as_value};
use serde_json::json;
use std::fmt;

/// A miss of fewer tokens is not worth a warning.
const MIN_COSTLY_TOKENS: u64 = 1024;

named_enum! {
    /// How a request stands to the last one of its conversation.
    PrefixState {
        /// Its conversation has not been seen before.
        New = "new",
        /// It only adds messages.
        Kept = "kept",
        /// Something that the last one held has changed.
        Changed = "changed",
    }
}

named_enum! {
    /// Why far fewer tokens were read from the cache than the earlier request left there.
    Miss {
        /// The prefix changed.
        Changed = "changed",
        /// More time has passed than the cache keeps an entry.
        Expired = "expired",
        /// This provider caches only what a marker names, and a request had none.
        NoMarkers = "no_markers",
        /// The last marker stays where it is, so the later messages are never cached.
        MarkerBehind = "marker_behind",
        /// The next marker stands too many blocks after the earlier request's.
        MarkerTooFar = "marker_too_far",
        /// The earlier prompt was under the provider's least size.
        TooShort = "too_short",
        /// None of those.
        Unexplained = "unexplained",
    }
}

/// What became of one request in the provider's prompt cache. Sizes are tokens. It holds no prompt text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheVerdict {
    /// How the request stands to the last one of its conversation.
    pub prefix: PrefixState,
    /// What the response says was read from the cache.
    pub cached: Option<u64>,
    /// What the response says was written to it.
    pub written: Option<u64>,
    /// Why far fewer were read than could have been, if so.
    pub miss: Option<Miss>,
    /// With a miss: what could have been read and was not.
    pub lost: Option<u64>,
    pub(super) change: Option<PrefixChange>,
    pub(crate) marker_use: MarkerUse,
    pub(crate) marker_gain: MarkerGain,
    /// The server holds the earlier messages, so nothing was compared.
    pub(crate) has_held_history: bool,
    /// The conversation has had the same warning before.
    pub(super) is_repeat: bool,
    pub(crate) conversation: u64,
}

impl CacheVerdict {
    /// The first difference, by the request's own keys: `tools[1]`, `system`, `messages[7]` or `model`.
    pub fn changed_at(&self) -> Option<&str> {
        self.change.as_ref().map(|change| &*change.place)
    }

    /// The kind of part in which the prefix changed.
    #[cfg(feature = "cli")]
    pub(crate) fn changed_section(&self) -> Option<crate::wire::Section> {
        self.change.as_ref().map(|change| change.section)
    }

    /// Whether a person should hear of this miss. The layers log a warning then.
    pub fn is_costly(&self) -> bool {
        !self.is_repeat && self.lost.is_some_and(|lost| lost >= MIN_COSTLY_TOKENS)
    }

    pub(crate) fn to_value(&self) -> serde_json::Value {
        json!({
            "prefix": self.prefix.name(),
            "changed_at": self.changed_at(),
            "cached": self.cached,
            "written": self.written,
            "miss": self.miss.map(Miss::name),
            "lost": self.lost,
            "message": self.to_string(),
        })
    }
}

/// The cause of a miss, and its cost.
impl fmt::Display for CacheVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.miss, &self.change) {
            (None | Some(Miss::Changed), Some(change)) => change.fmt(f)?,
            (None, None) if self.has_held_history => {
                f.write_str("not judged: the server holds the history")?
            }
            (None, None) => f.write_str("no sign of a cache miss")?,
            (Some(Miss::Expired), _) => {
                f.write_str("the cache had expired since the last request")?
            }
            (Some(Miss::NoMarkers), _) => {
                f.write_str("a request has no cache marker, such as cache_control")?
            }
            (Some(Miss::MarkerBehind), _) => {
                f.write_str("the last cache marker stays behind the conversation")?
            }
            (Some(Miss::MarkerTooFar), _) => {
                f.write_str("the cache marker has moved on by more than 20 blocks")?
            }
            (Some(Miss::TooShort), _) => {
                f.write_str("the last prompt was too short to be cached")?
            }
            (Some(_), _) => {
                f.write_str("the cache missed, though nothing in the requests explains it")?
            }
        }
        match self.lost {
            Some(lost) => write!(
                f,
                "; {} tokens were not read from the cache",
                with_commas(lost)
            ),
            None => Ok(()),
        }
    }
}

fn with_commas(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}

serialize_as_value!(CacheVerdict);
