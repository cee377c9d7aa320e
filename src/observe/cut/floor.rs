//! A lower bound of a text's tokens, under any chat model's tokenizer.
//!
//! It counts the pieces that tokenizers split text into before they merge anything: words and runs of digits,
//! each with one leading mark, and runs of punctuation. Whitespace counts nothing, since some tokenizers drop
//! it. Chinese and Japanese have no such pieces, and count a sixth of their characters. Some vocabularies do
//! merge across these edges now and then, so a margin comes off.

use crate::json::Literal;
use crate::json::vector::{Block, Escapes, Follows, WIDTH};
use fearless_simd::{Level, Simd, dispatch};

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
        (self.pieces + self.ideographs / 6) * 9 / 10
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
        self.pieces + self.digits + self.wide / 2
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
    let (mut escapes, mut after_space) = (Escapes::default(), Follows::START);
    let [
        mut after_letter,
        mut after_digit,
        mut after_mark,
        mut after_wide,
        mut after_break,
    ] = [Follows::default(); 5];
    let [mut after_first_mark, mut after_apostrophe] = [Follows::default(); 2];
    // One byte past the end, since a run of marks is counted at its second byte.
    for at in (0..=text.len()).step_by(WIDTH) {
        let block = Block::load(simd, text, at, b' ');
        let (mut letters, digits) = (block.folded().within(b'a', b'z'), block.within(b'0', b'9'));
        let (mut spaces, wide) = (block.within(0, b' '), block.within(0x80, 0xff));
        let (mut breaks, mut gaps) = (
            if ESCAPED {
                0
            } else {
                block.any_of([b'\n', b'\r'])
            },
            0,
        );
        if ESCAPED {
            let backslashes = block.is(b'\\');
            let escaped = escapes.next(backslashes);
            breaks = escaped & block.any_of([b'n', b'r']);
            if escaped & letters & !(breaks | block.is(b't')) != 0 {
                return None;
            }
            (spaces, letters, gaps) = (
                spaces | (escaped & letters),
                letters & !escaped,
                backslashes & !escaped,
            );
            total.bytes -= u64::from(gaps.count_ones());
        }
        let marks = !(letters | digits | spaces | wide | gaps);
        let (space, mark) = (
            after_space.across(spaces, gaps),
            after_mark.across(marks, gaps),
        );
        let (letter, digit, follows_wide) = (
            after_letter.next(letters),
            after_digit.next(digits),
            after_wide.across(wide, gaps),
        );

        let contraction = after_apostrophe.next(block.is(b'\'') & letter);
        let mut words =
            (letters & !(letter | follows_wide | contraction)) | (digits & !(digit | follows_wide));
        // After a line break or another script's punctuation, a mark can belong to the token before it.
        let mark_runs = marks & !(mark | follows_wide | after_break.across(breaks, gaps));
        // A mark joins the word after it, unless it has joined the space before it.
        let unattached = after_first_mark.next(mark_runs & !space) & (marks | spaces | gaps);

        if wide != 0 {
            total.wide += u64::from(wide.count_ones());
            let second = Block::load(simd, text, at + 1, b' ');
            let kana = block.is(0xe3) & second.within(0x81, 0x83);
            // A run of one character can be one token. Equal last bytes are sign enough of that.
            let repeats =
                Block::load(simd, text, at + 2, b' ').equals(Block::load(simd, text, at + 5, b' '));
            total.ideographs +=
                u64::from(((block.within(0xe4, 0xe9) | kana) & !repeats).count_ones());
            // The blocks that hold spaces and invisible characters start no word.
            let blanks = block.any_of([0xc2, 0xef])
                | (block.any_of([0xe2, 0xe3]) & second.within(0x80, 0x81) & !kana);
            words |= wide & space & !blanks;
        }
        total.words += u64::from(words.count_ones());
        total.pieces += u64::from(unattached.count_ones() + (mark_runs & space).count_ones());
        total.digits += u64::from(digits.count_ones());
    }
    Some(Measure {
        pieces: total.pieces + total.words,
        ..total
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::vector::{back_ends, samples};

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
            let (before, next) = (byte(at, -1), byte(at, 1));
            let is_mark =
                |byte: u8| byte > b' ' && byte.is_ascii() && !byte.is_ascii_alphanumeric();
            let in_word = |byte: u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
            let starts_word = match now {
                0x80.. => {
                    before <= b' '
                        && !matches!(
                            (now, next),
                            (0xc2 | 0xef, _) | (0xe2, 0x80 | 0x81) | (0xe3, 0x80)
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
            let (expected, raw) = (
                Some(scalar(text.as_bytes())),
                crate::json::Spelling::default().escape(&text),
            );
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
