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
mod window;

pub(crate) use admission::Admission;
pub(crate) use engine::Engine;
pub use options::RequestOptions;
pub(crate) use outgoing::Outgoing;
pub(crate) use watch::SpareCount;
pub use watch::Watch;
#[cfg(feature = "capi")]
pub(crate) use window::GrowthTarget;
pub(crate) use window::{Delivery, Grower, Growth, GrowthStep};
