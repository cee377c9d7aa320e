//! Patterns for names and paths, in which `*` stands for any characters.

use std::collections::BTreeMap;

/// Whether all of `text` matches `pattern`.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut between) = text
        .strip_prefix(head)
        .and_then(|text| text.strip_suffix(tail))
    else {
        return false;
    };
    for piece in middle.split('*') {
        match between.split_once(piece) {
            Some((_, after)) => between = after,
            None => return false,
        }
    }
    true
}

/// The value of the longest pattern that matches. The order of the entries does not matter.
pub(super) fn longest_match<'e, T>(entries: &'e BTreeMap<String, T>, text: &str) -> Option<&'e T> {
    let matching = entries.iter().filter(|(pattern, _)| matches(pattern, text));
    let (_, value) = matching.max_by_key(|(pattern, _)| (pattern.len(), *pattern))?;
    Some(value)
}

#[test]
fn stars_stand_for_any_characters() {
    for (pattern, text, expected) in [
        ("read", "read", true),
        ("read", "read_file", false),
        ("*", "", true),
        ("mcp__*__get_*", "mcp__git__get_é", true),
        ("a*a", "a", false),
        ("*b*a*", "ab", false),
    ] {
        assert_eq!(matches(pattern, text), expected, "{pattern} {text}");
    }
}
