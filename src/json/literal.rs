//! Strings as they stand in JSON text, and the way to and from their characters.

use super::vector::{Block, Escapes, WIDTH, first};
use fearless_simd::{Level, Simd, dispatch};
use std::borrow::Cow;

/// What stands between the quotes of a well-formed string.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Literal<'a>(pub &'a str);

impl<'a> Literal<'a> {
    /// The text of a JSON value that is a string; any other value as it stands.
    pub fn unquote(value: &'a str) -> Cow<'a, str> {
        value
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .map_or(value.into(), |raw| Self(raw).decode_lossy())
    }

    /// Whether it spells `word`.
    #[inline(always)]
    pub fn is(self, word: &str) -> bool {
        self.0 == word || (self.0.len() > word.len() && self.find_escaped(&[word]).is_some())
    }

    /// Which of the words it spells with escapes.
    #[inline(always)]
    pub fn find_escaped(self, words: &[&str]) -> Option<usize> {
        #[cold]
        fn find(literal: Literal, words: &[&str]) -> Option<usize> {
            literal
                .decode()
                .and_then(|text| words.iter().position(|word| *word == text))
        }
        if self.has_escapes() {
            find(self, words)
        } else {
            None
        }
    }

    #[inline(always)]
    fn has_escapes(self) -> bool {
        const ONES: u64 = u64::MAX / 255;
        let has = |word: u64| {
            let others = word ^ (ONES * u64::from(b'\\'));
            others.wrapping_sub(ONES) & !others & (ONES << 7) != 0
        };
        // Most are keys and names, for which calling `memchr` costs more than looking at both ends.
        let raw = self.0.as_bytes();
        match (
            raw.first_chunk().zip(raw.last_chunk()),
            raw.first_chunk().zip(raw.last_chunk()),
        ) {
            _ if raw.len() > 16 => memchr::memchr(b'\\', raw).is_some(),
            (Some((head, tail)), _) => {
                has(u64::from_le_bytes(*head)) | has(u64::from_le_bytes(*tail))
            }
            (_, Some((head, tail))) => {
                has(u64::from(u32::from_le_bytes(*head)) << 32
                    | u64::from(u32::from_le_bytes(*tail)))
            }
            _ => raw
                .iter()
                .fold(false, |found, &byte| found | (byte == b'\\')),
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

    #[inline]
    fn characters(self) -> (Cow<'a, str>, bool) {
        if !self.has_escapes() {
            return (self.0.into(), true);
        }
        let (text, whole) = unescape(Level::new(), self.0);
        (text.into(), whole)
    }
}

pub(crate) fn hex4(text: &[u8]) -> Option<u32> {
    text.first_chunk::<4>()?.iter().try_fold(0, |code, &digit| {
        Some(code * 16 + char::from(digit).to_digit(16)?)
    })
}

/// The character of the `\uXXXX` or surrogate pair that `text` starts with, and the bytes that it takes.
pub(crate) fn unicode_escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| hex4(text.get(at..)?.strip_prefix(b"\\u")?);
    match unit(0)? {
        high @ 0xd800..0xdc00 => {
            let low = unit(6).filter(|low| (0xdc00..0xe000).contains(low))?;
            Some((
                char::from_u32(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00))?,
                12,
            ))
        }
        code => Some((char::from_u32(code)?, 6)),
    }
}

/// A literal's characters, and whether none had to be replaced.
#[allow(unsafe_code)]
pub(super) fn unescape(level: Level, raw: &str) -> (String, bool) {
    let mut out = vec![0; raw.len() + WIDTH];
    let (length, whole) = dispatch!(level, simd => unescape_blocks(simd, raw.as_bytes(), &mut out));
    out.truncate(length);
    debug_assert!(str::from_utf8(&out).is_ok());
    // SAFETY: the kernel copies the bytes of a `str`, but for runs of ASCII, which it drops or replaces with whole
    // characters. Checking them again would cost a quarter of its time.
    (unsafe { String::from_utf8_unchecked(out) }, whole)
}

#[inline(always)]
fn unescape_blocks<S: Simd>(simd: S, raw: &[u8], out: &mut [u8]) -> (usize, bool) {
    let (mut at, mut length, mut whole, mut escapes) = (0, 0, true, Escapes::default());
    while at < raw.len() {
        let block = Block::load(simd, raw, at, b' ');
        let backslashes = block.is(b'\\');
        let escaped = escapes.next(backslashes);
        let rare = escaped & !(backslashes | block.any_of([b'n', b't', b'"']));
        let usual = (rare.trailing_zeros() as usize).min(raw.len() - at);
        let keep = first(usual) & !(backslashes & !escaped);
        length += block
            .unescape_whitespace(escaped)
            .write(keep, &mut out[length..]);
        if rare == 0 {
            at += WIDTH;
            continue;
        }
        // The rare escapes come in runs: a word of `\u`, or `\r\n`.
        (at, escapes) = (at + usual - 1, Escapes::default());
        while let Some([b'\\', rest @ ..]) = raw.get(at..) {
            let (character, taken) = match escape(&raw[at..]) {
                Some(found) => found,
                None if rest.get(1..).and_then(hex4).is_some() && rest[0] == b'u' => {
                    whole = false;
                    (char::REPLACEMENT_CHARACTER, 6)
                }
                // No well-formed literal gets here.
                None => ('\\', 1),
            };
            length += character.encode_utf8(&mut out[length..]).len();
            at += taken;
        }
    }
    (length, whole)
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
