//! Gives each request to Ollama a window that holds it. It does no I/O: a [`Growth`] tells its host
//! what to send, and takes the answers.

mod delivery;
mod grower;
mod growth;
mod ledger;
mod need;

pub(crate) use delivery::Delivery;
pub(crate) use grower::Grower;
#[cfg(feature = "capi")]
pub(crate) use grower::GrowthTarget;
pub(crate) use growth::{Growth, GrowthStep};
