//! In JSON, writes `\uXXXX` as the character when it is visible and not ASCII.

use crate::base::chars::is_visible_non_ascii;
use crate::json;

pub(crate) fn write_out(json: &str) -> Option<String> {
    let bytes = json.as_bytes();
    let mut out = String::new();
    let mut copied = 0;
    let mut at = 0;
    while let Some(found) = memchr::memchr(b'\\', bytes.get(at..)?) {
        at += found;
        match json::unicode_escape(&bytes[at..]) {
            Some((character, length)) if is_visible_non_ascii(character) => {
                if copied == 0 {
                    out.reserve_exact(json.len());
                }
                out.push_str(&json[copied..at]);
                out.push(character);
                at += length;
                copied = at;
            }
            Some((_, length)) => at += length,
            None => at += r"\n".len(),
        }
    }
    (copied > 0).then(|| out + &json[copied..])
}
