//! Strings as they stand in JSON text, and the way to and from their characters.

use crate::simd::vector::{Block, Escapes, WIDTH, first};
use fearless_simd::{Level, Simd, dispatch};
use std::borrow::Cow;

/// What stands between the quotes of a well-formed string.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Literal<'a>(pub &'a str);

impl<'a> Literal<'a> {
    /// `None` if the JSON value is no string.
    pub fn within_quotes(value: &'a str) -> Option<Self> {
        Some(Self(value.strip_prefix('"')?.strip_suffix('"')?))
    }

    /// The text of a JSON value that is a string; any other value as it stands.
    pub fn unquote(value: &'a str) -> Cow<'a, str> {
        Self::within_quotes(value).map_or(value.into(), Self::decode_lossy)
    }

    /// Whether it spells `word`.
    #[inline(always)]
    pub fn is(self, word: &str) -> bool {
        self.0 == word
            || (self.0.len() > word.len() && self.decode().is_some_and(|text| text == word))
    }

    #[inline(always)]
    fn has_escapes(self) -> bool {
        // Most are keys and names, for which calling `memchr` costs more than looking at both ends.
        let raw = self.0.as_bytes();
        if raw.len() > 2 * size_of::<u64>() {
            memchr::memchr(b'\\', raw).is_some()
        } else if let (Some(head), Some(tail)) = (raw.first_chunk(), raw.last_chunk()) {
            has_backslash(u64::from_le_bytes(*head)) | has_backslash(u64::from_le_bytes(*tail))
        } else if let (Some(head), Some(tail)) = (raw.first_chunk(), raw.last_chunk()) {
            let head = u32::from_le_bytes(*head);
            let tail = u32::from_le_bytes(*tail);
            has_backslash((u64::from(head) << u32::BITS) | u64::from(tail))
        } else {
            raw.iter()
                .fold(false, |found, &byte| found | (byte == b'\\'))
        }
    }

    /// The characters, unless there is a lone surrogate among them.
    #[inline]
    pub fn decode(self) -> Option<Cow<'a, str>> {
        let (text, whole) = self.characters();
        whole.then_some(text)
    }

    /// The characters, with U+FFFD for each lone surrogate.
    #[inline]
    pub fn decode_lossy(self) -> Cow<'a, str> {
        self.characters().0
    }

    #[inline(always)]
    fn characters(self) -> (Cow<'a, str>, bool) {
        if !self.has_escapes() {
            return (self.0.into(), true);
        }
        let (text, whole) = unescape(Level::new(), self.0);
        (text.into(), whole)
    }
}

/// Whether one of eight bytes is a backslash. The exclusive or makes such a byte zero, and only a
/// zero gains its high bit when one is taken from it.
#[inline(always)]
fn has_backslash(bytes: u64) -> bool {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
    let others = bytes ^ (ONES * u64::from(b'\\'));
    others.wrapping_sub(ONES) & !others & HIGH_BITS != 0
}

/// The length of `\uXXXX`.
const UNIT_ESCAPE_BYTES: usize = 6;

#[inline]
pub(crate) fn hex4(text: &[u8]) -> Option<u32> {
    text.first_chunk::<4>()?.iter().try_fold(0, |code, &digit| {
        Some(code * 16 + char::from(digit).to_digit(16)?)
    })
}

fn escaped_unit(text: &[u8]) -> Option<u16> {
    Some(hex4(text.strip_prefix(b"\\u")?)? as u16)
}

/// The character of the `\uXXXX` or surrogate pair that `text` starts with, and the bytes that it
/// takes.
pub(crate) fn unicode_escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = escaped_unit(text)?;
    if let Some(character) = char::from_u32(unit.into()) {
        return Some((character, UNIT_ESCAPE_BYTES));
    }
    let pair = [unit, escaped_unit(&text[UNIT_ESCAPE_BYTES..])?];
    Some((
        char::decode_utf16(pair).next()?.ok()?,
        2 * UNIT_ESCAPE_BYTES,
    ))
}

/// A literal's characters, and whether none had to be replaced.
#[allow(unsafe_code)]
pub(super) fn unescape(level: Level, raw: &str) -> (String, bool) {
    let (out, whole) = dispatch!(level, simd => unescape_blocks(simd, raw.as_bytes()));
    debug_assert!(str::from_utf8(&out).is_ok());
    // SAFETY: the kernel copies the bytes of a `str`, but for runs of ASCII, which it drops or
    // replaces with whole characters. Checking them again would cost a quarter of its time.
    (unsafe { String::from_utf8_unchecked(out) }, whole)
}

/// Drops the escaping backslashes of a block, up to its first rare escape.
///
/// ```text
/// text         a\"b\nc\u00e9
/// backslashes  .1..1..1.....
/// escaped      ..1..1..1....
/// rare         ........1....
/// keep         1.11.11......
/// ```
#[inline(always)]
fn unescape_blocks<S: Simd>(simd: S, raw: &[u8]) -> (Vec<u8>, bool) {
    let mut out = Vec::with_capacity(raw.len() + WIDTH);
    let mut escapes = Escapes::default();
    let mut at = 0;
    let mut whole = true;
    while at < raw.len() {
        let block = Block::load(simd, raw, at, b' ');
        let backslashes = block.is(b'\\');
        let escaped = escapes.next(backslashes);
        let rare = escaped & !(backslashes | block.any_of([b'n', b't', b'"']));
        let common = (rare.trailing_zeros() as usize).min(raw.len() - at);
        let keep = first(common) & !(backslashes & !escaped);
        block.unescape_whitespace(escaped).append(keep, &mut out);
        if rare == 0 {
            at += WIDTH;
            continue;
        }
        // The rare escapes come in runs: a word of `\u`, or `\r\n`.
        at = at + common - 1;
        escapes = Escapes::default();
        while let Some(rest @ [b'\\', ..]) = raw.get(at..) {
            let (character, taken) = match escape(rest) {
                Some(found) => found,
                None if escaped_unit(rest).is_some() => {
                    whole = false;
                    (char::REPLACEMENT_CHARACTER, UNIT_ESCAPE_BYTES)
                }
                // No well-formed literal gets here.
                None => ('\\', 1),
            };
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            at += taken;
        }
    }
    (out, whole)
}

fn escape(text: &[u8]) -> Option<(char, usize)> {
    let character = match *text.get(1)? {
        b'u' => return unicode_escape(text),
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        other @ (b'"' | b'\\' | b'/') => char::from(other),
        _ => return None,
    };
    Some((character, 2))
}
