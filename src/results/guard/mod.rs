//! Tells file text, which an agent will quote in its edits, from other results.

mod access;
mod call;
mod file_text;
mod names;
mod programs;
mod shell;
mod source_lines;
mod words;

pub(crate) use access::Access;
pub(crate) use call::ToolKind;
pub(super) use file_text::looks_like_file_text;
pub(crate) use source_lines::{LineClass, Stretches};
