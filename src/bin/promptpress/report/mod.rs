//! `promptpress report`: what each profile would save on some requests.

mod command;
mod count;
mod diff;
mod render;

pub use command::ReportCommand;
