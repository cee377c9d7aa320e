//! The rules for tool results. Each is a file in `rules` and a row in `table`.

mod annotating;
mod colour;
mod columns;
mod context;
mod earlier;
mod envelopes;
mod fixed_point;
mod folders;
mod guard;
mod json_lines;
mod matches;
mod noise;
mod notes;
mod pieces;
mod pipeline;
mod prefilter;
mod python;
mod quotes;
mod rules;
mod table;

pub(crate) use context::ResultContext;
pub(crate) use earlier::{Earlier, Source};
pub(crate) use guard::{CallFacts, Handles, ToolKind};
pub(crate) use notes::{has_reference, is_whole_reference};
pub(crate) use pipeline::{check_call, compact};
pub(crate) use table::{REFERENCE_RULES, prefilter_for};
