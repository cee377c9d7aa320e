//! In JSON, writes the signs that some libraries escape for HTML's sake as they are.

use crate::json::{self, Value};

pub(crate) fn write_out(value: Value) -> Option<String> {
    let raw = value.raw();
    let bytes = raw.as_bytes();
    let mut out = String::new();
    let (mut copied, mut at) = (0, 0);
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        let (character, length) =
            json::unicode_escape(&bytes[at..]).unwrap_or((char::from(bytes[at + 1]), r"\/".len()));
        if matches!(character, '<' | '>' | '&' | '\'' | '=' | '+' | '`' | '/') {
            out.push_str(&raw[copied..at]);
            out.push(character);
            copied = at + length;
        }
        at += length;
    }
    (copied > 0).then(|| out + &raw[copied..])
}
