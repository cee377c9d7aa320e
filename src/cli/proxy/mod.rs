//! The `proxy` command: the layers in front of a server.

mod access;
mod budget;
mod command;
mod failure;
mod forward;
mod headers;
mod intake;
mod journal;
mod logging;
mod ollama;
mod record;
mod secrets;
mod serve;
mod signals;
mod stack;
mod totals;

pub use command::Proxy;
