//! Character classes, as fixed tables: output must not follow the toolchain's Unicode version.

use std::borrow::Cow;

/// Some ASCII characters, for loops that ask about each byte of a text.
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub const fn of(bytes: &[u8]) -> Self {
        let mut table = [false; 256];
        let mut rest = bytes;
        while let [byte, others @ ..] = rest {
            table[*byte as usize] = true;
            rest = others;
        }
        Self(table)
    }

    /// With the bytes below the space.
    pub const fn with_controls(mut self) -> Self {
        let mut byte = 0;
        while byte < b' ' {
            self.0[byte as usize] = true;
            byte += 1;
        }
        self
    }

    #[inline(always)]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }
}

/// The last place up to `at` where a character of `text` starts, or its end.
pub(crate) fn boundary_before(text: &str, at: usize) -> usize {
    let mut places = (0..=at.min(text.len())).rev();
    places.find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// The first such place from `at` on.
pub(crate) fn boundary_after(text: &str, at: usize) -> usize {
    let mut places = at..text.len();
    places
        .find(|&at| text.is_char_boundary(at))
        .unwrap_or(text.len())
}

/// Whether a character outside ASCII shows when it is printed. Control, format, space, private-use and
/// default-ignorable characters don't.
pub(crate) fn is_visible_non_ascii(character: char) -> bool {
    let code = u32::from(character);
    let hidden = matches!(code,
        0..=0xa0 | 0xad | 0x34f | 0x600..=0x605 | 0x61c | 0x6dd | 0x70f | 0x890..=0x891 | 0x8e2
        | 0x115f..=0x1160 | 0x1680 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x2000..=0x200f | 0x2028..=0x202f
        | 0x205f..=0x206f | 0x2800 | 0x3000 | 0x3164 | 0xe000..=0xf8ff | 0xfdd0..=0xfdef | 0xfe00..=0xfe0f
        | 0xfeff | 0xffa0 | 0xfff0..=0xfffb | 0x110bd | 0x110cd | 0x13430..=0x1343f | 0x1bca0..=0x1bca3
        | 0x1d173..=0x1d17a | 0x40000..
    );
    !hidden && code & 0xfffe != 0xfffe
}

/// Spacing and punctuation, which comparisons of names and prose pass over.
pub(crate) fn is_separator(character: char) -> bool {
    match character {
        '\0'..='\x7f' => !character.is_ascii_alphanumeric(),
        _ => {
            matches!(character, '\u{a0}' | '¡' | '«' | '»' | '¿' | '\u{2000}'..='\u{202f}' | '\u{3000}'..='\u{3002}'
            | '\u{3008}'..='\u{3011}' | '！' | '（' | '）' | '，' | '．' | '：' | '；' | '？')
        }
    }
}

/// Lower case, for the basic Latin, Greek and Cyrillic letters.
pub(crate) fn fold(character: char) -> char {
    let shift = match character {
        'A'..='Z' | 'À'..='Ö' | 'Ø'..='Þ' | 'Α'..='Ρ' | 'Σ'..='Ω' | 'А'..='Я' => 0x20,
        'Ѐ'..='Џ' => 0x50,
        _ => return character,
    };
    char::from_u32(u32::from(character) + shift).unwrap_or(character)
}

/// With its ASCII letters in lower case.
pub(crate) fn lower_case(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}

/// The words of an identifier: `readFile`, `read_file` and `read-file` all have two.
pub(crate) fn identifier_words(name: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_separator);
        let word;
        (word, rest) = rest.split_at(word_length(rest));
        (!word.is_empty()).then_some(word)
    })
}

fn word_length(text: &str) -> usize {
    let mut after_lower_case = false;
    for (at, character) in text.char_indices() {
        if is_separator(character) || (after_lower_case && character.is_ascii_uppercase()) {
            return at;
        }
        after_lower_case = character.is_ascii_lowercase();
    }
    text.len()
}
