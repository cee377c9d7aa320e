//! Takes the whitespace out of JSON that stands in a JSON string. It stays a string.

use crate::json::{Literal, Spelling, Splice, Value, check_and_strip};
use crate::scan;

/// Keys that say that their neighbours are a file's content.
const FILE_KEYS: [&str; 5] = ["path", "file_path", "filePath", "filename", "encoding"];

/// Whether a string in this text may start as an object or an array does.
pub(crate) fn may_be_in(text: &str) -> bool {
    scan::pairs(text.as_bytes(), [b'"', b' ', b'n'], [b'{', b'[']).any(|at| {
        let mut before = &text[..=at];
        while let Some(earlier) = before.strip_suffix("\\n") {
            before = earlier;
        }
        before.trim_end_matches(' ').ends_with('"')
    })
}

pub(super) fn starts_like_json(literal: Literal) -> bool {
    let mut start = literal.0.trim_start_matches(' ');
    while let Some(rest) = start.strip_prefix("\\n") {
        start = rest;
    }
    start.starts_with(['{', '['])
}

pub(crate) fn strip(value: Value) -> Option<String> {
    let mut splice = Splice::new(value.raw());
    for literal in value.descendants().filter_map(Value::literal) {
        if starts_like_json(literal)
            && let Some(text) = literal.decode()
            && let Some(tight) = check_and_strip(&text).and_then(|checked| checked.stripped)
        {
            splice.replace_text(literal, &tight, Spelling::default());
        }
    }
    let shorter = splice.finish().ok()??;
    (!FILE_KEYS.iter().any(|key| value.has_key_within(key))).then_some(shorter)
}
