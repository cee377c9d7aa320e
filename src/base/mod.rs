//! Small things that every layer uses.

pub(crate) mod bounded;
pub(crate) mod chars;
pub(crate) mod doubt;
pub(crate) mod growth;
pub(crate) mod hash;
pub(crate) mod limits;
pub(crate) mod monitor;
pub(crate) mod named;
pub(crate) mod notice;
pub(crate) mod platform;
pub(crate) mod reason;
