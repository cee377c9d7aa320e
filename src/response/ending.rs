//! How a response ended: with a token count, with a refusal, or with neither.

use crate::base::doubt::Doubt;
use crate::wire::PriceClass;

/// How a response ended.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Usage(Usage),
    /// The prompt was refused as too long, with the sizes that the error states.
    Overflow {
        prompt: Option<u64>,
        window: Option<u64>,
    },
    /// The server found no message of the user's. It may have dropped that itself.
    NoUserMessage,
    Rejected(Rejection),
    Unknown(Doubt),
}

/// An error that a change of ours may have caused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rejection {
    /// Signed thinking was made under another prefix.
    BoundElsewhere,
    /// It speaks of markers or of caching.
    OfCache,
    /// It wants a string where the request has blocks, as a marker needs them.
    OfBlocks,
}

/// What a response says of its prompt.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// The whole prompt's size in tokens.
    pub processed: u64,
    /// The same under the lowest and the highest reading of the counts.
    pub least: u64,
    pub most: u64,
    /// The size was stated before the reply, and not after it.
    pub is_provisional: bool,
    /// The parts of that which were read from the cache, and written to it.
    pub cached: Option<u64>,
    pub written: Option<u64>,
    /// The size covers several passes.
    pub is_sum: bool,
    /// If those are listed: what the first one read from the cache. The other counts are then the last one's.
    pub cached_at_first: Option<u64>,
    pub reply: Option<u64>,
    pub billed: BilledTokens,
    pub price_class: PriceClass,
    /// The reply holds thinking. It is looked for only on request.
    pub has_thinking: bool,
    /// Hashes the model and provider that answered.
    pub served: u64,
}

/// Tokens, by the price that they have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BilledTokens {
    /// Those of the prompt that did not go through the cache.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that lasts an hour or more.
    pub long_cache_write: u64,
    pub output: u64,
}

impl BilledTokens {
    /// Each count, by its stable name.
    #[cfg(feature = "metrics")]
    pub fn by_kind(&self) -> [(&'static str, u64); 4] {
        [
            ("input", self.input),
            ("cache_read", self.cache_read),
            ("cache_write", self.cache_write),
            ("output", self.output),
        ]
    }

    #[cfg(feature = "cli")]
    pub fn prompt(&self) -> u64 {
        let in_cache = self.cache_read.saturating_add(self.cache_write);
        self.input.saturating_add(in_cache)
    }
}

impl std::iter::Sum for BilledTokens {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            input: sum.input.saturating_add(more.input),
            cache_read: sum.cache_read.saturating_add(more.cache_read),
            cache_write: sum.cache_write.saturating_add(more.cache_write),
            long_cache_write: sum.long_cache_write.saturating_add(more.long_cache_write),
            output: sum.output.saturating_add(more.output),
        })
    }
}
