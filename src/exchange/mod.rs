//! Every decision about one exchange, apart from I/O. The layers, the C API and the direct calls
//! all follow it, so that they can't drift apart.

mod admission;
mod bound;
mod config;
mod direct;
mod engine;
mod options;
mod steps;
mod watch;
mod window;

pub(crate) use admission::Admission;
pub(crate) use config::{Config, Job, warn_of_ignored};
pub(crate) use engine::Engine;
pub use options::RequestOptions;
pub(crate) use steps::{Attempt, Exchange, ExchangeStep, Hold, SideCall};
pub use watch::Watch;
