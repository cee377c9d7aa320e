//! Shortens long rules of one sign, and long runs of blank lines.

const LONGEST_RULE: usize = 80;
const MOST_BREAKS: usize = 3;

/// A rule that is too long covers two samples in a row.
fn may_shorten(text: &[u8]) -> bool {
    let samples = text.iter().step_by(LONGEST_RULE / 2);
    let is_rule = |(one, next): (&u8, &u8)| one == next && matches!(one, b'=' | b'-' | b'_');
    samples.clone().zip(samples.skip(1)).any(is_rule)
        || memchr::memmem::find(text, &[b'\n'; MOST_BREAKS + 1]).is_some()
}

pub(crate) fn shorten(text: &str) -> Option<String> {
    if !may_shorten(text.as_bytes()) {
        return None;
    }
    let mut out = String::new();
    let (mut at, mut copied) = (0, 0);
    for run in text.as_bytes().chunk_by(|one, next| one == next) {
        let most = match run[0] {
            b'\n' => MOST_BREAKS,
            b'=' | b'-' | b'_' => LONGEST_RULE,
            _ => usize::MAX,
        };
        if run.len() > most {
            out.push_str(&text[copied..at + most]);
            copied = at + run.len();
        }
        at += run.len();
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
