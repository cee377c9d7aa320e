//! Takes spaces and tabs off the ends of lines.

use crate::json::is_space;

pub(crate) fn strip(text: &str) -> Option<String> {
    // Providers refuse an empty result.
    if text.chars().all(is_space) {
        return None;
    }
    let mut out = String::new();
    let mut copied = 0;
    for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]) {
        let backwards = text.as_bytes()[..end].iter().rev();
        let blanks = backwards
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        if blanks > 0 {
            if copied == 0 {
                out.reserve_exact(text.len());
            }
            out.push_str(&text[copied..end - blanks]);
            copied = end;
        }
    }
    (copied > 0).then(|| out + &text[copied..])
}
