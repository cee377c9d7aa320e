//! Keeps Ollama from cutting a prompt. It asks the server each time, since models are made anew and servers restart.

mod fitting;
mod growth;
mod host;
mod ledger;
mod request;
mod survey;

pub(super) use growth::Growth;
pub(super) use host::{Fit, GrowthStep, WindowChoice};
pub(crate) use ledger::Ledger;
pub(super) use ledger::ServerNote;
pub(super) use request::WindowRequest;
