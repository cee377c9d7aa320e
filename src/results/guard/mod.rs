//! Tells file text, which an agent will quote in its edits, from other results.

mod access;
mod call;
mod file_text;
mod shell;

pub(crate) use access::Access;
pub(crate) use call::ToolKind;
pub(super) use file_text::looks_like_file_text;
