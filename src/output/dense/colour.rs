//! Takes out the escape sequences that set a terminal's colours. Those that move the cursor stay.

use crate::json::is_space;

pub(super) fn strip(text: &str) -> Option<String> {
    memchr::memchr(0x1b, text.as_bytes())?;
    let mut pieces = text.split("\x1b[");
    let mut out = pieces.next()?.to_owned();
    let mut just_coloured = false;
    for piece in pieces {
        let after_colour = piece
            .trim_start_matches(|c| matches!(c, '0'..='9' | ';' | ':'))
            .strip_prefix('m');
        // GNU tools follow each colour with "erase to the end of the line".
        match after_colour.or(piece.strip_prefix('K').filter(|_| just_coloured)) {
            Some(rest) => out.push_str(rest),
            None => out.extend(["\x1b[", piece]),
        }
        just_coloured = after_colour == Some("");
    }
    (!out.chars().all(is_space)).then_some(out)
}
