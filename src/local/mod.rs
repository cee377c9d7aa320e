//! What we ask of a local server, Ollama or llama-server, before a request is sent to it.
//!
//! The code is `async`, but does no I/O: its calls go through [`SideCalls`].

mod counts;
mod derived;
mod identify;
mod io;
mod load_queue;
mod lock;
mod memory;
mod messages;
mod ollama;
mod request;
mod runner;
mod servers;
mod window;

#[cfg(feature = "cli")]
pub(crate) use derived::remove_unused_derived;
pub(crate) use identify::LocalServer;
pub(crate) use io::{Answer, SideCalls};
pub(crate) use messages::{Evidence, Repaired, Template, repair};
pub(crate) use request::LocalRequest;
pub(crate) use servers::KnownServers;
pub(crate) use window::{Embedded, Fit, Next, Refusal, WindowChoice, Windows};
