//! Tells why a prompt cache missed, from a request and the one before it in its conversation.

mod change;
mod conversations;
mod layout;
mod marking;
mod miss;
mod record;
mod verdict;
mod watch;

pub(crate) use conversations::Conversations;
pub(crate) use layout::LayoutReader;
pub use verdict::{CacheVerdict, Miss, PrefixState};
pub(crate) use watch::{CacheWatch, MarkerPlan, Timing};
