//! The rules for tool schemas.

mod annotations;
mod context;
mod definitions;
mod dialect;
mod docstring;
mod edits;
mod inline;
mod lossy;
mod minify;
mod parameter_list;
mod prose;
mod reading;
mod references;
mod structure;
mod walk;

pub(crate) use context::ToolContext;
pub(crate) use minify::minify;
