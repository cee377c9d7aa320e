//! Descriptions: comparing them, and the rules that lay them out.

use super::{docstring, spacing};
use crate::chars::{fold, identifier_words, is_separator};
use crate::limits::MAX_ROUNDS;
use crate::rules::{Rule, Rules};

/// The description in its final layout, or `None` if it has that already.
pub(super) fn tidy(text: &str, rules: Rules) -> Option<String> {
    let step = |text: &str| {
        if rules.has(Rule::DocstringIndentation)
            && let Some(dedented) = docstring::dedent(text)
        {
            Some(dedented)
        } else if rules.has(Rule::DescriptionSpacing) {
            spacing::collapse(text)
        } else {
            None
        }
    };
    let mut tidy = step(text)?;
    for _ in 0..MAX_ROUNDS {
        match step(&tidy) {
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
pub(super) fn contains(whole: &str, part: &str) -> bool {
    let part = letters(part);
    let (mut joined, mut edges, mut in_word) = (String::new(), Vec::new(), false);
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

/// Like [`contains`], but `whole` must also have each of `part`'s signs, such as `%` or `<`.
pub(super) fn says_the_same(whole: &str, part: &str) -> bool {
    "#$%&*+-/<=>@[\\]^{|}~"
        .chars()
        .all(|sign| !part.contains(sign) || whole.contains(sign))
        && contains(whole, part)
}

/// Whether a description has only the words of a name, and words that fit any: "The ID of the user" for `user_id`.
pub(super) fn restates(description: &str, name: &str) -> bool {
    const LONGEST: usize = 256;
    let description = description.trim_ascii().trim_end_matches('.');
    let is_plain = description
        .chars()
        .all(|c| !is_separator(c) || matches!(c, ' ' | '_' | '-'));
    if !is_plain || description.len().max(name.len()) > LONGEST {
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
