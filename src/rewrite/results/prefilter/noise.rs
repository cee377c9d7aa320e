//! The signs of what the noise rules change.

use crate::json::hex4;
use crate::simd::vector::{Block, Escapes, Follows, NextPast, Strings, WIDTH, first, positions};
use fearless_simd::{Level, Simd, dispatch};

/// Up to here, characters are ASCII or invisible, and their escapes stay.
const LAST_KEPT_ESCAPE: u32 = 0xa0;

pub(super) fn may_be_in(level: Level, raw: &[u8]) -> bool {
    match raw.first() {
        Some(b'{' | b'[') => dispatch!(level, simd => json_may_change(simd, raw)),
        _ => {
            let raw = raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw);
            dispatch!(level, simd => text_may_change(simd, raw))
        }
    }
}

/// Whether the `\u` escape with these digits stands for something that a rule looks at.
#[inline(always)]
fn hides_something(digits: &[u8]) -> bool {
    matches!(
        hex4(digits).and_then(char::from_u32),
        Some('\t' | '\n' | '\r' | ' ' | '"' | '[' | '\\' | 'u' | '{' | '\u{feff}')
    )
}

/// For plain text: does a line end with a blank, or start like JSON?
///
/// ```text
/// text                ok \n{
/// blanks              ..1...
/// blank_then_escape   ....1.
/// breaks              ....1.
/// heads               1....1
/// ```
#[inline(always)]
fn text_may_change<S: Simd>(simd: S, raw: &[u8]) -> bool {
    let mut escapes = Escapes::default();
    let [mut after_blank, mut after_backslash] = [Follows::default(); 2];
    let mut line_heads = NextPast::START;
    for at in (0..raw.len()).step_by(WIDTH) {
        let block = Block::load(simd, raw, at, b'.');
        let backslashes = block.is(b'\\');
        let escaped = escapes.next(backslashes);
        let blanks = block.is(b' ') | (escaped & block.is(b't'));
        let newlines = escaped & block.is(b'n');
        let returns = escaped & block.is(b'r');
        let breaks = newlines | returns;
        let blank_then_escape = after_backslash.next(backslashes & after_blank.next(blanks));
        let heads = line_heads.next(newlines, blanks | returns | (backslashes & !escaped));
        if (breaks & blank_then_escape) | (heads & block.folded().is(b'{')) != 0 {
            return true;
        }
        for bit in positions(escaped & block.is(b'u')) {
            if hides_something(&raw[at + bit + 1..]) {
                return true;
            }
        }
    }
    raw.ends_with(b" ") || raw.ends_with(b"\\t")
}

/// For a text that starts like JSON: has it a line break, a blank outside its strings, or a `\u`?
///
/// The text's own backslashes are doubled here. Its quotes follow one, and its escaped quotes three.
///
/// ```text
/// text           [\"a \\\" b\", 1]
/// quotes         ..1.....1...1....
/// two_after_own  ........1........
/// inside         ..1111111111.....
/// doubtful       ..............1..
/// ```
#[inline(always)]
fn json_may_change<S: Simd>(simd: S, raw: &[u8]) -> bool {
    let mut escapes = Escapes::default();
    let mut strings = Strings::default();
    let mut after = [Follows::default(); 4];
    for at in (0..raw.len()).step_by(WIDTH) {
        let block = Block::load(simd, raw, at, b'.');
        let backslashes = block.is(b'\\');
        let letter_u = block.is(b'u');
        let escaped = escapes.next(backslashes);
        let after_own = after[0].next(escaped & backslashes);
        let two_after_own = after[1].next(after_own & backslashes);
        let after_two_own = after[2].next(two_after_own & backslashes);
        let two_after_two_own = after[3].next(after_two_own & backslashes);
        let quotes = block.is(b'"');
        let inside = strings.next(simd, quotes & !two_after_own);
        let doubtful = (block.is(b' ') & !inside)
            | (escaped & block.any_of([b'n', b'r', b't']))
            | (quotes & two_after_two_own);
        if doubtful & first(raw.len() - at) != 0 {
            return true;
        }
        for bit in positions(letter_u & (escaped | after_own)) {
            let digits = &raw[at + bit + 1..];
            let is_own_escape = after_own & (1 << bit) != 0;
            let may_change = if is_own_escape {
                hex4(digits).is_none_or(|code| code > LAST_KEPT_ESCAPE)
            } else {
                hides_something(digits)
            };
            if may_change {
                return true;
            }
        }
    }
    raw.ends_with(b" ")
}

#[cfg(test)]
mod tests {
    use crate::rewrite::results::prefilter::Prefilter;
    use crate::simd::vector::samples;

    const TEXT: &[&str] = &[
        "a", "a", "word", "word", "t", "n", " b", " c", "d\\n", "e\\n", "\\tf", "\\\\", "\\u003c",
        "é", "g\\r\\n",
    ];
    const RARE: &[&str] = &[
        " \\n",
        "\\t\\r",
        "\\u0020\\n",
        "\\n [1, 2]\\n",
        "\\n\\u007b }\\n",
        " \\u000a",
    ];
    const STRING: &[&str] = &[
        "a",
        "u",
        "n",
        " ",
        ", ",
        "\\\\\\\"",
        "\\\\\\\\",
        "\\\\n",
        "\\\\u003c",
        "\\u00e9",
        "words",
    ];

    fn is_ruled_out(raw: &str) -> bool {
        Prefilter::Noise.checked(raw)
    }

    #[test]
    fn clean_text_is_ruled_out_and_noise_never_is() {
        for (index, raw) in samples(TEXT).enumerate() {
            assert!(is_ruled_out(&format!("{raw}.")), "{raw}");
            assert!(!is_ruled_out(&format!(
                "x{raw}{}end",
                RARE[index % RARE.len()]
            )));
        }
    }

    #[test]
    fn json_behind_any_whitespace_is_not_ruled_out() {
        for space in [" ", "\\t", "\\r", "\\n", "\\r\\t", "\\n\\r", "\\u000d"] {
            assert!(!is_ruled_out(&format!("{space}[1]")), "{space}");
        }
    }

    #[test]
    fn compact_json_is_ruled_out_and_noise_never_is() {
        let mut clean = 0;
        for raw in samples(STRING) {
            clean += usize::from(is_ruled_out(&format!(r#"[\"{raw}\",\"b c\"]"#)));
            assert!(!is_ruled_out(&format!(r#"[\"{raw}\", \"b\"]"#)));
            assert!(!is_ruled_out(&format!(r#"[\"{raw}\\u0416\"]"#)));
        }
        assert!(clean > 1000, "{clean}");
    }
}
