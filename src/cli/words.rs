//! Numbers and users' text, as reports and summaries write them.

use crate::cli::messages::one_line;
use indicatif::HumanCount;

const MAX_NAME_CHARS: usize = 40;

pub fn number(count: i64) -> String {
    let sign = if count < 0 { "-" } else { "" };
    format!("{sign}{}", HumanCount(count.unsigned_abs()))
}

/// Such as `1 request` or `1,200 requests`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", HumanCount(count))
}

pub fn tool_name(name: &str) -> String {
    if name.is_empty() {
        "(no call)".to_owned()
    } else {
        short_name(name)
    }
}

pub fn short_name(name: &str) -> String {
    one_line(name).chars().take(MAX_NAME_CHARS).collect()
}

pub fn profile_name(name: &str) -> &str {
    match name {
        "classic" => "classic (lossy)",
        name => name,
    }
}

/// The first few, and how many more there are.
pub fn list(entries: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let left_out = entries.len().saturating_sub(most);
    let more = (left_out > 0).then(|| format!("and {left_out} more"));
    let shown: Vec<String> = entries.take(most).chain(more).collect();
    shown.join(", ")
}
