//! Checks a JSON object or array and takes out the whitespace between its tokens, in one pass.
//!
//! Unlike `grammar`, it does not go token by token, and so can't say where a fault is. It checks for a whole
//! block at once what may follow what, and visits only the brackets and the bare words.

use super::grammar::{closing, word};
use super::tokens::Quotes;
use crate::limits::MAX_RESULT_DEPTH;
use crate::vector::{Block, Follows, NextPast, WIDTH, first, positions};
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
    let mut lexer = Quotes::default();
    let mut order = TokenOrder::new();
    let mut brackets = Brackets {
        depth: 0,
        open: [0; MAX_RESULT_DEPTH + 1],
    };
    let mut out = Vec::new();
    let mut at = 0;
    while at < json.len() {
        let block = Block::load(simd, json, at, b' ');
        let (quotes, forbidden) = lexer.next::<S, true>(block, json, at);
        let is_within_string = quotes == 0 && lexer.strings.is_open();
        let (spaces, faults) = if is_within_string {
            (0, forbidden)
        } else {
            let classes = ByteClasses::of(block, quotes, lexer.strings.next(quotes));
            let word_starts = classes.words & !order.words.next(classes.words);
            for bit in positions(word_starts) {
                word(json, at + bit).ok()?;
            }
            let in_object = brackets.next(classes.opens, classes.closes, json, at)?;
            (
                classes.spaces,
                (forbidden & classes.inside) | order.faults(&classes, word_starts, in_object),
            )
        };
        if faults != 0 {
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
    (brackets.depth == 0).then_some((out, lexer.saw_rare_escape))
}

/// What each byte of a block is. All but the first two are outside strings.
struct ByteClasses {
    quotes: u64,
    inside: u64,
    spaces: u64,
    opens: u64,
    closes: u64,
    commas: u64,
    colons: u64,
    words: u64,
}

impl ByteClasses {
    #[inline(always)]
    fn of<S: Simd>(block: Block<S>, quotes: u64, inside: u64) -> Self {
        let spaces = block.whitespace() & !inside;
        let opens = block.folded().is(b'{') & !inside;
        let closes = block.folded().is(b'}') & !inside;
        let commas = block.is(b',') & !inside;
        let colons = block.is(b':') & !inside;
        let words = !(inside | quotes | spaces | opens | closes | commas | colons);
        Self {
            quotes,
            inside,
            spaces,
            opens,
            closes,
            commas,
            colons,
            words,
        }
    }
}

/// Checks what may follow what, from block to block.
#[derive(Default)]
struct TokenOrder {
    words: Follows,
    opens: NextPast,
    separators: NextPast,
    members: NextPast,
    keys: NextPast,
    in_key: u64,
}

impl TokenOrder {
    fn new() -> Self {
        // The text starts with a value, as if after a comma.
        Self {
            separators: NextPast::START,
            ..Self::default()
        }
    }

    /// The bytes at which the order is wrong.
    ///
    /// ```text
    /// text       {"id":"x",7}
    /// inside     .111..11....
    /// entries    .1....1...1.   after a bracket, a comma or a colon
    /// values     .1....1...1.   must be the same
    /// keys       .1........1.   must be quotes, which the second is not
    /// key_ends   ....1.......   colons must follow these, and nothing else
    /// ```
    #[inline(always)]
    fn faults(&mut self, classes: &ByteClasses, word_starts: u64, in_object: u64) -> u64 {
        let &ByteClasses {
            quotes,
            inside,
            spaces,
            opens,
            closes,
            commas,
            colons,
            ..
        } = classes;
        let entries = self.separators.next(commas | colons, spaces)
            | (self.opens.next(opens, spaces) & !closes);
        let values = (quotes & inside) | opens | word_starts;
        let keys = self.members.next((opens | commas) & in_object, spaces) & !closes;
        // Adding a string's first bit to the string carries to its closing quote.
        let (carried, overflow) = inside.overflowing_add((keys & inside) | self.in_key);
        self.in_key = overflow.into();
        let key_ends = carried & !inside;
        (values ^ entries) | (keys & !quotes) | (colons ^ self.keys.next(key_ends, spaces))
    }
}

struct Brackets {
    depth: usize,
    /// The opening bracket at each depth, from 1.
    open: [u8; MAX_RESULT_DEPTH + 1],
}

impl Brackets {
    /// All bits if the innermost container is an object, and else none.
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
            // Nothing may follow the outermost bracket.
            let may_close = self.depth > 1 || at + bit + 1 == json.len();
            if opens & (1 << bit) != 0 {
                self.depth += 1;
                *self.open.get_mut(self.depth)? = bracket;
            } else if closing(*self.open.get(self.depth)?) == bracket && may_close {
                self.depth -= 1;
            } else {
                return None;
            }
            let from_here = u64::MAX << bit;
            in_object = (in_object & !from_here) | (self.in_object()? & from_here);
        }
        Some(in_object)
    }
}
