//! Sits in the HTTP path to a language model. It grows Ollama's context window so that no prompt is cut, explains misses
//! of the prompt cache and adds the markers that it needs, and shortens tool schemas and tool results.
//!
//! | To | Start with |
//! |---|---|
//! | add it to hyper, axum or reqwest | [`PromptPressLayer`], in [`layer`] |
//! | add it to any function that sends bytes | [`PromptPressLayer::send`] |
//! | keep Ollama from cutting a prompt | [`Settings::grow_window`] |
//! | rewrite a request, a result or a schema yourself | [`Rewriter`], [`compact`], [`minify_schema`] |
//! | tell cuts without the layers | [`cut::Detector`] |
//! | learn why a prompt cache missed | [`cache`] |
//! | choose the rules | [`Profile`], [`Settings`] |
//!
//! In what the model reads, only tool definitions and tool results change. Settings such as `grow_window` and
//! `mark_cache` also edit fields that the model does not read. What can't be rewritten goes on as it is, with a
//! [`Reason`] in the [`Report`].
//!
//! A conversation's earlier turns come out the same in every request, so the prompt cache keeps working. Switching
//! promptpress on or off, or changing its settings, does change those turns.
//!
//! | Feature | Adds |
//! |---|---|
//! | `tracing` (default) | events, with a warning for each cut |
//! | `metrics` | counters |
//! | `reqwest` | `ReqwestLayer`, for reqwest 0.13 |
//! | `reqwest-0_12` | `layer::reqwest_0_12::ReqwestLayer` |
//! | `reqwest-middleware` | `Middleware` for each layer |
//! | `serde` | `Serialize` for reports and verdicts |
//! | `tokenizer` | `cut::TokenizerFloor` |
//! | `compression` | verdicts on responses in Brotli or zstd |
//! | `capi` | the C API |
//! | `cli` | the `promptpress` program |

mod base;
pub mod cache;
#[cfg(feature = "capi")]
mod capi;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod cut;
mod exchange;
mod json;
pub mod layer;
mod local;
mod response;
mod rewrite;
mod settings;
mod simd;
mod wire;

pub use base::reason::Reason;
pub use exchange::RequestOptions;
pub use json::JsonError;
#[cfg(all(feature = "reqwest", not(target_arch = "wasm32")))]
pub use layer::reqwest::ReqwestLayer;
pub use layer::{
    CompactResultsLayer, DetectCutLayer, FailOnCutLayer, GrowWindowLayer, MinifySchemasLayer,
    PromptPressLayer, ServiceBuilderExt, VerdictHandle,
};
pub use rewrite::{
    Compacted, Minified, Repairs, Report, Resend, Rewriter, Rewritten, Tally, ToolCall, compact,
    minify_schema,
};
pub use settings::profile::Profile;
pub use settings::rules::Rule;
pub use settings::{FoldMessages, Settings, SettingsError};
pub use wire::{Format, Route, Server};

#[cfg(all(doctest, feature = "reqwest-middleware"))]
#[doc = include_str!("../README.md")]
struct ReadmeAsTest;
