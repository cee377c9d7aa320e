//! What we ask of a local server, such as Ollama, before a request is sent to it.
//!
//! The code is `async`, but does no I/O: its calls go through [`SideCalls`].

mod io;
mod lock;
mod servers;
mod window;

pub(crate) use io::{Answer, SideCalls};
pub(crate) use servers::KnownServers;
pub(crate) use window::{Fit, Refusal, WindowChoice, WindowRequest, Windows};
