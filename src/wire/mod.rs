//! Where each API keeps things. Each format is one file with an `Api`, and one line in `format`.
//! Code outside this module asks a format's `Api`, and never which format it has.

mod api;
mod caching;
mod errors;
mod event;
mod fingerprint;
mod format;
mod reply;
mod request;
mod route;
mod server;

mod anthropic;
mod chat;
mod cohere;
mod converse;
mod embedding;
mod gemini;
mod ollama;
mod ollama_models;
mod ollama_window;
mod responses;

pub(crate) use api::{Aim, Amendment, Purpose, ResponseApi, StreamEnd};
pub(crate) use caching::{CacheApi, CacheTerms, Section, is_outside_prompt};
pub(crate) use errors::ErrorApi;
pub use errors::{ErrorKind, OwnResponse};
pub(crate) use event::{Call, Dialect, Event, Feature, Role, Strict, Tool};
pub(crate) use fingerprint::fingerprint;
pub use format::Format;
#[cfg(feature = "cli")]
pub use ollama_models::derived_window;
pub use ollama_models::{ModelCard, ModelQuery};
pub(crate) use ollama_models::{Namesake, derived_name, error_text, full_name, loaded_window};
pub(crate) use ollama_window::{Surface, WindowFields, model_member};
pub(crate) use reply::{MOST_SIZE_PARTS, Origin, ReplyEvent};
pub(crate) use request::{model_name, read, text};
pub use route::Route;
pub(crate) use route::{errors_for, path_of};
pub use server::Server;
pub(crate) use server::ServerKind;
