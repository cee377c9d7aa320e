//! What we ask of a local server, such as Ollama, before a request is sent to it.
//!
//! The code is `async`, but does no I/O: its calls go through [`SideCalls`].

mod counts;
mod derived;
mod io;
mod load_queue;
mod lock;
mod memory;
mod ollama;
mod runner;
mod servers;
mod window;

#[cfg(feature = "cli")]
pub(crate) use derived::remove_unused_derived;
pub(crate) use io::{Answer, SideCalls};
pub(crate) use servers::KnownServers;
pub(crate) use window::{Embedded, Fit, Next, Refusal, WindowChoice, WindowRequest, Windows};
