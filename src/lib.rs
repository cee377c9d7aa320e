//! Minifies tool schemas and compacts tool results on their way to a language model.

mod chars;
mod json;
pub mod layer;
mod limits;
mod named;
mod output;
mod reason;
mod rewrite;
mod rules;
mod schema;
mod settings;
mod wire;

pub use json::JsonError;
#[cfg(feature = "reqwest")]
pub use layer::reqwest::ReqwestLayer;
pub use layer::{
    CompactResultsLayer, MinifySchemasLayer, PromptPressLayer, RequestOptions, ServiceBuilderExt,
};
pub use reason::Reason;
pub use rewrite::{
    Compacted, Minified, Report, Rewriter, Rewritten, Tally, ToolCall, compact, minify_schema,
};
pub use rules::{Profile, Rule};
pub use settings::{Server, Settings, SettingsError};
pub use wire::{Format, Route};
