//! Every decision about one exchange, which is a request and its response. None of it does I/O.
//!
//! Start with `run.rs`: it says what happens to a request. The tower layers and the C API each poll it through
//! `driver.rs`, and make the calls that it asks for. So the languages can't drift apart.
//!
//! | When | File |
//! |---|---|
//! | a layer is built | `config.rs`, `engine.rs` |
//! | a request's head has come | `admission.rs` |
//! | its body has come | `prepared.rs`, which uses `rewriting.rs` and `prompt.rs` |
//! | a local server has said what it is | `repairing.rs` |
//! | the start of a response has come | `reply.rs` |
//! | the response goes to the client | `watch.rs`, which `record.rs` holds beside the report |

mod admission;
mod bound;
mod config;
mod direct;
mod driver;
mod engine;
mod io;
mod offload;
mod options;
mod prepared;
mod prompt;
mod record;
mod repairing;
mod reply;
mod rewriting;
mod run;
mod watch;

pub(crate) use config::{Config, Job, warn_of_ignored};
pub(crate) use driver::{Exchange, Hold};
pub(crate) use engine::Engine;
pub(crate) use io::{SideCall, Step};
pub(crate) use offload::Offload;
pub use options::RequestOptions;
pub(crate) use prepared::Attempt;
pub use watch::Watch;
