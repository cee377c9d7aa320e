//! Reads the logs that Claude Code and Codex keep on disk.

mod claude_code;
mod codex;
mod conversation;
mod folders;
mod forks;
mod reader;

pub use conversation::{Agent, LoggedConversation, LoggedTurn};
pub use folders::{default_folders, is_beside_logs};
pub use forks::sort_parents_first;
pub use reader::{LogReader, LogStart};
