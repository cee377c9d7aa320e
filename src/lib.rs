//! Minifies tool schemas and compacts tool results on their way to a language model.

#[cfg(feature = "capi")]
mod capi;
mod chars;
pub mod cut;
mod exchange;
mod json;
pub mod layer;
mod limits;
mod named;
mod options;
mod output;
mod reason;
mod rewrite;
mod rules;
mod schema;
mod settings;
mod telemetry;
mod wire;

pub use json::JsonError;
#[cfg(feature = "reqwest")]
pub use layer::reqwest::ReqwestLayer;
pub use layer::{
    CompactResultsLayer, DetectCutLayer, FailOnCutLayer, MinifySchemasLayer, PromptPressLayer,
    ServiceBuilderExt, VerdictHandle,
};
pub use options::RequestOptions;
pub use reason::Reason;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use rewrite::inspect;
pub use rewrite::{
    Compacted, Minified, Report, Rewriter, Rewritten, Tally, ToolCall, compact, minify_schema,
};
pub use rules::{Profile, Rule};
pub use settings::{Server, Settings, SettingsError};
pub use wire::{Format, Route};
