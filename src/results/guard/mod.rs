//! Tells file text, which an agent will quote in its edits, from other results.

mod access;
mod call;
mod file_text;
mod names;
mod narrow;
mod programs;
mod shell;
mod source_lines;
mod tool;
mod words;

pub(crate) use access::{Access, CallFacts, NamedFiles};
pub(super) use file_text::{is_file_text_throughout, looks_like_file_text};
pub(crate) use source_lines::{LineClass, Stretches};
pub(crate) use tool::ToolKind;
