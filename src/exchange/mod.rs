//! Every decision about one exchange, apart from I/O. The layers, the C API and the direct calls
//! all follow it, so that they can't drift apart.

mod admission;
mod amend;
mod direct;
mod engine;
mod options;
mod outgoing;
mod policy;
mod watch;

pub(crate) use admission::Admission;
pub(crate) use engine::Engine;
pub use options::RequestOptions;
pub(crate) use outgoing::{Outgoing, REFUSAL};
pub use watch::Watch;
