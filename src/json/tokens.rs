//! Finds where tokens start, a batch at a time.
//!
//! A token is a bracket, comma or colon, either quote of a string, or the first byte of a bare
//! word. A byte that a string may not hold is a token too: the grammar then finds it where the
//! closing quote should be.

use super::literal::hex4;
use crate::base::platform;
use crate::simd::vector::{Block, Escapes, Follows, Strings, WIDTH, positions};
use fearless_simd::{Level, Simd, dispatch};

const CAPACITY: usize = 256;
/// Batches start small and then grow, so that trying a text that is not JSON costs little.
const FIRST_BATCH: usize = 8;
const BATCH_GROWTH: usize = 4;
/// Writing this many positions at a time, past the last one, saves a branch that no CPU predicts.
const WRITTEN_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub at: usize,
    /// Zero at the end of the text.
    pub byte: u8,
}

pub(super) struct Tokens<'a> {
    pub text: &'a [u8],
    level: Level,
    scan: Scan,
    found: [u32; CAPACITY],
    taken: usize,
    count: usize,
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
    #[inline(always)]
    pub fn new(level: Level, text: &'a [u8]) -> Self {
        let text = &text[..text.len().min(u32::MAX as usize - 2 * WIDTH)];
        Self {
            text,
            level,
            scan: Scan::default(),
            found: [0; CAPACITY],
            taken: 0,
            count: 0,
            batch: FIRST_BATCH,
        }
    }

    #[inline(always)]
    pub fn next(&mut self) -> Token {
        if self.taken == self.count {
            self.refill();
        }
        let at = self.found[self.taken % CAPACITY] as usize;
        self.taken += 1;
        Token {
            at,
            byte: self.text.get(at).copied().unwrap_or(0),
        }
    }

    /// Whether a string up to here may spell a plain word with an escape.
    pub fn may_hide_words(&self) -> bool {
        self.scan.quotes.saw_escaped_letter
    }

    #[cold]
    #[inline(never)]
    fn refill(&mut self) {
        let start = self.scan.at;
        self.count = dispatch!(self.level, simd => scan(simd, self.text, &mut self.scan, self.batch, &mut self.found));
        platform::may_yield(self.scan.at - start);
        self.taken = 0;
        self.batch = (self.batch * BATCH_GROWTH).min(CAPACITY - WIDTH);
        if self.count == 0 {
            self.found[0] = self.text.len() as u32;
            self.count = 1;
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
    let mut state = *saved;
    let mut count = 0;
    while count < batch && state.at < text.len() {
        let mut tokens = block_tokens(Block::load(simd, text, state.at, b' '), text, &mut state);
        let end = count + tokens.count_ones() as usize;
        while count < end {
            for slot in &mut found[count..count + WRITTEN_AT_ONCE] {
                *slot = state.at as u32 + tokens.trailing_zeros();
                tokens &= tokens.wrapping_sub(1);
            }
            count += WRITTEN_AT_ONCE;
        }
        count = end;
        state.at += WIDTH;
    }
    *saved = state;
    count
}

/// ```text
/// text    {"a":[12, true]}
/// inside  .11.............
/// marks   1...11..1.....11
/// words   ......11..1111..
/// result  11.1111.1.1...11
/// ```
#[inline(always)]
fn block_tokens<S: Simd>(block: Block<S>, text: &[u8], state: &mut Scan) -> u64 {
    let (quotes, forbidden) = state.quotes.next::<S, false>(block, text, state.at);
    let is_within_string = quotes == 0 && state.quotes.strings.is_open();
    if is_within_string {
        return forbidden;
    }
    let inside = state.quotes.strings.next(block.simd, quotes);
    let marks = block.folded().any_of([b'{', b'}']) | block.any_of([b',', b':']);
    let words = !(inside | quotes | marks | block.whitespace());
    let word_starts = words & !state.words.next(words);
    quotes | (forbidden & inside) | (marks & !inside) | word_starts
}

/// Follows the strings of a text from block to block.
#[derive(Clone, Copy, Default)]
pub(super) struct Quotes {
    escapes: Escapes,
    pub strings: Strings,
    /// An escape other than `\"`, `\\`, `\n` and `\t`.
    pub saw_rare_escape: bool,
    saw_escaped_letter: bool,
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
        let backslashes = block.is(b'\\');
        let quotes = block.is(b'"');
        let mut forbidden = block.within(0, b' ' - 1);
        if FEW_ESCAPES && self.escapes.are_absent(backslashes) {
            return (quotes, forbidden);
        }
        let escaped = self.escapes.next(backslashes);
        let rare = escaped & !(backslashes | quotes | block.any_of([b'n', b't']));
        for bit in positions(rare) {
            if !self.check_rare_escape(text.get(at + bit..).unwrap_or_default()) {
                forbidden |= 1 << bit;
            }
        }
        (quotes & !escaped, forbidden)
    }

    /// `escape` is the text after the backslash.
    #[inline(always)]
    fn check_rare_escape(&mut self, escape: &[u8]) -> bool {
        self.saw_rare_escape = true;
        match escape {
            [b'r' | b'b' | b'f' | b'/', ..] | [] => true,
            [b'u', digits @ ..] => {
                let code = hex4(digits);
                self.saw_escaped_letter |= code
                    .and_then(|code| u8::try_from(code).ok())
                    .is_some_and(is_in_plain_word);
                code.is_some()
            }
            _ => false,
        }
    }
}

/// The keys and names that we look for are made of these, which no JSON library escapes.
pub(super) fn is_in_plain_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$' | b' ' | b'(' | b')')
}
