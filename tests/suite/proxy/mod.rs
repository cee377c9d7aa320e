//! The `proxy` command, as a process of its own.

mod agents;
mod connections;
mod forwarding;
mod gains;
mod guards;
mod limits;
mod raw_http;
mod recording;
mod watching;
