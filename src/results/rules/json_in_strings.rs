//! Takes the whitespace out of JSON that stands in a JSON string. It stays a string.

use crate::json::{Spelling, Splice, Value, check_and_strip};

/// Keys that say that their neighbours are a file's content.
const FILE_KEYS: [&str; 5] = ["path", "file_path", "filePath", "filename", "encoding"];

pub(crate) fn strip(value: Value) -> Option<String> {
    let mut splice = Splice::new(value.raw());
    for literal in value.descendants().filter_map(Value::literal) {
        let start = literal.0.trim_start_matches(' ').trim_start_matches("\\n");
        if start.starts_with(['{', '['])
            && let Some(text) = literal.decode()
            && let Some(tight) = check_and_strip(&text).and_then(|checked| checked.stripped)
        {
            splice.replace_text(literal, &tight, Spelling::default());
        }
    }
    let shorter = splice.finish().ok()??;
    (!FILE_KEYS.iter().any(|key| value.has_key_within(key))).then_some(shorter)
}
