//! Shortens long rules of one sign, and long runs of blank lines.

const LONGEST_RULE: usize = 80;
const MOST_BREAKS: usize = 3;

pub(crate) fn shorten(text: &str) -> Option<String> {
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
