//! Finds lines and short patterns in a text, a block at a time.
//!
//! Most rules have nothing to do on most lines. These searches take them straight to the others,
//! and cost no call for each place that they find.

use crate::simd::vector::{Block, Follows, NextPast, WIDTH};
use fearless_simd::{Level, Simd, dispatch};
use std::ops::RangeInclusive;

/// Fills the last block. No search is for this byte, which UTF-8 does not have.
const PADDING: u8 = u8::MAX;

/// As `text.split('\n')`.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let mut ends = places(text.as_bytes(), [b'\n']);
    let mut start = 0;
    std::iter::from_fn(move || {
        let end = ends.next().unwrap_or(text.len());
        text.get(std::mem::replace(&mut start, end + 1)..end)
    })
}

pub(crate) fn first_line(text: &str) -> &str {
    &text[..memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())]
}

/// The places of these bytes.
pub(crate) fn places<const N: usize>(
    text: &[u8],
    bytes: [u8; N],
) -> impl Iterator<Item = usize> + Clone {
    Finds::new(Level::new(), text, AnyOf(bytes))
}

/// The places where one of `first` is followed by one of `second`.
pub(crate) fn pairs<const A: usize, const B: usize>(
    text: &[u8],
    first: [u8; A],
    second: [u8; B],
) -> impl Iterator<Item = usize> {
    Finds::new(Level::new(), text, BytePair::new(first, second)).map(|second| second - 1)
}

/// The place of each line's first byte after its spaces and tabs, if that byte is among `heads`.
pub(crate) fn line_heads<const N: usize>(
    text: &str,
    heads: [RangeInclusive<u8>; N],
) -> impl Iterator<Item = usize> {
    Finds::new(Level::new(), text.as_bytes(), LineHead::new(heads))
}

trait Pattern {
    /// Is given a text's blocks in order.
    fn find<S: Simd>(&mut self, block: Block<S>) -> u64;
}

#[derive(Clone)]
struct AnyOf<const N: usize>([u8; N]);

impl<const N: usize> Pattern for AnyOf<N> {
    #[inline(always)]
    fn find<S: Simd>(&mut self, block: Block<S>) -> u64 {
        block.any_of(self.0)
    }
}

#[derive(Clone)]
struct BytePair<const A: usize, const B: usize> {
    first: [u8; A],
    second: [u8; B],
    after_first: Follows,
}

impl<const A: usize, const B: usize> BytePair<A, B> {
    fn new(first: [u8; A], second: [u8; B]) -> Self {
        Self {
            first,
            second,
            after_first: Follows::default(),
        }
    }
}

impl<const A: usize, const B: usize> Pattern for BytePair<A, B> {
    /// For a space and a comma:
    ///
    /// ```text
    /// text         a, b , c
    /// after_first  ...1.1.1
    /// second       .1...1..
    /// result       .....1..
    /// ```
    #[inline(always)]
    fn find<S: Simd>(&mut self, block: Block<S>) -> u64 {
        self.after_first.next(block.any_of(self.first)) & block.any_of(self.second)
    }
}

#[derive(Clone)]
struct LineHead<const N: usize> {
    heads: [(u8, u8); N],
    after_break: NextPast,
}

impl<const N: usize> LineHead<N> {
    fn new(heads: [RangeInclusive<u8>; N]) -> Self {
        Self {
            heads: heads.map(RangeInclusive::into_inner),
            after_break: NextPast::START,
        }
    }
}

impl<const N: usize> Pattern for LineHead<N> {
    /// For digits, with `¶` for a line break:
    ///
    /// ```text
    /// text    a 1¶  2 b¶c
    /// firsts  1.....1...1
    /// wanted  ..1...1....
    /// result  ......1....
    /// ```
    #[inline(always)]
    fn find<S: Simd>(&mut self, block: Block<S>) -> u64 {
        let blanks = block.any_of([b' ', b'\t']);
        let firsts = self.after_break.next(block.is(b'\n'), blanks);
        let mut wanted = 0;
        for (low, high) in self.heads {
            wanted |= block.within(low, high);
        }
        firsts & wanted
    }
}

/// The places where a pattern is found, in order.
#[derive(Clone)]
struct Finds<'t, P> {
    level: Level,
    text: &'t [u8],
    pattern: P,
    next_block: usize,
    /// What is left of the places in the block before that.
    found: u64,
}

impl<'t, P: Pattern + Clone> Finds<'t, P> {
    #[inline(always)]
    fn new(level: Level, text: &'t [u8], pattern: P) -> Self {
        Self {
            level,
            text,
            pattern,
            next_block: 0,
            found: 0,
        }
    }

    /// Goes on to the next block in which something is found, or to the end.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S) {
        // Copies stay in registers.
        let mut pattern = self.pattern.clone();
        let mut at = self.next_block;
        let mut found = 0;
        while found == 0 && at < self.text.len() {
            found = pattern.find(Block::load(simd, self.text, at, PADDING));
            at += WIDTH;
        }
        self.pattern = pattern;
        self.next_block = at;
        self.found = found;
    }
}

impl<P: Pattern + Clone> Iterator for Finds<'_, P> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.found == 0 && self.next_block < self.text.len() {
            dispatch!(self.level, simd => self.advance(simd));
        }
        if self.found == 0 {
            return None;
        }
        let bit = self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(self.next_block - WIDTH + bit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vector::{back_ends, samples};

    const LONG_GAP: &str = "                                                                      ";
    const PIECES: &[&str] = &["a", "word", "é", " ", "\t", "\n", "\n", "7", ",", LONG_GAP];

    fn check(pattern: impl Pattern + Clone, is_found: impl Fn(&[u8], u8) -> bool) {
        for text in samples(PIECES) {
            let bytes = text.as_bytes();
            let expected: Vec<_> = (0..bytes.len())
                .filter(|&at| is_found(&bytes[..at], bytes[at]))
                .collect();
            for level in back_ends() {
                let found: Vec<_> = Finds::new(level, bytes, pattern.clone()).collect();
                assert_eq!(found, expected, "{text:?}");
            }
        }
    }

    #[test]
    fn single_bytes_are_found() {
        check(AnyOf(*b"7,"), |_, byte| matches!(byte, b'7' | b','));
    }

    #[test]
    fn pairs_are_found_across_blocks() {
        check(BytePair::new(*b" \t", *b"\n"), |before, byte| {
            byte == b'\n' && matches!(before, [.., b' ' | b'\t'])
        });
    }

    #[test]
    fn heads_are_found_after_any_indentation() {
        check(LineHead::new([b'0'..=b'9']), |before, byte| {
            let last_visible = before.iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
            byte == b'7' && matches!(last_visible, None | Some(b'\n'))
        });
    }

    #[test]
    fn lines_are_those_of_split() {
        assert!(samples(PIECES).all(|text| lines(&text).eq(text.split('\n'))));
    }
}
