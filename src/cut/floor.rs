//! A lower bound of a text's tokens, under any chat model's tokenizer.
//!
//! It counts the pieces that tokenizers split text into before they merge anything: words and runs of digits,
//! each with one leading mark, and runs of punctuation. Whitespace counts nothing, since some tokenizers drop
//! it. Chinese and Japanese have no such pieces, and count a twelfth of their characters, since a set phrase can
//! be one token. Some vocabularies do
//! merge across these edges now and then, so a margin comes off.

use crate::json::Literal;
use crate::simd::vector::{Block, Escapes, Follows, WIDTH};
use fearless_simd::{Level, Simd, dispatch};

const IDEOGRAPHS_PER_TOKEN: u64 = 12;
/// Some tokenizers merge pieces, so we claim fewer than we count.
const CLAIMED_PERCENT: u64 = 90;
const WIDE_BYTES_PER_WEIGHT: u64 = 2;

/// A lower bound of a text's tokens. If it is ever too high, a `cut` verdict is no longer proof.
pub trait Floor: Send + Sync {
    /// At most as many tokens as the model's tokenizer makes of `text`.
    fn floor(&self, text: &str) -> u64;
}

impl<F: Fn(&str) -> u64 + Send + Sync> Floor for F {
    fn floor(&self, text: &str) -> u64 {
        self(text)
    }
}

/// The built-in floor: at most as many tokens as a chat model's tokenizer makes of `text`.
///
/// ```
/// assert_eq!(promptpress::cut::floor("The quick brown fox jumps over the lazy dog."), 9);
/// ```
pub fn floor(text: &str) -> u64 {
    measure(text).floor()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Measure {
    pieces: u64,
    ideographs: u64,
    pub bytes: u64,
    /// Bytes outside ASCII.
    pub wide: u64,
    digits: u64,
    words: u64,
}

impl Measure {
    pub fn floor(self) -> u64 {
        let counted = self.pieces + self.ideographs / IDEOGRAPHS_PER_TOKEN;
        counted * CLAIMED_PERCENT / 100
    }

    /// The floor of data whose punctuation the server writes anew.
    pub fn floor_of_words(self) -> u64 {
        Self {
            pieces: self.words,
            ..self
        }
        .floor()
    }

    /// No bound, but under one tokenizer roughly proportional to the tokens, in prose and data alike.
    pub fn weight(self) -> u64 {
        self.pieces + self.digits + self.wide / WIDE_BYTES_PER_WEIGHT
    }
}

pub(super) fn measure(text: &str) -> Measure {
    measure_with::<false>(Level::new(), text.as_bytes()).unwrap_or_default()
}

/// Measures a string's text without unescaping it. `None` if it has escapes that this can't see through.
pub(super) fn measure_literal(literal: Literal) -> Option<Measure> {
    measure_with::<true>(Level::new(), literal.0.as_bytes())
}

fn measure_with<const ESCAPED: bool>(level: Level, text: &[u8]) -> Option<Measure> {
    dispatch!(level, simd => count::<_, ESCAPED>(simd, text))
}

#[inline(always)]
fn count<S: Simd, const ESCAPED: bool>(simd: S, text: &[u8]) -> Option<Measure> {
    let mut total = Measure {
        bytes: text.len() as u64,
        ..Measure::default()
    };
    let mut escapes = Escapes::default();
    let mut after = Neighbours {
        space: Follows::START,
        ..Neighbours::default()
    };
    // One byte past the end, since a run of marks is counted at its second byte.
    for at in (0..text.len() + 1).step_by(WIDTH) {
        let block = Block::load(simd, text, at, b' ');
        let mut bytes = TextBytes::of(block);
        if ESCAPED {
            bytes.see_through_escapes(block, &mut escapes)?;
            total.bytes -= u64::from(bytes.gaps.count_ones());
        } else {
            bytes.breaks = block.any_of([b'\n', b'\r']);
        }
        let Pieces {
            mut words,
            marks,
            after_space,
        } = after.pieces(&bytes);
        if bytes.wide != 0 {
            let (ideographs, wordless) = ideographs_and_wordless(simd, block, text, at);
            total.wide += u64::from(bytes.wide.count_ones());
            total.ideographs += u64::from(ideographs.count_ones());
            words |= bytes.wide & after_space & !wordless;
        }
        total.words += u64::from(words.count_ones());
        total.pieces += u64::from(marks.count_ones());
        total.digits += u64::from(bytes.digits.count_ones());
    }
    total.pieces += total.words;
    Some(total)
}

/// What each byte of a block is. One that is none of these is a mark.
struct TextBytes {
    letters: u64,
    digits: u64,
    spaces: u64,
    wide: u64,
    /// The backslashes of escapes, which are not part of the text.
    gaps: u64,
    /// Among the spaces.
    breaks: u64,
    /// Among the marks.
    apostrophes: u64,
}

impl TextBytes {
    #[inline(always)]
    fn of<S: Simd>(block: Block<S>) -> Self {
        Self {
            letters: block.folded().within(b'a', b'z'),
            digits: block.within(b'0', b'9'),
            spaces: block.within(0, b' '),
            wide: block.non_ascii(),
            gaps: 0,
            breaks: 0,
            apostrophes: block.is(b'\''),
        }
    }

    /// Fails at an escaped letter that does not stand for whitespace.
    #[inline(always)]
    fn see_through_escapes<S: Simd>(
        &mut self,
        block: Block<S>,
        escapes: &mut Escapes,
    ) -> Option<()> {
        let backslashes = block.is(b'\\');
        let escaped = escapes.next(backslashes);
        let escaped_letters = escaped & self.letters;
        self.breaks = escaped & block.any_of([b'n', b'r']);
        self.spaces |= escaped_letters;
        self.letters &= !escaped;
        self.gaps = backslashes & !escaped;
        let are_whitespace = escaped_letters & !self.breaks == escaped & block.is(b't');
        are_whitespace.then_some(())
    }
}

/// Tells, across blocks, what stands before each byte.
#[derive(Default)]
struct Neighbours {
    letter: Follows,
    digit: Follows,
    space: Follows,
    wide: Follows,
    line_break: Follows,
    mark: Follows,
    first_mark: Follows,
    apostrophe: Follows,
}

/// One bit for each piece of ASCII.
struct Pieces {
    words: u64,
    marks: u64,
    after_space: u64,
}

impl Neighbours {
    /// ```text
    /// text        it's 42 (ok), so
    /// words       1....1...1....1.   the `s` of a contraction starts none
    /// mark_runs   ..1.....1..1....
    /// unattached  ............1...   the apostrophe has joined its `s`
    /// marks       ........1...1...   the bracket has joined the space before it
    /// ```
    #[inline(always)]
    fn pieces(&mut self, bytes: &TextBytes) -> Pieces {
        let &TextBytes {
            letters,
            digits,
            spaces,
            wide,
            gaps,
            breaks,
            apostrophes,
        } = bytes;
        let marks = !(letters | digits | spaces | wide | gaps);
        let after_letter = self.letter.next(letters);
        let after_space = self.space.across(spaces, gaps);
        let after_wide = self.wide.across(wide, gaps);

        let contractions = self.apostrophe.next(apostrophes & after_letter);
        let word_starts = letters & !(after_letter | contractions);
        let number_starts = digits & !self.digit.next(digits);
        // After a line break or another script's punctuation, a mark can belong to the token before.
        let may_join = after_wide | self.line_break.across(breaks, gaps);
        let mark_runs = marks & !(self.mark.across(marks, gaps) | may_join);
        // A mark joins the word after it, unless it has joined the space before it.
        let unattached = self.first_mark.next(mark_runs & !after_space) & (marks | spaces | gaps);
        Pieces {
            words: (word_starts | number_starts) & !after_wide,
            marks: unattached | (mark_runs & after_space),
            after_space,
        }
    }
}

/// By their first bytes in UTF-8: the Chinese and Japanese characters that count, and all that start
/// no word. Those are the same, and the blocks that hold spaces and invisible characters.
#[inline(always)]
fn ideographs_and_wordless<S: Simd>(
    simd: S,
    block: Block<S>,
    text: &[u8],
    at: usize,
) -> (u64, u64) {
    const CHARACTER_BYTES: usize = 3;
    let second = Block::load(simd, text, at + 1, b' ');
    let last = Block::load(simd, text, at + CHARACTER_BYTES - 1, b' ');
    let next_last = Block::load(simd, text, at + 2 * CHARACTER_BYTES - 1, b' ');
    // U+3040 to U+30FF, and U+4000 to U+9FFF.
    let kana = block.is(0xe3) & second.within(0x81, 0x83);
    let han = block.within(0xe4, 0xe9);
    // A run of one character can be one token. Equal last bytes are sign enough of that.
    let repeats = last.equals(next_last);
    // U+0080 to U+00BF, U+F000 to U+FFFF, U+2000 to U+207F and U+3000 to U+303F.
    let blanks =
        block.any_of([0xc2, 0xef]) | (block.any_of([0xe2, 0xe3]) & second.within(0x80, 0x81));
    ((han | kana) & !repeats, blanks | han | kana)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vector::{back_ends, samples};

    fn scalar(text: &[u8]) -> Measure {
        let byte = |at: usize, ahead: isize| {
            *at.checked_add_signed(ahead)
                .and_then(|at| text.get(at))
                .unwrap_or(&b' ')
        };
        let mut total = Measure {
            bytes: text.len() as u64,
            ..Measure::default()
        };
        for (at, &now) in text.iter().enumerate() {
            let before = byte(at, -1);
            let next = byte(at, 1);
            let is_mark =
                |byte: u8| byte > b' ' && byte.is_ascii() && !byte.is_ascii_alphanumeric();
            let in_word = |byte: u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
            let starts_word = match now {
                0x80.. => {
                    before <= b' '
                        && !matches!(
                            (now, next),
                            (0xc2 | 0xef | 0xe4..=0xe9, _)
                                | (0xe2, 0x80 | 0x81)
                                | (0xe3, 0x80..=0x83)
                        )
                }
                b'0'..=b'9' => !before.is_ascii_digit() && before.is_ascii(),
                _ => {
                    in_word(now)
                        && !in_word(before)
                        && !(before == b'\'' && byte(at, -2).is_ascii_alphabetic())
                }
            };
            let starts_marks =
                is_mark(now) && !is_mark(before) && before.is_ascii() && !b"\r\n".contains(&before);
            let stands_alone = starts_marks && (before <= b' ' || next <= b' ' || is_mark(next));
            total.words += u64::from(starts_word);
            total.pieces += u64::from(starts_word || stands_alone);
            total.digits += u64::from(now.is_ascii_digit());
            let is_ideograph = matches!((now, next), (0xe4..=0xe9, _) | (0xe3, 0x81..=0x83));
            total.ideographs += u64::from(is_ideograph && byte(at, 2) != byte(at, 5));
            total.wide += u64::from(!now.is_ascii());
        }
        total
    }

    #[test]
    fn every_back_end_matches_the_scalar_version() {
        const PIECES: &[&str] = &[
            "a", "Z", "word", "n", "\t", "\\", " ", "\n", "\r", "'", ".", "\"{", "7", "é",
            "\u{a0}", "\u{3000}", "—", "北", "京", "の", "\u{7f}", "`@",
        ];
        for text in samples(PIECES) {
            let expected = Some(scalar(text.as_bytes()));
            let mut raw = String::new();
            crate::json::Spelling::default().escape(&text, &mut raw);
            for level in back_ends() {
                assert_eq!(
                    measure_with::<false>(level, text.as_bytes()),
                    expected,
                    "{level:?} {text:?}"
                );
                assert_eq!(
                    measure_with::<true>(level, raw.as_bytes()),
                    expected,
                    "{level:?} {text:?}"
                );
                assert_eq!(
                    measure_with::<true>(level, format!("{raw}\\u0041").as_bytes()),
                    None
                );
            }
        }
    }
}
