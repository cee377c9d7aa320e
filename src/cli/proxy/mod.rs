//! The `proxy` and `run` commands: the layers in front of a server.

mod access;
mod budget;
mod command;
mod failure;
mod flags;
mod forward;
mod headers;
mod intake;
mod journal;
mod logging;
mod ollama;
mod record;
mod removal;
mod run;
mod secrets;
mod serve;
mod sign_in;
mod signals;
mod stack;
mod totals;

pub use command::Proxy;
pub use run::Run;
