use promptpress::{Format, Profile, Reason, Rewriter, Rule, Server, Settings, ToolCall};

#[test]
fn json_and_the_builder_agree() {
    let json = r#"{
        "rules": {"examples": true, "json_in_text": false},
        "profile": "classic", "schema_profile": "safe", "result_profile": "safe",
        "limits": {"min_result_bytes": 1, "max_result_bytes": 2, "max_description_chars": 3, "max_body_bytes": 4},
        "leave_tools": ["a*"], "compact_tools": ["b"], "compact_unknown_calls": true, "refuse_oversize": true,
        "routes": {"/x": "gemini"}, "dry_run": true, "server": "ollama"
    }"#;
    let built = Settings::from(Profile::Classic)
        .schema_profile(Profile::Safe)
        .result_profile(Profile::Safe)
        .rule(Rule::Examples, true)
        .rule(Rule::JsonInText, false)
        .min_result_bytes(1)
        .max_result_bytes(2)
        .max_description_chars(3)
        .max_body_bytes(4)
        .leave_tool("a*")
        .compact_tool("b")
        .compact_unknown_calls(true)
        .refuse_oversize(true)
        .route("/x", Format::Gemini)
        .dry_run(true)
        .server(Server::Ollama);
    assert_eq!(Settings::from_json(json).unwrap(), built);
}

#[test]
fn an_error_names_what_is_wrong() {
    for (json, start) in [
        (
            r#"{"profil": "safe"}"#,
            "`profil`: unknown field `profil`, expected one of `profile`,",
        ),
        (r#"{"limits": {"max": 1}}"#, "`limits.max`: unknown field"),
        (
            r#"{"rules": {"shout": true}}"#,
            "`rules`: unknown rule `shout`",
        ),
        (
            r#"{"profile": "safer"}"#,
            "`profile`: unknown variant `safer`",
        ),
        (
            r#"{"rules": {"examples": "yes"}}"#,
            "`rules.examples`: invalid type: string \"yes\", expected a boolean",
        ),
        (
            r#"{"limits": {"max_body_bytes": -1}}"#,
            "`limits.max_body_bytes`: invalid value",
        ),
        (r#"{"leave_tools": "a"}"#, "`leave_tools`: invalid type"),
        (
            r#"{"dry_run": true,}"#,
            "not JSON at line 1, column 18: a trailing comma",
        ),
        ("[]", "the settings must be an object"),
    ] {
        let message = Settings::from_json(json).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn each_profile_has_its_own_size_limits() {
    let passed_over = |profile: Profile, bytes: usize| {
        Rewriter::new(Settings::new().result_profile(profile))
            .compact(&"a".repeat(bytes), ToolCall::new())
            .passed_over
    };
    assert_eq!(
        [255, 256].map(|bytes| passed_over(Profile::Classic, bytes)),
        [Some(Reason::TooSmall), None]
    );
    for (profile, most) in [(Profile::Classic, 512 << 10), (Profile::Safe, 16 << 20)] {
        assert_eq!(
            [most, most + 1].map(|bytes| passed_over(profile, bytes)),
            [None, Some(Reason::TooLarge)]
        );
    }
}

#[test]
fn rules_switch_one_by_one() {
    let without = |rule, text| {
        Rewriter::new(Settings::new().rule(rule, false))
            .compact(text, ToolCall::new())
            .text
    };
    assert_eq!(
        without(Rule::JsonWhitespace, r#"[ "\u00e9" ]"#),
        r#"[ "é" ]"#
    );
    assert_eq!(
        without(Rule::UnicodeEscapes, r#"[ "\u00e9" ]"#),
        r#"["\u00e9"]"#
    );
    assert_eq!(without(Rule::JsonInText, "a        \n[ 1 ]"), "a\n[ 1 ]");
    assert_eq!(
        without(Rule::TrailingBlanks, "a        \n[ 1 ]"),
        "a        \n[1]"
    );
    assert_eq!(
        without(Rule::FileGuard, "@@ -1 +1 @@\n a        \n"),
        "@@ -1 +1 @@\n a\n"
    );
}

#[test]
fn a_key_that_stands_twice_loses_nothing() {
    let twice = r#"{"leave_tools": ["a"], "rules": {"comments": false}, "profile": "classic",
        "leave_tools": ["b"], "rules": {"tables": true}, "profile": "lean"}"#;
    let once = r#"{"leave_tools": ["a", "b"], "rules": {"comments": false, "tables": true}, "profile": "lean"}"#;
    assert_eq!(
        Settings::from_json(twice).unwrap(),
        Settings::from_json(once).unwrap()
    );
}
