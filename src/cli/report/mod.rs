//! The `report` command: where the tokens go, and what to do about it.

mod attribution;
mod chart;
mod command;
mod count;
mod diff;
mod findings;
mod html;
mod outcomes;
mod render;
mod texts;
mod tokens;
mod tool_use;

pub use command::ReportCommand;
