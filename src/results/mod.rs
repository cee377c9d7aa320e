//! The rules for tool results. Each is a file in `rules` and a row in `table`.

mod earlier;
mod glance;
mod guard;
mod json_lines;
mod noise;
mod notes;
mod pipeline;
mod python;
mod rules;
mod table;

pub(crate) use earlier::{Earlier, Source};
pub(crate) use guard::{Access, ToolKind};
pub(crate) use pipeline::{check_access, compact};
pub(crate) use table::{QuickChecks, REFERENCE_RULES};
