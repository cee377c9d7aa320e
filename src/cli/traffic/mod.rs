//! Reads traffic from files: recordings, HAR files, batch files and plain request bodies.

mod batches;
mod har;
mod reader;
mod recorded;
mod records;

pub use reader::read_all;
pub use recorded::{RECORDING_VERSION, RecordedExchange};
