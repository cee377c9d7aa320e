//! Writes a line that is a list or dict, as Python prints it, as `{"$python":…}` with JSON inside.

use crate::json::{is_json, offset_in};
use crate::results::python;

const KEY: &str = "$python";
/// The key costs about as many tokens as the spaces of this many bytes.
const LEAST_BYTES: usize = 120;

pub(crate) fn to_json(text: &str) -> Option<String> {
    memchr::memchr(b'\'', text.as_bytes())?;
    let mut out = String::new();
    let mut copied = 0;
    for line in text.lines() {
        let is_printed = line.len() >= LEAST_BYTES
            && ["{'", "['", "[{'", "[['"]
                .iter()
                .any(|start| line.starts_with(start));
        if is_printed
            && let Some(json) = python::value_to_json(line)
            && is_json(&json)
            && !json.contains("\"$ref\"")
        {
            let written = format!("{{\"{KEY}\":{json}}}");
            if written.len() < line.len() {
                let start = offset_in(text, line);
                out.extend([&text[copied..start], &written]);
                copied = start + line.len();
            }
        }
    }
    (copied > 0 && !text.contains(KEY)).then(|| out + &text[copied..])
}
