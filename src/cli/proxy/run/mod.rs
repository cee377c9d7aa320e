//! The `run` command: proxies that live for as long as one command runs.
//!
//! `servers` finds the servers that the user has named, `command` starts a proxy before each, and `launcher` runs
//! the user's command. No request goes to a server that nobody named.

mod agents;
mod base_url;
mod command;
mod environment;
#[cfg(unix)]
mod launcher;
#[cfg(not(unix))]
mod plain_launcher;
mod providers;
mod servers;
#[cfg(unix)]
mod spawn;
#[cfg(unix)]
mod witness;

pub use command::Run;
