//! Finds where tokens start, a batch at a time.
//!
//! A token is a bracket, comma or colon, either quote of a string, or the first byte of a bare word. A byte
//! that a string may not hold is a token too: the grammar then finds it where the closing quote should be.

use super::literal::hex4;
use super::vector::{Block, Escapes, Follows, Strings, WIDTH, positions};
use fearless_simd::{Level, Simd, dispatch};

const CAPACITY: usize = 512;

pub(super) struct Tokens<'a> {
    pub text: &'a [u8],
    level: Level,
    scan: Scan,
    found: [u32; CAPACITY],
    taken: usize,
    count: usize,
    /// Batches start small, so that trying a text that is not JSON costs little.
    batch: usize,
}

#[derive(Clone, Copy, Default)]
struct Scan {
    at: usize,
    quotes: Quotes,
    words: Follows,
}

impl<'a> Tokens<'a> {
    /// Reads at most 4 GiB, so that a position fits 32 bits; a longer text seems to end there.
    #[inline]
    pub fn new(level: Level, text: &'a [u8]) -> Self {
        let text = &text[..text.len().min(u32::MAX as usize - 2 * WIDTH)];
        Self {
            text,
            level,
            scan: Scan::default(),
            found: [0; CAPACITY],
            taken: 0,
            count: 0,
            batch: 8,
        }
    }

    /// The next token's position and first byte; at the end, the text's length and zero.
    #[inline(always)]
    pub fn next(&mut self) -> (usize, u8) {
        if self.taken == self.count {
            self.refill();
        }
        let at = self.found[self.taken % CAPACITY] as usize;
        self.taken += 1;
        (at, self.text.get(at).copied().unwrap_or(0))
    }

    #[inline(never)]
    fn refill(&mut self) {
        self.count = dispatch!(self.level, simd => scan(simd, self.text, &mut self.scan, self.batch, &mut self.found));
        self.taken = 0;
        self.batch = (self.batch * 4).min(CAPACITY - WIDTH);
        if self.count == 0 {
            (self.found[0], self.count) = (self.text.len() as u32, 1);
        }
    }
}

#[inline(always)]
fn scan<S: Simd>(
    simd: S,
    text: &[u8],
    saved: &mut Scan,
    batch: usize,
    found: &mut [u32; CAPACITY],
) -> usize {
    let (mut state, mut count) = (*saved, 0);
    while count < batch && state.at < text.len() {
        let mut tokens = block_tokens(Block::load(simd, text, state.at, b' '), text, &mut state);
        let end = count + tokens.count_ones() as usize;
        // Writing eight at a time, past the last one, saves a branch that no CPU can predict.
        while count < end {
            for slot in &mut found[count..count + 8] {
                *slot = state.at as u32 + tokens.trailing_zeros();
                tokens &= tokens.wrapping_sub(1);
            }
            count += 8;
        }
        count = end;
        state.at += WIDTH;
    }
    *saved = state;
    count
}

/// Follows the strings of a text from block to block.
#[derive(Clone, Copy, Default)]
pub(super) struct Quotes {
    escapes: Escapes,
    pub strings: Strings,
    pub saw_rare_escape: bool,
}

impl Quotes {
    /// The quotes that are not escaped, and the bytes that a string may not hold.
    ///
    /// `FEW_ESCAPES` says that a branch on whether the block has any is likely to be predicted.
    #[inline(always)]
    pub fn next<S: Simd, const FEW_ESCAPES: bool>(
        &mut self,
        block: Block<S>,
        text: &[u8],
        at: usize,
    ) -> (u64, u64) {
        let (backslashes, quotes, mut forbidden) =
            (block.is(b'\\'), block.is(b'"'), block.within(0, 0x1f));
        if FEW_ESCAPES && self.escapes.are_absent(backslashes) {
            return (quotes, forbidden);
        }
        let escaped = self.escapes.next(backslashes);
        for bit in positions(escaped & !(backslashes | quotes | block.any_of([b'n', b't']))) {
            let sound = match text.get(at + bit..) {
                Some([b'r' | b'b' | b'f' | b'/', ..] | []) | None => true,
                Some([b'u', digits @ ..]) => hex4(digits).is_some(),
                Some(_) => false,
            };
            forbidden |= u64::from(!sound) << bit;
            self.saw_rare_escape = true;
        }
        (quotes & !escaped, forbidden)
    }
}

#[inline(always)]
fn block_tokens<S: Simd>(block: Block<S>, text: &[u8], state: &mut Scan) -> u64 {
    let (quotes, forbidden) = state.quotes.next::<S, false>(block, text, state.at);
    if quotes == 0 && state.quotes.strings.is_open() {
        return forbidden;
    }
    let inside = state.quotes.strings.next(quotes);
    let marks = block.folded().any_of([b'{', b'}']) | block.any_of([b',', b':']);
    let words = !(inside | quotes | marks | block.any_of([b' ', b'\t', b'\n', b'\r']));
    quotes | (forbidden & inside) | (marks & !inside) | (words & !state.words.next(words))
}
