//! Where each API keeps things. Each format is one file with an `Api`, and one row in `format`.
//! Code outside this module asks a format's `Api`, and never which format it has.

mod api;
mod caching;
mod content_hash;
mod errors;
mod event;
mod fields;
mod format;
mod markers;
mod price_class;
mod query;
mod reply;
mod request;
mod route;
mod server;
mod system_messages;

mod anthropic;
mod chat;
mod cohere;
mod converse;
mod gemini;
mod interactions;
mod llama_calls;
mod ollama;
mod ollama_calls;
mod ollama_form;
mod plain_text;
mod responses;

pub(crate) use api::{Purpose, ResponseApi, StreamEnd};
pub(crate) use caching::{
    BLOCKS_LOOKED_BACK, CacheApi, CacheTerms, ItemBlocks, Section, cache_step, is_billing_line,
    is_claude, is_deferred,
};
pub(crate) use content_hash::content_hash;
pub(crate) use errors::{ErrorApi, ErrorKind, OwnResponse};
pub(crate) use event::{Call, Dialect, Event, Feature, Role, Strict, Tool};
pub(crate) use fields::{FieldEdits, RequestFields, SetWindowBy, model_member};
pub use format::Format;
pub(crate) use llama_calls::{LlamaProps, applied_template};
pub(crate) use markers::{MAX_MARKERS, Marker, MarkerStyle, first_blocks};
#[cfg(feature = "cli")]
pub(crate) use markers::{count_markers, may_have_markers};
#[cfg(feature = "cli")]
pub(crate) use ollama_calls::is_derived;
pub(crate) use ollama_calls::{
    DerivedName, Documents, ListedModel, ModelInfo, ModelList, Probe, RunnerOptions, RunnerSize,
    UnixTime, error_text, is_cloud_model, rendered_text, test_run, tested_count, time_of_load,
};
pub(crate) use ollama_form::{OllamaPrompt, OllamaVersion, PromptPrefix};
pub(crate) use price_class::PriceClass;
pub(crate) use query::{ModelQuery, ServerUrl};
pub(crate) use reply::{Origin, ReplyEvent, StatedCounts};
pub(crate) use request::{model_name, read, text};
pub(crate) use route::ApiId;
pub use route::Route;
pub(crate) use route::{errors_for, path_of};
pub use server::Server;
pub(crate) use server::ServerKind;
pub(crate) use system_messages::{
    Conversation, ConversationEditor, Item, Place, Side, SystemMessage, SystemOutline, SystemRole,
    TestChat, TextHolder,
};
#[cfg(feature = "cli")]
pub(crate) use {caching::HOUR, server::OLLAMA_URL};
