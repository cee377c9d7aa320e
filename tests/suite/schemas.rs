use crate::support::*;
use promptpress::{Profile, Rewriter, Settings};

pub fn minify(settings: impl Into<Settings>, schema: &str) -> String {
    Rewriter::new(settings)
        .minify_schema(schema)
        .unwrap()
        .schema
        .into_owned()
}

pub fn describe(settings: impl Into<Settings>, description: &str) -> String {
    Rewriter::new(settings)
        .minify_tool("t", description, "{}")
        .unwrap()
        .description
        .into_owned()
}

#[test]
fn definitions_stay_when_a_reference_may_reach_them() {
    for rest in [
        r##""$ref":"other.json#/x""##,
        r##""$ref":"#/$defs/missing""##,
        r##""$dynamicRef":"#a""##,
        r##""x-mapping":{"k":"#/$defs/a%20b"}"##,
        r##""$ref":"#/$defs/a b/items""##,
        r##""x":"#/$defs""##,
    ] {
        let schema = format!(r#"{{{rest},"$defs":{{"a b":{{"items":{{}}}}}}}}"#);
        assert_eq!(minify(Profile::Safe, &schema), schema);
    }
    assert_eq!(
        minify(
            Profile::Safe,
            r##"{"$comment":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}"##
        ),
        "{}"
    );
}

#[test]
fn the_dialect_stays_when_it_changes_the_meaning() {
    let with = |draft: &str, rest: &str| {
        format!(r#"{{"$schema":"http://json-schema.org/{draft}/schema#",{rest}}}"#)
    };
    for schema in [
        with("draft-07", r#""dependencies":{"a":["b"]}"#),
        with("draft-07", r##""items":{"$ref":"#","minItems":1}"##),
        with("draft-07", r##""items":{"$id":"#inner"}"##),
        with("draft-07", r#""prefixItems":[false]"#),
        with("draft-04", r#""type":"integer""#),
    ] {
        assert_eq!(minify(Profile::Safe, &schema), schema);
    }
    let harmless = r##""items":{"$ref":"#","description":"Again"}"##;
    assert_eq!(
        minify(Profile::Safe, &with("draft-07", harmless)),
        format!("{{{harmless}}}")
    );
}

#[test]
fn docstrings_keep_their_relative_indentation() {
    for (before, after) in [
        (
            "Sum.\n\n\n    Args:\n        a: x  \n    ",
            "Sum.\n\nArgs:\n    a: x",
        ),
        ("\n    Args:\n        a: x\n    ", "Args:\n    a: x"),
        ("\n    Sum\n        code()\n", "\nSum\n    code()"),
        ("Modes\n  - a\n  - b", "Modes\n  - a\n  - b"),
        (
            "\n\tUse:\n\t```\n\ta\n\n\n\tb \n\t```",
            "Use:\n```\na\n\n\nb \n```",
        ),
    ] {
        assert_eq!(describe(Profile::Safe, before), after);
        assert_eq!(describe(Profile::Safe, after), after);
    }
}

#[test]
fn a_root_description_goes_only_if_its_words_are_in_the_tools() {
    let schema = |description| {
        Rewriter::default()
            .minify_tool("t", description, r#"{"description":"An ID"}"#)
            .unwrap()
            .schema
    };
    assert_eq!(schema("Takes an id."), "{}");
    assert_eq!(schema("Has an idea."), r#"{"description":"An ID"}"#);
}

#[test]
fn the_cap_cuts_at_a_word_boundary() {
    let capped = |text| {
        describe(
            Settings::from(Profile::Classic).max_description_chars(7),
            text,
        )
    };
    assert_eq!(
        ["one two", "one two three", "one three", "onetwothree"].map(capped),
        ["one two", "one two…", "one…", "onetwot…"]
    );
}

#[test]
fn whitespace_around_an_edit_stays() {
    let body = |schema| {
        format!(r#"{{"tools": [{{"function": {{"name": "t", "parameters": {schema}}}}}]}}"#)
    };
    let before =
        body("{\n  \"$comment\": \"c\",\n  \"type\": [ \"object\" ],\n  \"title\": \"T\"\n}");
    assert_eq!(
        rewrite(Profile::Safe, &before).0,
        body("{\n  \"type\": \"object\"\n}")
    );
}
