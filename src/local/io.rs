//! The calls that we make to a local server of our own accord. The exchange has them made, so nothing here does I/O.

use crate::base::notice::Notice;
use crate::response::{self, Ending};
use crate::wire::ModelQuery;

pub(crate) trait SideCalls {
    fn ask(&self, query: ModelQuery) -> impl Future<Output = Answer>;

    /// Has the verdict tell the user.
    fn warn(&self, notice: Notice);

    /// Counts a load of the model that the request would not have made by itself.
    fn record_reload(&self);
}

/// The response to a side call. The status is 0 if there was none.
#[derive(Default)]
pub(crate) struct Answer {
    pub status: u16,
    pub body: Vec<u8>,
    pub is_from_llama_server: bool,
}

impl Answer {
    /// The body of a success.
    pub fn ok(&self) -> Option<&[u8]> {
        (200..300).contains(&self.status).then_some(&self.body)
    }

    /// Whether the server has refused a prompt or a document as too long.
    pub fn is_too_long(&self) -> bool {
        let ending = || response::classify(&String::from_utf8_lossy(&self.body));
        self.ok().is_none() && matches!(ending(), Ending::Overflow { .. })
    }

    /// Whether it is a failure that may be gone at the next call.
    pub fn is_failure(&self) -> bool {
        const NOT_IMPLEMENTED: u16 = 501;
        matches!(self.status, 0 | 408 | 429 | 500..) && self.status != NOT_IMPLEMENTED
    }
}
