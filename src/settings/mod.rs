//! What users can set: as a builder, and as JSON.

mod builder;
mod fold;
mod parse;
mod pattern;
pub(crate) mod profile;
mod routes;
pub(crate) mod rules;
mod switches;

pub use builder::Settings;
pub(crate) use builder::{OnOverflow, is_switched_off};
pub use fold::FoldMessages;
pub use parse::SettingsError;
pub(crate) use routes::Routes;
