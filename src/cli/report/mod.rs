//! The `report` command: where the bill goes, and what to do about it.

mod advice;
mod attribution;
mod bill;
mod chart;
mod command;
mod count;
mod diff;
mod figures;
mod findings;
mod html;
mod json;
mod logged;
mod outcomes;
mod prices;
mod render;
mod summary;
mod texts;
mod tokens;
mod tool_use;
mod words;

pub use command::ReportCommand;
