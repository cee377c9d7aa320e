//! Strings as they stand in JSON text, and the way to and from their characters.

use super::vector::{Block, Escapes, WIDTH, first};
use fearless_simd::{Level, Simd, dispatch};
use std::borrow::Cow;
use std::fmt::Write;

/// What stands between the quotes of a well-formed string.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Literal<'a>(pub &'a str);

impl<'a> Literal<'a> {
    /// Whether it spells `word`, which is ASCII without slashes.
    #[inline]
    pub fn is(self, word: &str) -> bool {
        // Each letter written as `\uXXXX` takes five bytes more.
        match self.0.len().checked_sub(word.len()) {
            Some(0) => self.0 == word,
            Some(extra) if extra.is_multiple_of(5) && extra <= 5 * word.len() => self.is_escaped(word),
            _ => false,
        }
    }

    fn is_escaped(self, word: &str) -> bool {
        self.0.as_bytes().contains(&b'\\') && self.decode().is_some_and(|text| text == word)
    }

    /// The characters, unless there is a lone surrogate among them.
    pub fn decode(self) -> Option<Cow<'a, str>> {
        if memchr::memchr(b'\\', self.0.as_bytes()).is_none() {
            return Some(Cow::Borrowed(self.0));
        }
        let (bytes, whole) = unescape(Level::new(), self.0.as_bytes());
        if whole { super::whitespace::into_text(bytes).map(Cow::Owned) } else { None }
    }

    /// The characters, with U+FFFD for each lone surrogate.
    pub fn decode_lossy(self) -> Cow<'a, str> {
        self.decode().unwrap_or_else(|| {
            Cow::Owned(String::from_utf8_lossy(&unescape(Level::new(), self.0.as_bytes()).0).into_owned())
        })
    }
}

pub(crate) fn hex4(text: &[u8]) -> Option<u32> {
    text.first_chunk::<4>()?
        .iter()
        .try_fold(0, |code, &digit| Some(code * 16 + char::from(digit).to_digit(16)?))
}

/// The character of the `\uXXXX` or surrogate pair that `text` starts with, and the bytes that it takes.
pub(crate) fn unicode_escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| hex4(text.get(at..)?.strip_prefix(b"\\u")?);
    match unit(0)? {
        high @ 0xd800..0xdc00 => {
            let low = unit(6).filter(|low| (0xdc00..0xe000).contains(low))?;
            Some((char::from_u32(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00))?, 12))
        }
        code => Some((char::from_u32(code)?, 6)),
    }
}

/// The bytes of a literal's characters, and whether none had to be replaced.
pub(super) fn unescape(level: Level, raw: &[u8]) -> (Vec<u8>, bool) {
    let mut out = vec![0; raw.len() + WIDTH];
    let (length, whole) = dispatch!(level, simd => unescape_blocks(simd, raw, &mut out));
    out.truncate(length);
    (out, whole)
}

#[inline(always)]
fn unescape_blocks<S: Simd>(simd: S, raw: &[u8], out: &mut [u8]) -> (usize, bool) {
    let (mut at, mut length, mut whole, mut escapes) = (0, 0, true, Escapes::default());
    while at < raw.len() {
        let block = Block::load(simd, raw, at, b' ');
        let backslashes = block.is(b'\\');
        let escaped = escapes.next(backslashes);
        let (newlines, tabs) = (escaped & block.is(b'n'), escaped & block.is(b't'));
        let rare = escaped & !(newlines | tabs | backslashes | block.is(b'"'));
        let usual = (rare.trailing_zeros() as usize).min(raw.len() - at);
        let keep = first(usual) & !(backslashes & !escaped);
        length += block.replace(newlines, b'\n').replace(tabs, b'\t').write(keep, &mut out[length..]);
        if rare == 0 {
            at += WIDTH;
            continue;
        }
        // The rare escapes come in runs: a word of `\u`, or `\r\n`.
        (at, escapes) = (at + usual - 1, Escapes::default());
        while let Some([b'\\', ..]) = raw.get(at..) {
            let (character, taken) = escape(&raw[at..]).unwrap_or_else(|| {
                whole = false;
                (char::REPLACEMENT_CHARACTER, 6)
            });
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
        other => char::from(other),
    };
    Some((character, 2))
}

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
                && slashes.all(|at| raw[..at].iter().rev().take_while(|&&b| b == b'\\').count() % 2 == 1),
        }
    }

    /// Appends `text` as it must stand between quotes.
    pub fn write(self, text: &str, out: &mut String) {
        out.reserve(text.len() + text.len() / 8);
        let mut copied = 0;
        for (at, &byte) in text.as_bytes().iter().enumerate() {
            if !MAY_BE_ESCAPED[usize::from(byte)] {
                continue;
            }
            let short = match byte {
                b'"' => Some('"'),
                b'\\' => Some('\\'),
                b'\n' => Some('n'),
                b'\t' => Some('t'),
                b'\r' => Some('r'),
                0x08 => Some('b'),
                0x0c => Some('f'),
                b'/' if self.slashes => Some('/'),
                0..0x20 => None,
                b'<' | b'>' | b'&' if self.markup => None,
                0xc0.. if self.non_ascii => None,
                _ => continue,
            };
            out.push_str(&text[copied..at]);
            if let Some(letter) = short {
                out.push('\\');
                out.push(letter);
                copied = at + 1;
            } else if let Some(character) = text[at..].chars().next() {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
                copied = at + character.len_utf8();
            }
        }
        out.push_str(&text[copied..]);
    }
}

const MAY_BE_ESCAPED: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = matches!(byte as u8, 0..0x20 | b'"' | b'\\' | b'/' | b'<' | b'>' | b'&' | 0xc0..);
        byte += 1;
    }
    table
};

/// `text` as a JSON string, quotes included.
pub(crate) fn quote(text: &str, spelling: Spelling) -> String {
    let mut out = String::from('"');
    spelling.write(text, &mut out);
    out.push('"');
    out
}
