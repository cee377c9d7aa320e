//! Shortens long rules of one sign, and long runs of blank lines.

use crate::scan;

pub(crate) const LONGEST_RULE: usize = 80;
pub(crate) const MOST_BREAKS: usize = 3;
const SIGNS: [u8; 4] = [b'\n', b'=', b'-', b'_'];

pub(crate) fn shorten(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let mut out = String::new();
    let (mut read, mut copied) = (0, 0);
    while let Some(found) = scan::pairs(&bytes[read..], SIGNS, SIGNS).next() {
        let start = read + found;
        let sign = bytes[start];
        let length = bytes[start..]
            .iter()
            .take_while(|&&byte| byte == sign)
            .count();
        let most = if sign == b'\n' {
            MOST_BREAKS
        } else {
            LONGEST_RULE
        };
        read = start + length;
        if length > most {
            out.push_str(&text[copied..start + most]);
            copied = read;
        }
    }
    (copied > 0).then(|| out + &text[copied..])
}

#[test]
fn the_shortest_rule_that_is_too_long_is_found_at_any_place() {
    for before in 0..LONGEST_RULE {
        let text = |length| "a".repeat(before) + &"=".repeat(length);
        assert_eq!(shorten(&text(LONGEST_RULE + 1)), Some(text(LONGEST_RULE)));
    }
}
