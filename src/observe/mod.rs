//! What looks at requests and responses, and never changes them.

pub(crate) mod cache;
pub(crate) mod cut;
pub(crate) mod detector;
