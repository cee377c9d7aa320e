//! Takes out a terminal's colour and link codes, and those that do nothing. A link's address stays.
//!
//! A code that moves the cursor or erases something is layout, and stays too.

use crate::base::chars;
use crate::json::is_space;
use crate::rewrite::results::colour;

const ESCAPE: char = '\x1b';
const LINK_START: &str = "\x1b]8;";
/// A link with a longer address and text is left as it is.
const MAX_LINK_BYTES: usize = 4096;

/// Where the cursor is, as far as that tells whether a code would do anything.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cursor {
    OnEmptyLine,
    AfterText,
    /// It has moved within its line.
    InLine,
    /// It may have gone to a line that has text already, and no line break brings it back.
    Anywhere,
}

impl Cursor {
    fn after(self, text: &str) -> Self {
        let (start, line) = match text.rsplit_once('\n') {
            _ if self == Self::Anywhere => return self,
            Some((_, line)) => (Self::OnEmptyLine, line),
            None => (self, text),
        };
        match start {
            Self::OnEmptyLine if line.trim_start_matches('\r').is_empty() => start,
            Self::InLine => start,
            _ if line.contains(['\r', '\x08']) => Self::InLine,
            _ => Self::AfterText,
        }
    }

    /// Whether the control sequence with these parameters and this letter leaves the screen as it is.
    fn ignores(self, parameters: &str, letter: u8) -> bool {
        match (parameters, letter) {
            // The cursor's being shown, bracketed paste, and drawing in one go.
            ("?25" | "?2004" | "?2026", b'h' | b'l') => true,
            ("" | "0", b'K') => matches!(self, Self::OnEmptyLine | Self::AfterText),
            ("1" | "2", b'K') | ("" | "0" | "1", b'G') => self == Self::OnEmptyLine,
            _ => false,
        }
    }

    fn after_control(self, letter: u8) -> Self {
        let stays_in_line = matches!(letter, b'C' | b'D' | b'G' | b'K');
        if stays_in_line && self != Self::Anywhere {
            Self::InLine
        } else {
            Self::Anywhere
        }
    }
}

pub(crate) fn strip(text: &str) -> Option<String> {
    memchr::memchr(ESCAPE as u8, text.as_bytes())?;
    let keeps_colour = colour::marks_a_change(text);
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    let mut cursor = Cursor::OnEmptyLine;
    while let Some(at) = memchr::memchr(ESCAPE as u8, rest.as_bytes()) {
        out.push_str(&rest[..at]);
        cursor = cursor.after(&rest[..at]);
        rest = &rest[at..];
        if let Some((parameters, letter, after)) = split_control(rest) {
            let is_colour = letter == b'm';
            let goes = if is_colour {
                !keeps_colour
            } else {
                cursor.ignores(parameters, letter)
            };
            if !goes {
                out.push_str(&rest[..rest.len() - after.len()]);
            }
            if !goes && !is_colour {
                cursor = cursor.after_control(letter);
            }
            rest = after;
        } else if let Some((address, label, after)) = split_link(rest) {
            out.push_str(label);
            if !label.contains(address) {
                out.extend([" (", address, ")"]);
            }
            cursor = cursor.after(label).after(address);
            rest = after;
        } else {
            out.push(ESCAPE);
            cursor = Cursor::Anywhere;
            rest = &rest[1..];
        }
    }
    out.push_str(rest);
    // Providers refuse an empty result.
    (!out.chars().all(is_space)).then_some(out)
}

/// The parameters and the letter of the control sequence that a text starts with, and the rest.
fn split_control(text: &str) -> Option<(&str, u8, &str)> {
    let code = text.strip_prefix("\x1b[")?;
    let end = code
        .bytes()
        .position(|byte| !matches!(byte, b'0'..=b'9' | b';' | b':' | b'?'))?;
    let letter = code.as_bytes()[end];
    letter
        .is_ascii_alphabetic()
        .then(|| (&code[..end], letter, &code[end + 1..]))
}

/// The address and label of the link that a text starts with, and the rest.
fn split_link(text: &str) -> Option<(&str, &str, &str)> {
    let near = &text[..chars::boundary_before(text, MAX_LINK_BYTES)];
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
