//! `promptpress proxy`: the layers in front of one server.

mod command;
mod forward;
mod headers;
mod serve;

pub use command::Proxy;
