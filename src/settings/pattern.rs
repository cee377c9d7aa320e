/// Whether all of `text` matches `pattern`, in which `*` stands for any characters.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text
        .strip_prefix(head)
        .and_then(|text| text.strip_suffix(tail));
    between
        .and_then(|text| {
            middle
                .split('*')
                .try_fold(text, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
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
