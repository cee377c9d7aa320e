//! Reads the scripts by which a model calls its other tools: `text(await tools.run({"cmd": "ls"}))`.

use super::programs::is_nested_reader;
use super::shell::words;
use crate::base::limits::MAX_ITEM_DEPTH;
use crate::json::{offset_in, value_end};

/// The calls in a script, each as a tool's name and a JSON object.
/// `None` if there are none, or if the rest of the script may read a file or call a tool.
pub(super) fn tool_calls(code: &str) -> Option<Vec<(&str, &str)>> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut calls = Vec::new();
    let mut rest = code;
    while let Some(at) = rest.find("({") {
        let before = rest[..at].trim_end_matches(is_in_name);
        let name = &rest[before.len()..at];
        let before = before.strip_suffix('.')?.trim_end_matches(is_in_name);
        let arguments = &rest[at + 1..];
        let end = value_end(arguments, MAX_ITEM_DEPTH).ok()?;
        if !is_harmless(before) {
            return None;
        }
        calls.push((name, &arguments[..end]));
        rest = &arguments[end..];
    }
    (!calls.is_empty() && is_harmless(rest)).then_some(calls)
}

/// A word with a dot may pick a field, as `r.output` does. It may be no method, and no file's name.
fn is_harmless(code: &str) -> bool {
    words(code).all(|word| {
        let (before, rest) = code.split_at(offset_in(code, word));
        let is_called = rest[word.len()..].trim_ascii_start().starts_with('(');
        let is_quoted = before.ends_with(['"', '\'', '`']);
        let is_suspect =
            word.contains('.') && (is_quoted || (is_called && word != "JSON.stringify"));
        !is_suspect && !is_nested_reader(word) && word != "open"
    })
}
