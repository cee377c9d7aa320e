//! What users can set: as a builder, and as JSON.

mod builder;
mod former;
mod parse;
mod pattern;
#[cfg(feature = "serde")]
mod write;

pub use builder::Settings;
pub(crate) use builder::is_switched_off;
pub use parse::SettingsError;
