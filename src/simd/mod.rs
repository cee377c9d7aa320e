//! Kernels that look at 64 bytes at a time.

pub(crate) mod scan;
pub(crate) mod vector;
