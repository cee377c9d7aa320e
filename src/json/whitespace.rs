//! Checks a JSON object or array and takes out the whitespace between its tokens, in one pass.
//!
//! Unlike `grammar`, it does not go token by token, and so can't say where a fault is. It visits only the
//! bare words, and leaves what may follow what to `order`.

use super::grammar::word;
use super::order::TokenOrder;
use super::tokens::Quotes;
use crate::simd::vector::{Block, Follows, WIDTH, first, positions};
use fearless_simd::{Level, Simd, dispatch};

pub(crate) fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}

/// A well-formed object or array.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Checked {
    /// The text without whitespace outside its strings, if it had any.
    pub stripped: Option<String>,
    /// Whether it has escapes other than `\"`, `\\`, `\n` and `\t`.
    pub has_rare_escapes: bool,
}

/// `None` if the text is no well-formed object or array, or is nested too deeply.
pub(crate) fn check_and_strip(text: &str) -> Option<Checked> {
    check_with(Level::new(), text)
}

/// A well-formed value without whitespace outside its strings, or `None` if it has none.
pub(crate) fn strip_whitespace(json: &str) -> Option<String> {
    let value = json.trim_matches(is_space);
    check_and_strip(json).map_or_else(
        || (value.len() < json.len()).then(|| value.to_owned()),
        |checked| checked.stripped,
    )
}

#[allow(unsafe_code)]
pub(super) fn check_with(level: Level, text: &str) -> Option<Checked> {
    let json = text.trim_matches(is_space);
    if !json.starts_with(['{', '[']) {
        return None;
    }
    let (stripped, has_rare_escapes) = dispatch!(level, simd => strip(simd, json.as_bytes()))?;
    debug_assert!(str::from_utf8(&stripped).is_ok());
    // SAFETY: these are the bytes of a `str` without some ASCII ones. Checking them again costs a twentieth.
    let stripped = unsafe { String::from_utf8_unchecked(stripped) };
    let stripped = if stripped.is_empty() {
        (json.len() < text.len()).then(|| json.to_owned())
    } else {
        Some(stripped)
    };
    Some(Checked {
        stripped,
        has_rare_escapes,
    })
}

/// The output is empty if there is nothing to take out.
///
/// ```text
/// text    {"a b": [12]}
/// inside  .1111........
/// spaces  .......1.....
/// marks   1.....1.1..11
/// words   .........11..
/// starts  11....1.11.11
/// ```
#[inline(always)]
fn strip<S: Simd>(simd: S, json: &[u8]) -> Option<(Vec<u8>, bool)> {
    let mut lexer = Quotes::default();
    let mut after_word = Follows::default();
    let mut order = TokenOrder::new();
    let mut out = Vec::new();
    let mut at = 0;
    while at < json.len() {
        let block = Block::load(simd, json, at, b' ');
        let (quotes, mut forbidden) = lexer.next::<S, true>(block, json, at);
        let mut spaces = 0;
        let is_within_string = quotes == 0 && lexer.strings.is_open();
        if !is_within_string {
            let inside = lexer.strings.next(simd, quotes);
            forbidden &= inside;
            spaces = block.whitespace() & !inside;
            let marks =
                (block.folded().any_of([b'{', b'}']) | block.any_of([b',', b':'])) & !inside;
            let words = !(inside | quotes | spaces | marks);
            let word_starts = words & !after_word.next(words);
            for bit in positions(word_starts) {
                word(json, at + bit).ok()?;
            }
            order.take(block, (quotes & inside) | marks | word_starts)?;
        }
        if forbidden != 0 {
            return None;
        }
        if !out.is_empty() {
            block.append(!spaces, &mut out);
        } else if spaces & first(json.len() - at) != 0 {
            out = Vec::with_capacity(json.len() + WIDTH);
            out.extend_from_slice(&json[..at]);
            block.append(!spaces, &mut out);
        }
        at += WIDTH;
    }
    order.finish(simd)?;
    Some((out, lexer.saw_rare_escape))
}
