//! Reads traffic from files: recordings, HAR files, batch files and plain request bodies.

mod batches;
mod exchange;
mod har;
mod reader;
mod records;

pub use exchange::{Exchange, RECORDING_VERSION};
pub use reader::read_all;
