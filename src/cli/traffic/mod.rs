//! Reads traffic from files: agents' logs, recordings, HAR files, batch files and plain request bodies.

mod batches;
mod files;
mod har;
mod reader;
mod recorded;
mod records;

pub use files::FileChoice;
pub use reader::{Traffic, read_all};
pub use recorded::{RECORDING_VERSION, RecordedExchange, write_effects, write_findings};
