//! Writes text as a JSON string.

use super::literal::Literal;
use super::vector::{Block, WIDTH, positions};
use fearless_simd::{Level, Simd, dispatch};

/// The escapes that a client wrote although JSON does not need them. A rewritten string keeps them, so
/// that a body of ASCII stays ASCII and a change of spelling is not counted as a saving.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Spelling {
    non_ascii: bool,
    markup: bool,
    slashes: bool,
}

impl Spelling {
    pub fn of(literal: Literal, text: &str) -> Self {
        let (raw, text) = (literal.0.as_bytes(), text.as_bytes());
        let has_markup = |bytes| memchr::memchr3(b'<', b'>', b'&', bytes).is_some();
        let mut slashes = memchr::memchr_iter(b'/', raw).peekable();
        Self {
            non_ascii: raw.is_ascii() && !text.is_ascii(),
            markup: has_markup(text) && !has_markup(raw),
            slashes: slashes.peek().is_some()
                && slashes
                    .all(|at| raw[..at].iter().rev().take_while(|&&b| b == b'\\').count() % 2 == 1),
        }
    }

    /// `text` as it must stand between quotes.
    pub fn escape(self, text: &str) -> String {
        self.escape_with(Level::new(), text)
    }

    pub(super) fn escape_with(self, level: Level, text: &str) -> String {
        let out = dispatch!(level, simd => self.escape_blocks(simd, text));
        String::from_utf8(out).unwrap_or_default()
    }

    /// The bytes that become two, and the first bytes of the characters that may become `\uXXXX`.
    #[inline(always)]
    fn escaped<S: Simd>(self, block: Block<S>) -> (u64, u64) {
        let when = |on: bool, mask: u64| if on { mask } else { 0 };
        let short =
            block.any_of([b'"', b'\\', b'\n', b'\t', b'\r']) | when(self.slashes, block.is(b'/'));
        let long = block.within(0, 0x1f)
            | when(self.markup, block.any_of([b'<', b'>', b'&']))
            | when(self.non_ascii, block.within(0xc0, 0xff));
        (short, long & !short)
    }

    #[inline(always)]
    fn escape_blocks<S: Simd>(self, simd: S, text: &str) -> Vec<u8> {
        let bytes = text.as_bytes();
        let mut room = bytes.len() + WIDTH;
        for at in (0..bytes.len()).step_by(WIDTH) {
            let (short, long) = self.escaped(Block::load(simd, bytes, at, b' '));
            room += short.count_ones() as usize;
            for bit in positions(long) {
                room += if bytes[at + bit] >= 0xf0 {
                    8
                } else {
                    5 - (bytes[at + bit].leading_ones() as usize).saturating_sub(1)
                };
            }
        }
        let (mut out, mut length, mut copied) = (vec![0; room], 0, 0);
        for at in (0..bytes.len()).step_by(WIDTH) {
            let (short, long) = self.escaped(Block::load(simd, bytes, at, b' '));
            for place in positions(short | long).map(|bit| at + bit) {
                // A copy of a fixed size needs no call, and what it writes too much is overwritten.
                match bytes[copied..].first_chunk::<32>() {
                    Some(run) if place - copied <= 32 => {
                        out[length..length + 32].copy_from_slice(run)
                    }
                    _ => {
                        out[length..length + place - copied].copy_from_slice(&bytes[copied..place])
                    }
                }
                length += place - copied;
                copied = place + 1;
                match LETTERS[usize::from(bytes[place])] {
                    0 => {
                        let character = text[place..].chars().next().unwrap_or_default();
                        length += write_units(character, &mut out[length..]);
                        copied = place + character.len_utf8();
                    }
                    letter => {
                        out[length..length + 2].copy_from_slice(&[b'\\', letter]);
                        length += 2;
                    }
                }
            }
        }
        out.truncate(length);
        out.extend_from_slice(&bytes[copied..]);
        out
    }
}

/// The letter of each byte's short escape, or zero.
const LETTERS: [u8; 256] = {
    let (bytes, letters) = (b"\"\\/\x08\x0c\n\r\t", b"\"\\/bfnrt");
    let (mut table, mut index) = ([0; 256], 0);
    while index < bytes.len() {
        table[bytes[index] as usize] = letters[index];
        index += 1;
    }
    table
};

fn write_units(character: char, out: &mut [u8]) -> usize {
    for (unit, out) in character
        .encode_utf16(&mut [0; 2])
        .iter()
        .zip(out.chunks_exact_mut(6))
    {
        let digit = |shift: u16| b"0123456789abcdef"[usize::from((unit >> shift) & 15)];
        out.copy_from_slice(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
    }
    6 * character.len_utf16()
}

/// `text` as a JSON string, quotes included.
pub(crate) fn quote(text: &str, spelling: Spelling) -> String {
    ["\"", &spelling.escape(text), "\""].concat()
}
