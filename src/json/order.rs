//! Checks the order of a JSON value's tokens, 64 at a time.
//!
//! It is given each token's first byte and nothing else, so `{"id": 7, "ok": true}` as `{":7,":t}`.
//! There are far fewer of these than bytes, and each stands right after the one before it.

use super::grammar::closing;
use crate::base::limits::MAX_RESULT_DEPTH;
use crate::simd::vector::{Block, Follows, WIDTH, first, positions};
use fearless_simd::Simd;

/// Tokens wait until there are more than this, since reading them right after writing is slow.
const BATCH: usize = 4 * WIDTH;

pub(super) struct TokenOrder {
    /// Room for a batch, the block that overfills it, and the slack that packing needs.
    waiting: [u8; BATCH + 2 * WIDTH],
    count: usize,
    previous: PreviousTokens,
    brackets: Brackets,
}

impl TokenOrder {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            waiting: [0; _],
            count: 0,
            previous: PreviousTokens {
                // The text starts with a value, as if after a comma.
                separator: Follows::START,
                ..PreviousTokens::default()
            },
            brackets: Brackets {
                depth: 0,
                open: [0; _],
            },
        }
    }

    /// Takes the tokens that start in a block. `None` if the order has proved wrong.
    #[inline(always)]
    pub fn take<S: Simd>(&mut self, block: Block<S>, starts: u64) -> Option<()> {
        let room = &mut self.waiting[self.count..][..WIDTH];
        block.pack(starts, |at, bytes| {
            room[at..][..bytes.len()].copy_from_slice(bytes)
        });
        self.count += starts.count_ones() as usize;
        if self.count > BATCH {
            self.check(block.simd, BATCH)?;
            self.waiting.copy_within(BATCH..BATCH + WIDTH, 0);
            self.count -= BATCH;
        }
        Some(())
    }

    /// `None` unless the tokens were those of one object or array.
    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S) -> Option<()> {
        self.check(simd, self.count)?;
        (self.brackets.depth == 0).then_some(())
    }

    /// Checks this many of the waiting tokens.
    #[inline(always)]
    fn check<S: Simd>(&mut self, simd: S, count: usize) -> Option<()> {
        for at in (0..count).step_by(WIDTH) {
            let kinds = TokenKinds::of(Block::load(simd, &self.waiting, at, 0), first(count - at));
            let in_object = self.brackets.next(&kinds, &self.waiting[at..self.count])?;
            if self.previous.faults(&kinds, in_object) != 0 {
                return None;
            }
        }
        Some(())
    }
}

/// What each token of a block is. One that is none of these is a bare word.
struct TokenKinds {
    all: u64,
    strings: u64,
    opens: u64,
    closes: u64,
    commas: u64,
    colons: u64,
}

impl TokenKinds {
    #[inline(always)]
    fn of<S: Simd>(block: Block<S>, all: u64) -> Self {
        Self {
            all,
            strings: block.is(b'"') & all,
            opens: block.folded().is(b'{') & all,
            closes: block.folded().is(b'}') & all,
            commas: block.is(b',') & all,
            colons: block.is(b':') & all,
        }
    }
}

/// Tells, across blocks, what stands before each token.
#[derive(Default)]
struct PreviousTokens {
    open: Follows,
    separator: Follows,
    before_key: Follows,
    key: Follows,
}

impl PreviousTokens {
    /// The tokens at which the order is wrong.
    ///
    /// ```text
    /// tokens      {":",7}
    /// entries     11.1.1.   at the start, and after a bracket, a comma or a colon
    /// values      11.1.1.   must be the same
    /// keys        .1...1.   must be strings, which the second is not
    /// after_keys  ..1...1   must be the colons
    /// ```
    #[inline(always)]
    fn faults(&mut self, kinds: &TokenKinds, in_object: u64) -> u64 {
        let &TokenKinds {
            all,
            strings,
            opens,
            closes,
            commas,
            colons,
        } = kinds;
        let entries = self.separator.next(commas | colons) | (self.open.next(opens) & !closes);
        let values = !(closes | commas | colons);
        let keys = self.before_key.next((opens | commas) & in_object) & !closes;
        let after_keys = self.key.next(keys);
        ((values ^ entries) | (keys & !strings) | (colons ^ after_keys)) & all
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

    /// Pairs a block's brackets, and returns the tokens after which the innermost container is an
    /// object. `tokens` are the block's own and all that wait after it.
    #[inline(always)]
    fn next(&mut self, kinds: &TokenKinds, tokens: &[u8]) -> Option<u64> {
        let mut in_object = self.in_object()?;
        for bit in positions(kinds.opens | kinds.closes) {
            let bracket = *tokens.get(bit)?;
            // Nothing may follow the outermost bracket.
            let may_close = self.depth > 1 || bit + 1 == tokens.len();
            if kinds.opens & (1 << bit) != 0 {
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
