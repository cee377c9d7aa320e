//! Takes out a terminal's colour, cursor and link codes. A link's address stays.

use crate::chars;
use crate::json::{Tape, is_space};
use crate::results::colour;

const ESCAPE: char = '\x1b';
const LINK_START: &str = "\x1b]8;";
/// A link with a longer address and text is left as it is.
const MOST_LINK_BYTES: usize = 4096;

pub(crate) fn strip(text: &str, _: &mut Tape) -> Option<String> {
    memchr::memchr(ESCAPE as u8, text.as_bytes())?;
    let keeps_colour = colour::marks_a_change(text);
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = memchr::memchr(ESCAPE as u8, rest.as_bytes()) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some((_, after)) = colour::split_code(rest) {
            if keeps_colour {
                out.push_str(&rest[..rest.len() - after.len()]);
            }
            rest = after;
        } else if let Some((moves, after)) = split_cursor_code(rest)
            && !(moves && parts_words(&out, after))
        {
            rest = after;
        } else if let Some((address, label, after)) = split_link(rest) {
            out.push_str(label);
            if !label.contains(address) {
                out.extend([" (", address, ")"]);
            }
            rest = after;
        } else {
            out.push(ESCAPE);
            rest = &rest[1..];
        }
    }
    out.push_str(rest);
    // Providers refuse an empty result.
    (!out.chars().all(is_space)).then_some(out)
}

/// Whether the code that a text starts with moves the cursor, and the rest.
fn split_cursor_code(text: &str) -> Option<(bool, &str)> {
    let code = text.strip_prefix("\x1b[")?;
    let end = code
        .bytes()
        .position(|byte| !matches!(byte, b'0'..=b'9' | b';' | b'?'))?;
    match code.as_bytes()[end] {
        b'A'..=b'H' | b'f' => Some((true, &code[end + 1..])),
        b'J' | b'K' | b'h' | b'l' | b's' | b'u' => Some((false, &code[end + 1..])),
        _ => None,
    }
}

/// A move between two words may be all that keeps them apart.
fn parts_words(before: &str, after: &str) -> bool {
    before.ends_with(|c| !is_space(c)) && after.starts_with(|c| !is_space(c))
}

/// The address and label of the link that a text starts with, and the rest.
fn split_link(text: &str) -> Option<(&str, &str, &str)> {
    let near = &text[..chars::boundary_before(text, MOST_LINK_BYTES)];
    let (address, labelled) = split_link_code(near)?;
    let label = &labelled[..labelled.find(LINK_START)?];
    let (none, after) = split_link_code(&labelled[label.len()..])?;
    (none.is_empty() && !address.is_empty())
        .then(|| (address, label, &text[near.len() - after.len()..]))
}

/// The address in `ESC ] 8 ; options ; address` and its terminator, and the rest.
fn split_link_code(text: &str) -> Option<(&str, &str)> {
    let code = text.strip_prefix(LINK_START)?;
    let end = code.find([ESCAPE, '\x07', '\n'])?;
    let rest = code[end..]
        .strip_prefix("\x1b\\")
        .or(code[end..].strip_prefix('\x07'))?;
    Some((code[..end].split_once(';')?.1, rest))
}
