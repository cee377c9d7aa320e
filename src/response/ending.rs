use crate::base::doubt::Doubt;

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
    Unknown(Doubt),
}

/// What a response says of its prompt.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// The whole prompt's size in tokens.
    pub processed: u64,
    /// The parts of that which were read from the cache, and written to it.
    pub cached: Option<u64>,
    pub written: Option<u64>,
    /// The size covers several passes.
    pub is_sum: bool,
    /// The reply has no tokens.
    pub is_empty: bool,
    /// The reply holds thinking. It is looked for only on request.
    pub has_thinking: bool,
    /// Hashes the model and provider that answered.
    pub served: u64,
}
