//! The times that Ollama states, by its own clock.

use chrono::DateTime;
use serde_json::Value;

/// Seconds since 1970.
pub(crate) type UnixTime = i64;

pub(super) fn read_time(text: &str) -> Option<UnixTime> {
    Some(DateTime::parse_from_rfc3339(text).ok()?.timestamp())
}

/// The server's time, from its answer to a load. `/api/embed` does not tell it.
pub(crate) fn time_of_load(answer: &[u8]) -> Option<UnixTime> {
    let answer: Value = serde_json::from_slice(answer).ok()?;
    read_time(answer["created_at"].as_str()?)
}
