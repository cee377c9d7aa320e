//! The public modules that only re-export.

pub mod cache;
pub mod cut;
