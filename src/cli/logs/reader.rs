//! Hands a log's rows to its agent's reader, and keeps what is needed to count each reply once.

use super::claude_code::{ClaudeCodeLog, CountedReplies};
use super::codex::{CodexLog, CountedEvents};
use super::conversation::LoggedConversation;
use crate::json::Tape;
use anyhow::{Result, anyhow};
use std::path::Path;

/// A request or an exchange has one of these, and the first row of a log has none.
const KEYS_OF_REQUESTS: [&str; 6] = ["messages", "input", "contents", "prompt", "request", "path"];

/// Whether a file that starts with this record is an agent's log.
pub fn starts_log(file: &Path, record: &str) -> bool {
    let mut tape = Tape::default();
    let Ok(row) = tape.parse(record) else {
        return false;
    };
    let is_rollout = file
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with("rollout-"));
    (is_rollout || row.get("type").literal().is_some())
        && !KEYS_OF_REQUESTS.iter().any(|key| row.get(key).exists())
}

#[derive(Default)]
pub struct LogReader {
    tape: Tape,
    replies: CountedReplies,
    events: CountedEvents,
    claude_code: ClaudeCodeLog,
    codex: CodexLog,
}

impl LogReader {
    /// Returns the conversations that this row ends.
    pub fn read_row(&mut self, json: &str, place: &str) -> Result<Vec<LoggedConversation>> {
        let row = self
            .tape
            .parse(json)
            .map_err(|reason| anyhow!("{place}: {reason}"))?;
        Ok(if row.get("payload").exists() {
            Vec::from_iter(self.codex.read_row(row, place, &mut self.events))
        } else {
            self.claude_code.read_row(row, place, &mut self.replies)
        })
    }

    pub fn end_file(&mut self) -> Vec<LoggedConversation> {
        let mut ended = std::mem::take(&mut self.claude_code).end(&mut self.replies);
        ended.push(std::mem::take(&mut self.codex).end());
        ended
    }
}
