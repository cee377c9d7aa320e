//! Hands a log's rows to its agent's reader, and keeps what is needed to count each reply once.

use super::claude_code::{ClaudeCodeLog, CountedReplies};
use super::codex::CodexLog;
use super::conversation::LoggedConversation;
use super::forks::{CountedRequests, ForkedThread};
use crate::json::Tape;
use anyhow::{Result, anyhow};
use std::path::Path;

/// A request or an exchange has one of these, and the first row of a log has none.
const KEYS_OF_REQUESTS: [&str; 6] = ["messages", "input", "contents", "prompt", "request", "path"];

/// What a log's first row tells.
#[derive(Clone, Copy)]
pub struct LogStart {
    /// Only Codex's has one.
    pub thread: Option<ForkedThread>,
}

impl LogStart {
    /// `None` if a file that starts with this record is no agent's log.
    pub fn read(file: &Path, record: &str) -> Option<Self> {
        let mut tape = Tape::default();
        let row = tape.parse(record).ok()?;
        let is_rollout = file
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("rollout-"));
        let is_log = (is_rollout || row.get("type").literal().is_some())
            && !KEYS_OF_REQUESTS.iter().any(|key| row.get(key).exists());
        is_log.then(|| Self {
            thread: ForkedThread::read(row),
        })
    }
}

#[derive(Default)]
pub struct LogReader {
    tape: Tape,
    replies: CountedReplies,
    requests: CountedRequests,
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
            self.codex.read_row(row, place, &mut self.requests)
        } else {
            self.claude_code.read_row(row, place, &mut self.replies)
        })
    }

    pub fn end_file(&mut self) -> Vec<LoggedConversation> {
        let mut ended = std::mem::take(&mut self.claude_code).end(&mut self.replies);
        ended.extend(std::mem::take(&mut self.codex).end());
        ended
    }
}
