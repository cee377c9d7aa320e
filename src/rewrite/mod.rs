//! A request in, edits and a report out; and the same rules for one result or one tool.

mod call_judge;
mod calls;
mod item;
mod reading;
mod repairs;
mod report;
mod request;
mod results;
mod rewriter;
mod schema;
mod sources;

pub use item::{Compacted, Minified, ToolCall, compact, minify_schema};
#[cfg(feature = "cli")]
pub(crate) use reading::Reading;
pub use repairs::Repairs;
pub(crate) use report::Amendment;
pub use report::{Report, Resend, Rewritten, Tally};
pub(crate) use request::Targets;
pub use rewriter::Rewriter;
