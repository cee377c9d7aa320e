//! Descriptions: comparing them, and the rules that lay them out.

use super::docstring;
use crate::base::chars::{fold, identifier_words, is_separator};
use crate::base::limits::MAX_ROUNDS;
use crate::settings::rules::{Rule, Rules};

/// Longer texts are not compared word by word, which keeps the time linear.
const LONGEST_NAME: usize = 256;

/// The description in its final layout, or `None` if it has that already.
pub(super) fn tidy(text: &str, rules: Rules) -> Option<String> {
    if !rules.has(Rule::DocstringIndentation) {
        return None;
    }
    let mut tidy = docstring::dedent(text)?;
    for _ in 0..MAX_ROUNDS {
        match docstring::dedent(&tidy) {
            Some(next) => tidy = next,
            None => return Some(tidy),
        }
    }
    None
}

/// The text without case, spacing and punctuation.
pub(super) fn letters(text: &str) -> String {
    text.chars()
        .filter(|&c| !is_separator(c))
        .map(fold)
        .collect()
}

/// Whether `whole` contains `part`, ignoring case, spacing and punctuation. "valid" does not contain "id".
fn contains(whole: &str, part: &str) -> bool {
    let part = letters(part);
    let mut joined = String::new();
    let mut edges = Vec::new();
    let mut in_word = false;
    for character in whole.chars() {
        let continues = in_word && character.is_ascii_alphanumeric();
        in_word = character.is_ascii_alphanumeric();
        if !is_separator(character) {
            if !continues {
                edges.push(joined.len());
            }
            joined.push(fold(character));
        }
    }
    let is_edge = |at: usize| at == joined.len() || edges.binary_search(&at).is_ok();
    !part.is_empty()
        && joined
            .match_indices(&part)
            .any(|(at, _)| is_edge(at) && is_edge(at + part.len()))
}

/// Like [`contains`], but `whole` must also have each of `part`'s signs.
pub(super) fn says_the_same(whole: &str, part: &str) -> bool {
    contains(whole, part) && has_signs_of(whole, part)
}

/// Whether `whole` has each of `part`'s signs that can be a unit or a bound, such as `%` or `<`.
pub(super) fn has_signs_of(whole: &str, part: &str) -> bool {
    let mut checked = Vec::new();
    let mut characters = part.chars().zip(part.chars().skip(1).chain([' ']));
    characters.all(|(sign, next)| {
        let is_sign = match sign {
            // Before a letter it joins words, as an underscore does.
            '-' => !next.is_ascii_alphabetic(),
            '‰' | '′' | '″' => true,
            _ => "#$%&*+/<=>@[\\]^{|}~".contains(sign),
        };
        if !is_sign || checked.contains(&sign) {
            return true;
        }
        checked.push(sign);
        whole.contains(sign)
    })
}

/// Whether a description has only the words of a name, and words that fit any: "The ID of the user" for `user_id`.
pub(super) fn restates(description: &str, name: &str) -> bool {
    let description = description.trim_ascii().trim_end_matches('.');
    let is_plain = description
        .chars()
        .all(|c| !is_separator(c) || matches!(c, ' ' | '_' | '-'));
    if !is_plain || description.len().max(name.len()) > LONGEST_NAME {
        return false;
    }
    // A capital "A" that does not open the sentence is a name, as in "Plan A".
    let description = description.strip_prefix("A ").unwrap_or(description);
    let mut words = identifier_words(description)
        .filter(|word| {
            !matches!(
                *word,
                "The" | "the" | "An" | "an" | "a" | "of" | "parameter" | "argument"
            )
        })
        .peekable();
    words.peek().is_some()
        && words.all(|word| identifier_words(name).any(|own| letters(own) == letters(word)))
}

/// Whether a text has each word of a name, alone or with a plural's `s`.
pub(super) fn has_words_of(text: &str, name: &str) -> bool {
    let is_in_text = |word: String| {
        identifier_words(text).any(|own| matches!(letters(own).strip_prefix(&word), Some("" | "s")))
    };
    text.len().max(name.len()) <= LONGEST_NAME
        && identifier_words(name).map(letters).all(is_in_text)
}
