//! Every decision about one exchange, apart from I/O. The layers, the C API and the direct calls
//! all follow it, so that they can't drift apart.

mod admission;
mod bound;
mod direct;
mod engine;
mod options;
mod policy;
mod steps;
mod watch;
mod window;

pub(crate) use admission::Admission;
#[cfg(feature = "capi")]
pub(crate) use bound::BoundConversations;
pub(crate) use engine::Engine;
pub use options::RequestOptions;
pub(crate) use steps::{Attempt, Exchange, ExchangeStep, Hold, SideCall};
pub use watch::Watch;
pub(crate) use watch::WindowNote;
