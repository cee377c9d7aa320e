//! Takes out the escape sequences that set a terminal's colours. Those that move the cursor stay.

use crate::json::{Tape, is_space};
use crate::results::colour;

pub(crate) fn strip(text: &str, _: &mut Tape) -> Option<String> {
    memchr::memchr(0x1b, text.as_bytes())?;
    if colour::marks_a_change(text) {
        return None;
    }
    let mut pieces = text.split("\x1b[");
    let mut out = pieces.next()?.to_owned();
    let mut just_coloured = false;
    for piece in pieces {
        let after_colour = piece
            .trim_start_matches(|c| matches!(c, '0'..='9' | ';' | ':'))
            .strip_prefix('m');
        // GNU tools follow each colour with "erase to the end of the line".
        match (after_colour, piece.strip_prefix('K')) {
            (Some(rest), _) => out.push_str(rest),
            (None, Some(rest)) if just_coloured => out.push_str(rest),
            _ => out.extend(["\x1b[", piece]),
        }
        just_coloured = after_colour == Some("");
    }
    (!out.chars().all(is_space)).then_some(out)
}
