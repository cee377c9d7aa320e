//! The signs of what `lean` changes besides noise. JSON within a text is a sign of noise already.

use crate::json::hex4;
use crate::results::python::PRINTED_STARTS;
use crate::results::rules::long_rules::{LONGEST_RULE, MOST_BREAKS};
use crate::vector::{Block, Escapes, Follows, NextPast, WIDTH, positions};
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

/// Moves a mask on by the two bytes of an escape, across blocks.
#[derive(Clone, Copy, Default)]
struct FollowsByTwo([Follows; 2]);

impl FollowsByTwo {
    #[inline(always)]
    fn next(&mut self, mask: u64) -> u64 {
        let once = self.0[0].next(mask);
        self.0[1].next(once)
    }
}

/// ```text
/// text            a: {\n  12\n\n
/// newlines        .....1.....1.1
/// labelled        ...1..........   a bracket after a colon and a space
/// open_labels     .....1........   a line break after that
/// padded_numbers  ........1.....
/// in_a_row        .............1   line breaks after another; each turn asks for one more
/// ```
#[inline(always)]
fn has_signs<S: Simd>(simd: S, raw: &[u8]) -> bool {
    let mut escapes = Escapes::default();
    let (mut line_starts, mut line_heads) = (Follows::START, NextPast::START);
    let [mut after_colon, mut after_label] = [FollowsByTwo::default(); 2];
    let mut after_breaks = [FollowsByTwo::default(); MOST_BREAKS];
    for at in (0..raw.len()).step_by(WIDTH) {
        let block = Block::load(simd, raw, at, b'.');
        let escaped = escapes.next(block.is(b'\\'));
        let newlines = escaped & block.is(b'n');

        let indented = line_heads.next(newlines, block.is(b' ')) & !line_starts.next(newlines);
        let padded_numbers = indented & block.within(b'0', b'9');
        let labelled = after_colon.next(block.is(b':')) & block.folded().is(b'{');
        let open_labels = after_label.next(labelled) & escaped;
        let mut in_a_row = newlines;
        for after in &mut after_breaks {
            in_a_row = newlines & after.next(in_a_row);
        }
        // One block has over half of a rule that is too long.
        let rule_signs = block.any_of([b'=', b'-', b'_']).count_ones() as usize;
        if padded_numbers | open_labels | in_a_row != 0 || rule_signs > LONGEST_RULE / 2 {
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
    use crate::results::glance::Glance;
    use crate::vector::samples;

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
    fn plain_text_is_cleared_and_layout_never_is() {
        let long_rule = "=".repeat(81);
        let layouts = [
            "\\n     7\\tcode",
            "\\n\\u0020    7\\tcode",
            "\\u001b[1m",
            "\\nOutput: {\\n  \\\"a\\\": 1\\n}\\n",
            "\\nOutput: [\\r\\n  1\\r\\n]\\r\\n",
            "\\n\\n\\n\\n",
            "\\n[\\\"\\\\u003c\\\"]\\n",
            &long_rule,
        ];
        for (index, raw) in samples(PLAIN).enumerate() {
            assert!(Glance::Layout.checked(&format!("x{raw}.")), "{raw}");
            let layout = layouts[index % layouts.len()];
            assert!(
                !Glance::Layout.checked(&format!("x{raw}{layout}end")),
                "{raw}"
            );
        }
    }

    #[test]
    fn no_wrapper_is_cleared() {
        let wrappers = [
            r#"\"a\\nb\""#,
            r#"[{\"type\":\"text\",\"text\":\"a\"}]"#,
            "meta=None content=[TextContent(type='text', text='a')]",
            r"\u006deta=None content=[TextContent(type='text', text='a')]",
        ];
        for wrapper in wrappers {
            for space in ["", " ", "\\n\\t"] {
                assert!(!Glance::Layout.checked(&format!("{space}{wrapper}")));
            }
        }
    }
}
