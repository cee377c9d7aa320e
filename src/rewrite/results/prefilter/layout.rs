//! The signs of what `lean` changes besides noise. JSON within a text is a sign of noise already.

use crate::json::hex4;
use crate::rewrite::results::python::PRINTED_STARTS;
use crate::simd::vector::{Block, Escapes, Follows, NextPast, WIDTH, positions};
use fearless_simd::{Level, Simd, dispatch};

pub(super) fn may_be_in(level: Level, raw: &[u8]) -> bool {
    may_be_wrapper(raw) || dispatch!(level, simd => has_signs(simd, raw))
}

fn may_be_wrapper(mut raw: &[u8]) -> bool {
    while let [b' ', rest @ ..] | [b'\\', b'n' | b't' | b'r', rest @ ..] = raw {
        raw = rest;
    }
    matches!(raw, [b'{' | b'[', ..] | [b'\\', b'"', ..])
        || PRINTED_STARTS
            .iter()
            .any(|start| raw.starts_with(start.as_bytes()))
}

/// Whether the `\u` escape with these digits is a terminal's code, or may hide another sign.
#[inline(always)]
fn hides_something(digits: &[u8]) -> bool {
    hex4(digits)
        .and_then(char::from_u32)
        .is_some_and(|hidden| hidden.is_ascii() && !matches!(hidden, '<' | '>' | '&'))
}

/// ```text
/// text            a\n  12
/// newlines        ..1....
/// padded_numbers  .....1.
/// ```
#[inline(always)]
fn has_signs<S: Simd>(simd: S, raw: &[u8]) -> bool {
    let mut escapes = Escapes::default();
    let mut line_starts = Follows::START;
    let mut line_heads = NextPast::START;
    for at in (0..raw.len()).step_by(WIDTH) {
        let block = Block::load(simd, raw, at, b'.');
        let escaped = escapes.next(block.is(b'\\'));
        let newlines = escaped & block.is(b'n');

        let indented = line_heads.next(newlines, block.is(b' ')) & !line_starts.next(newlines);
        let padded_numbers = indented & block.within(b'0', b'9');
        if padded_numbers != 0 {
            return true;
        }
        for bit in positions(escaped & block.is(b'u')) {
            if hides_something(&raw[at + bit + 1..]) {
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use crate::rewrite::results::prefilter::Prefilter;
    use crate::simd::vector::samples;

    const PLAIN: &[&str] = &[
        "a",
        "word",
        " b",
        "1",
        "c\\n",
        "d\\n\\n\\n",
        "e\\n  f",
        "g: {h",
        "i{\\n",
        "-",
        "\\\\n",
        "\\u003c",
        "\\u00e9",
        "j\\\"",
    ];

    #[test]
    fn plain_text_is_ruled_out_and_layout_never_is() {
        let layouts = ["\\n     7\\tcode", "\\n\\u0020    7\\tcode", "\\u001b[1m"];
        for (index, raw) in samples(PLAIN).enumerate() {
            assert!(Prefilter::Layout.checked(&format!("x{raw}.")), "{raw}");
            let layout = layouts[index % layouts.len()];
            assert!(
                !Prefilter::Layout.checked(&format!("x{raw}{layout}end")),
                "{raw}"
            );
        }
    }

    #[test]
    fn no_wrapper_is_ruled_out() {
        let wrappers = [
            r#"\"a\\nb\""#,
            r#"[{\"type\":\"text\",\"text\":\"a\"}]"#,
            "meta=None content=[TextContent(type='text', text='a')]",
            r"\u006deta=None content=[TextContent(type='text', text='a')]",
        ];
        for wrapper in wrappers {
            for space in ["", " ", "\\n\\t"] {
                assert!(!Prefilter::Layout.checked(&format!("{space}{wrapper}")));
            }
        }
    }
}
