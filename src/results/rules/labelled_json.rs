//! Takes the whitespace out of JSON of several lines that follows a label, as in `Output: {`.

use crate::json::{Fault, check_and_strip, value_end};
use crate::limits::MAX_RESULT_DEPTH;
use crate::scan;

const MOST_LABEL_BYTES: usize = 40;

pub(crate) fn strip(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let mut out = String::new();
    let (mut copied, mut read) = (0, 0);
    for at in scan::pairs(bytes, [b'{', b'['], [b'\n', b'\r']) {
        if at < read
            || !matches!(bytes[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..])
            || !follows_label(&bytes[..at])
        {
            continue;
        }
        let (Ok(length) | Err(Fault::Syntax(length) | Fault::TooDeep(length))) =
            value_end(&text[at..], MAX_RESULT_DEPTH);
        read = at + length;
        let ends_line = matches!(bytes[read..], [] | [b'\n' | b'\r', ..]);
        if ends_line
            && let Some(tight) =
                check_and_strip(&text[at..read]).and_then(|checked| checked.stripped)
        {
            out.extend([&text[copied..at], &tight]);
            copied = read;
        }
    }
    (copied > 0).then(|| out + &text[copied..])
}

/// A label is a few words at the margin, and a colon.
fn follows_label(before: &[u8]) -> bool {
    let Some(before) = before.strip_suffix(b": ") else {
        return false;
    };
    let is_in_label = |byte: &&u8| byte.is_ascii_alphabetic() || **byte == b' ';
    let length = before
        .iter()
        .rev()
        .take(MOST_LABEL_BYTES)
        .take_while(is_in_label)
        .count();
    let (earlier, label) = before.split_at(before.len() - length);
    label.first().is_some_and(u8::is_ascii_alphabetic) && matches!(earlier, [] | [.., b'\n'])
}
