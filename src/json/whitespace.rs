//! Checks a JSON object or array and takes out the whitespace between its tokens, in one pass.
//!
//! Unlike `grammar`, it does not go token by token, and so can't say where a fault is. It checks for a whole
//! block at once what may follow what, and visits only the brackets and the bare words.

use super::grammar::word;
use super::tokens::Quotes;
use super::vector::{Block, Follows, WIDTH, positions};
use crate::limits::MAX_RESULT_DEPTH;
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
#[inline(always)]
fn strip<S: Simd>(simd: S, json: &[u8]) -> Option<(Vec<u8>, bool)> {
    let (mut lexer, mut order, mut brackets) = (Quotes::default(), Order::new(), Brackets::new());
    let (mut out, mut length, mut faults, mut at) = (Vec::new(), 0, 0, 0);
    while at < json.len() {
        let block = Block::load(simd, json, at, b' ');
        let (quotes, forbidden) = lexer.next::<S, true>(block, json, at);
        let mut spaces = 0;
        if quotes == 0 && lexer.strings.is_open() {
            faults |= forbidden;
        } else {
            let inside = lexer.strings.next(quotes);
            spaces = block.any_of([b' ', b'\t', b'\n', b'\r']) & !inside;
            let (opens, closes) = (
                block.folded().is(b'{') & !inside,
                block.folded().is(b'}') & !inside,
            );
            let (commas, colons) = (block.is(b',') & !inside, block.is(b':') & !inside);
            let words = !(inside | quotes | spaces | opens | closes | commas | colons);
            let word_starts = words & !order.words.next(words);
            for bit in positions(word_starts) {
                word(json, at + bit).ok()?;
            }
            let in_object = brackets.next(opens, closes, json, at)?;

            let after_open = order.opens.next(opens, spaces);
            let after_separator = order.separators.next(commas | colons, spaces);
            let keys = order.members.next((opens | commas) & in_object, spaces) & !closes;
            // Adding a string's first bit to the string carries to its closing quote.
            let (key_ends, overflow) = inside.overflowing_add((keys & inside) | order.in_key);
            order.in_key = overflow.into();
            let values = (quotes & inside) | opens | word_starts;
            faults |= (forbidden & inside)
                | (values ^ (after_separator | (after_open & !closes)))
                | (keys & !quotes)
                | (colons ^ order.keys.next(key_ends & !inside, spaces));
        }
        if faults != 0 {
            return None;
        }
        if !out.is_empty() {
            length += block.write(!spaces, &mut out[length..]);
        } else if spaces != 0 && at + (spaces.trailing_zeros() as usize) < json.len() {
            out = vec![0; json.len() + WIDTH];
            out[..at].copy_from_slice(&json[..at]);
            length = at + block.write(!spaces, &mut out[at..]);
        }
        at += WIDTH;
    }
    out.truncate(length);
    (brackets.depth == 0).then_some((out, lexer.saw_rare_escape))
}

/// Finds the token that follows each of some tokens, past any whitespace and across blocks.
#[derive(Clone, Copy, Default)]
struct NextToken(u64);

impl NextToken {
    #[inline(always)]
    fn next(&mut self, tokens: u64, spaces: u64) -> u64 {
        let (landed, overflow) = ((tokens << 1) | self.0).overflowing_add(spaces);
        self.0 = (tokens >> 63) | u64::from(overflow);
        landed & !spaces
    }
}

#[derive(Default)]
struct Order {
    words: Follows,
    opens: NextToken,
    separators: NextToken,
    members: NextToken,
    keys: NextToken,
    in_key: u64,
}

impl Order {
    fn new() -> Self {
        // The text starts with a value, as if after a comma.
        Self {
            separators: NextToken(1),
            ..Self::default()
        }
    }
}

struct Brackets {
    depth: usize,
    /// The opening bracket at each depth, from 1.
    open: [u8; MAX_RESULT_DEPTH + 1],
}

impl Brackets {
    fn new() -> Self {
        Self {
            depth: 0,
            open: [0; MAX_RESULT_DEPTH + 1],
        }
    }

    #[inline(always)]
    fn in_object(&self) -> Option<u64> {
        Some(u64::from(*self.open.get(self.depth)? == b'{').wrapping_neg())
    }

    /// Pairs the block's brackets, and returns the bytes after which the innermost container is an object.
    #[inline(always)]
    fn next(&mut self, opens: u64, closes: u64, json: &[u8], at: usize) -> Option<u64> {
        let mut in_object = self.in_object()?;
        for bit in positions(opens | closes) {
            let bracket = *json.get(at + bit)?;
            if opens & (1 << bit) != 0 {
                self.depth += 1;
                *self.open.get_mut(self.depth)? = bracket;
            } else if *self.open.get(self.depth)? + 2 == bracket
                && (self.depth > 1 || at + bit + 1 == json.len())
            {
                self.depth -= 1;
            } else {
                return None;
            }
            in_object ^= (in_object ^ self.in_object()?) & (u64::MAX << bit);
        }
        Some(in_object)
    }
}
