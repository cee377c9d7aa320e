//! Writes text as a JSON string.

use super::literal::{Literal, hex4};
use crate::simd::scan;
use crate::simd::vector::{Block, WIDTH, positions};
use fearless_simd::{Level, Simd, dispatch};

/// The escapes that a client wrote although JSON does not need them. A rewritten string keeps them, so
/// that a body of ASCII stays ASCII and a change of spelling is not counted as a saving.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Spelling {
    non_ascii: bool,
    markup: bool,
    slashes: bool,
}

fn optional_escapes(raw: &[u8]) -> impl Iterator<Item = usize> {
    scan::pairs(raw, [b'\\'], [b'u', b'/'])
}

impl Spelling {
    pub fn of(literal: Literal) -> Self {
        let raw = literal.0.as_bytes();
        let mut escaped = Self::default();
        let mut escaped_slashes = 0;
        for at in optional_escapes(raw) {
            let backslashes = raw[..=at].iter().rev().take_while(|&&byte| byte == b'\\');
            if backslashes.count() % 2 == 0 {
                continue;
            }
            if raw[at + 1] == b'/' {
                escaped_slashes += 1;
            } else if let Some(code) = hex4(&raw[at + r"\u".len()..]) {
                let ascii = u8::try_from(code).ok().filter(u8::is_ascii);
                escaped.non_ascii |= ascii.is_none();
                escaped.markup |= matches!(ascii, Some(b'<' | b'>' | b'&'));
            }
        }
        Self {
            non_ascii: escaped.non_ascii && raw.is_ascii(),
            markup: escaped.markup && memchr::memchr3(b'<', b'>', b'&', raw).is_none(),
            slashes: escaped_slashes > 0
                && escaped_slashes == memchr::memchr_iter(b'/', raw).count(),
        }
    }

    /// Appends `text` as it must stand between quotes.
    pub fn escape(self, text: &str, out: &mut String) {
        self.escape_with(Level::new(), text, out);
    }

    #[allow(unsafe_code)]
    pub(super) fn escape_with(self, level: Level, text: &str, out: &mut String) {
        let start = std::mem::take(out).into_bytes();
        let bytes = dispatch!(level, simd => self.escape_blocks(simd, text, start));
        // SAFETY: the kernel copies the bytes of a `str`, but for whole characters, which it
        // replaces with ASCII. Checking them again would cost a fifth of its time.
        *out = unsafe { String::from_utf8_unchecked(bytes) };
    }

    /// The first byte of each character that is written as an escape.
    ///
    /// ```text
    /// text                 say "<b>"
    /// as JSON needs it     ....1...1
    /// with `markup` set    ....11.11
    /// ```
    #[inline(always)]
    fn escaped<S: Simd>(self, block: Block<S>) -> u64 {
        const FIRST_OF_SEVERAL: u8 = 0xc0;
        // What is not escaped in this spelling is replaced by what always is. With a branch around
        // each mask instead, the compiler takes the masks apart byte by byte on AVX2.
        let slash = if self.slashes { b'/' } else { b'"' };
        let markup = if self.markup { *b"<>&" } else { [b'"'; 3] };
        let (low, high) = if self.non_ascii {
            (FIRST_OF_SEVERAL, u8::MAX)
        } else {
            (0, 0)
        };
        block.any_of([b'"', b'\\', slash])
            | block.within(0, b' ' - 1)
            | block.any_of(markup)
            | block.within(low, high)
    }

    #[inline(always)]
    fn escape_blocks<S: Simd>(self, simd: S, text: &str, mut out: Vec<u8>) -> Vec<u8> {
        let bytes = text.as_bytes();
        let mut copied = 0;
        for at in (0..bytes.len()).step_by(WIDTH) {
            let block = Block::load(simd, bytes, at, b' ');
            let escaped = self.escaped(block);
            let are_all_common = escaped == block.any_of([b'"', b'\\', b'\n', b'\t']);
            let starts_in_escaped_character = copied > at;
            if are_all_common && !starts_in_escaped_character {
                if copied < at {
                    out.extend_from_slice(&bytes[copied..at]);
                    copied = at;
                }
                // To grow `out` for bytes that may never come could double a large text's memory.
                if out.capacity() - out.len() >= 2 * WIDTH {
                    let block = block.whitespace_as_letters();
                    block.append_escaped(escaped, &mut out);
                    copied = bytes.len().min(at + WIDTH);
                    let padding = at + WIDTH - copied;
                    out.truncate(out.len() - padding);
                    continue;
                }
            }
            for bit in positions(escaped) {
                let place = at + bit;
                append_start(&bytes[copied..], place - copied, &mut out);
                copied = place + 1;
                match LETTERS[usize::from(bytes[place])] {
                    0 => {
                        let character = text[place..].chars().next().unwrap_or_default();
                        append_units(character, &mut out);
                        copied = place + character.len_utf8();
                    }
                    letter => out.extend_from_slice(&[b'\\', letter]),
                }
            }
        }
        out.extend_from_slice(&bytes[copied..]);
        out
    }
}

/// Appends the first `count` bytes. A copy of a fixed size needs no call, so it takes too many and
/// gives some back.
#[inline(always)]
fn append_start(bytes: &[u8], count: usize, out: &mut Vec<u8>) {
    const TYPICAL_RUN: usize = 32;
    let length = out.len() + count;
    match bytes.first_chunk::<TYPICAL_RUN>() {
        Some(run) if count <= TYPICAL_RUN => {
            out.extend_from_slice(run);
            out.truncate(length);
        }
        _ => out.extend_from_slice(&bytes[..count]),
    }
}

/// The letter of each byte's short escape, or zero.
const LETTERS: [u8; 256] = {
    let bytes = b"\"\\/\x08\x0c\n\r\t";
    let letters = b"\"\\/bfnrt";
    let mut table = [0; 256];
    let mut index = 0;
    while index < bytes.len() {
        table[bytes[index] as usize] = letters[index];
        index += 1;
    }
    table
};

fn append_units(character: char, out: &mut Vec<u8>) {
    for unit in character.encode_utf16(&mut [0; 2]) {
        let digit = |place: u16| b"0123456789abcdef"[usize::from((*unit >> (4 * place)) & 0xf)];
        out.extend_from_slice(&[b'\\', b'u', digit(3), digit(2), digit(1), digit(0)]);
    }
}

/// `text` as a JSON string, quotes included.
pub(crate) fn quote(text: &str, spelling: Spelling) -> String {
    let mut out = String::with_capacity(text.len() + WIDTH);
    out.push('"');
    spelling.escape(text, &mut out);
    out + "\""
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vector::{back_ends, samples};

    fn escape_plainly(spelling: Spelling, text: &str) -> String {
        let mut out = String::new();
        for character in text.chars() {
            let is_markup = "<>&".contains(character);
            if (spelling.markup && is_markup) || (spelling.non_ascii && !character.is_ascii()) {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    out += &format!("\\u{unit:04x}");
                }
            } else if spelling.slashes && character == '/' {
                out += r"\/";
            } else {
                let quoted = serde_json::to_string(&character).unwrap();
                out += &quoted[1..quoted.len() - 1];
            }
        }
        out
    }

    #[test]
    fn each_spelling_matches_a_plain_loop_whatever_room_the_output_has() {
        const COMMON: &[&str] = &["n", "word ", "é", "\"", "\\", "\n", "\t"];
        const MIXED: &[&str] = &[
            "a line that is long enough to keep the rare escapes \"apart\"\n",
            "\\\t\n\"\\\t\n\"\\\t\n\"\\\t\n\"",
            "é😀",
            "</b>&",
            "\r\0",
        ];
        for (index, text) in samples(COMMON).chain(samples(MIXED).take(800)).enumerate() {
            let spelling = Spelling {
                non_ascii: index & 1 != 0,
                markup: index & 2 != 0,
                slashes: index & 4 != 0,
            };
            let expected = format!("kept{}", escape_plainly(spelling, &text));
            for level in back_ends() {
                for room in [0, expected.len(), expected.len() + 2 * WIDTH] {
                    let mut out = String::with_capacity(room) + "kept";
                    spelling.escape_with(level, &text, &mut out);
                    assert_eq!(out, expected, "{level:?}");
                }
            }
        }
    }
}
