//! Reads the logs that Claude Code and Codex keep on disk.

mod claude_code;
mod codex;
mod conversation;
mod folders;
mod reader;

pub use conversation::{Agent, LoggedConversation, LoggedTurn};
pub use folders::{is_beside_logs, usual_folders};
pub use reader::{LogReader, starts_log};
