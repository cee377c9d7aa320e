//! The layer that grows Ollama's window. The core decides each step, and this does the I/O.

mod body;
mod drive;
mod service;

pub use body::GrowWindowBody;

#[cfg(feature = "reqwest-middleware")]
pub(super) use drive::{Upstream, drive};
pub use service::{GrowWindow, GrowWindowFuture, GrowWindowLayer};
