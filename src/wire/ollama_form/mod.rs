//! Writes a request in Ollama's own form, as Ollama itself does with a request under `/v1`.
//!
//! Only its own routes can be told a window, or to refuse a long prompt. So that is the form in which we ask whether a
//! prompt fits. The client's request is never sent in it.

mod chat;
mod compaction;
mod messages;
mod own;
mod prompt;
mod read;
mod responses;
mod version;
mod writer;

pub(crate) use prompt::{OllamaPrompt, PromptPrefix};
pub(crate) use version::OllamaVersion;
