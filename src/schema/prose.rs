//! Descriptions: comparing them, and the rules that lay them out.

use super::docstring;
use crate::chars::{fold, is_separator};
use crate::rules::{Rule, Rules};

/// The description in its final layout, or `None` if it has that already.
pub(super) fn tidy(text: &str, rules: Rules) -> Option<String> {
    rules.has(Rule::DocstringIndentation).then(|| docstring::dedent(text))?
}

/// The text without case, spacing and punctuation.
pub(super) fn letters(text: &str) -> String {
    text.chars().filter(|&c| !is_separator(c)).map(fold).collect()
}

/// Whether `whole` contains `part`, ignoring case, spacing and punctuation. "valid" does not contain "id".
pub(super) fn contains(whole: &str, part: &str) -> bool {
    let part = letters(part);
    let (mut joined, mut edges, mut in_word) = (String::new(), Vec::new(), false);
    for character in whole.chars() {
        let continues = std::mem::replace(&mut in_word, character.is_ascii_alphanumeric()) && in_word;
        if !is_separator(character) {
            if !continues {
                edges.push(joined.len());
            }
            joined.push(fold(character));
        }
    }
    let is_edge = |at: usize| at == joined.len() || edges.binary_search(&at).is_ok();
    !part.is_empty() && joined.match_indices(&part).any(|(at, _)| is_edge(at) && is_edge(at + part.len()))
}
