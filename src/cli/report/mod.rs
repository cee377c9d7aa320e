//! The `report` command: what was gained, where the bill goes, and what to do about it.

mod advice;
mod attribution;
mod bill;
mod chart;
mod command;
mod compaction;
mod count;
mod day_chart;
mod diff;
mod figures;
mod findings;
mod groups;
mod html;
mod json;
mod logged;
mod outcomes;
mod period;
mod recorded;
mod screen;
mod shared_start;
mod summary;
mod tables;
mod texts;
mod tokens;
mod tool_use;

pub use command::ReportCommand;
