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
    escapes: Escapes,
    strings: Strings,
    words: Follows,
}

impl<'a> Tokens<'a> {
    /// Reads at most 4 GiB, so that a position fits 32 bits; a longer text seems to end there.
    #[inline]
    pub fn new(level: Level, text: &'a [u8]) -> Self {
        let text = &text[..text.len().min(u32::MAX as usize - 2 * WIDTH)];
        Self { text, level, scan: Scan::default(), found: [0; CAPACITY], taken: 0, count: 0, batch: 8 }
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
        self.count =
            dispatch!(self.level, simd => scan(simd, self.text, &mut self.scan, self.batch, &mut self.found));
        self.taken = 0;
        self.batch = (self.batch * 4).min(CAPACITY - WIDTH);
        if self.count == 0 {
            (self.found[0], self.count) = (self.text.len() as u32, 1);
        }
    }
}

#[inline(always)]
fn scan<S: Simd>(simd: S, text: &[u8], saved: &mut Scan, batch: usize, found: &mut [u32; CAPACITY]) -> usize {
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

#[inline(always)]
fn block_tokens<S: Simd>(block: Block<S>, text: &[u8], state: &mut Scan) -> u64 {
    let (backslashes, all_quotes) = (block.is(b'\\'), block.is(b'"'));
    let escaped = state.escapes.next(backslashes);
    let quotes = all_quotes & !escaped;
    let mut forbidden = block.within(0, 0x1f);
    let unusual = escaped & !(backslashes | all_quotes | block.any_of([b'n', b't']));
    for bit in positions(unusual) {
        let sound = match text.get(state.at + bit..) {
            Some([b'r' | b'b' | b'f' | b'/', ..]) | Some([]) | None => true,
            Some([b'u', digits @ ..]) => hex4(digits).is_some(),
            Some(_) => false,
        };
        forbidden |= u64::from(!sound) << bit;
    }
    if quotes == 0 && state.strings.is_open() {
        return forbidden;
    }
    let inside = state.strings.next(quotes);
    let marks = block.folded().any_of([b'{', b'}']) | block.any_of([b',', b':']);
    let words = !(inside | quotes | marks | block.any_of([b' ', b'\t', b'\n', b'\r']));
    quotes | (forbidden & inside) | (marks & !inside) | (words & !state.words.next(words))
}
