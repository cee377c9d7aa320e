//! The one guard. It tells text that an agent may quote, or whose layout is a fact, from the rest.
//!
//! `class` puts a result into a class, by its call and its content, and each rule states which
//! classes it reaches. Within a class, `source_lines` and `whitespace` hold single lines back.

mod access;
mod call;
mod class;
mod file_text;
mod handles;
mod names;
mod programs;
mod scripts;
mod shell;
mod source_lines;
mod tool;
mod whitespace;
mod words;
mod wrappers;

pub(crate) use access::CallFacts;
pub(super) use class::{Classed, TextClass, classify};
pub(super) use file_text::is_laid_out_as_source;
pub(crate) use handles::Handles;
pub(crate) use source_lines::{LineClass, LineRuns};
pub(crate) use tool::ToolKind;
pub(super) use whitespace::{is_json_with_header, whitespace_matters};
pub(super) use wrappers::{Opened, WrapperKind};
