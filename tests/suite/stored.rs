//! What users stored with earlier releases still opens.

use promptpress::{Format, Profile, Rule, Server, Settings};

const SETTINGS: &str = include_str!("../stored/settings-1.json");

#[test]
fn settings_of_version_1_keep_every_value() {
    let stored = Settings::from_json(SETTINGS).unwrap();
    let off = [
        Rule::NeedlessDialect,
        Rule::AllDialects,
        Rule::AllTitles,
        Rule::SiblingDescriptions,
        Rule::TrailingBlanks,
        Rule::LiftedOutput,
        Rule::ChangesOnly,
    ];
    let unnamed = [
        Rule::GutterPadding,
        Rule::LinePrefixes,
        Rule::GroupedLines,
        Rule::DerivedColumns,
        Rule::Indentation,
    ];
    let named = Rule::ALL.iter().filter(|rule| !unnamed.contains(rule));
    let built = named
        .fold(Settings::from(Profile::Dense2), |settings, rule| {
            settings.rule(*rule, !off.contains(rule))
        })
        .schema_profile(Profile::Classic)
        .result_profile(Profile::Safe)
        .min_result_bytes(4)
        .max_result_bytes(100_000)
        .max_description_chars(20)
        .max_body_bytes(1_000_000)
        .max_anchor_bytes(2_000_000)
        .leave_tool("sql_*")
        .compact_tool("read_log")
        .compact_unknown_calls(true)
        .refuse_oversize(true)
        .route("*/llm/ask", Format::OpenAiChat)
        .server(Server::Ollama)
        .window(4096)
        .ask_for_usage(true)
        .prevent_cut(true);
    assert_eq!(stored, built);
}

#[test]
fn the_keys_and_names_that_came_later_open_too() {
    let json = r#"{"model_profiles": {"a*": "dense", "b": "lean"}, "schema_profile": "dense", "keep_shape": true,
        "watch_cache": false, "grow_window": 8192, "server": "generic"}"#;
    let built = Settings::new()
        .model_profile("a*", Profile::Dense2)
        .model_profile("b", Profile::Lean)
        .schema_profile(Profile::Dense2)
        .keep_shape(true)
        .watch_cache(false)
        .grow_window(8192)
        .server(Server::Generic);
    let stored = Settings::from_json(json).unwrap();
    assert_eq!((&stored, stored.warning()), (&built, None));
}

#[test]
fn a_removed_rule_opens_with_a_warning() {
    for name in
        "ascii_escapes column_padding description_spacing json_in_strings labelled_json long_rules \
        nested_json open_objects path_prefixes python_values repeated_lines"
            .split(' ')
    {
        let stored = Settings::from_json(&format!(r#"{{"rules": {{"{name}": true}}}}"#)).unwrap();
        assert!(
            stored
                .warning()
                .unwrap()
                .ends_with(&format!("`{name}` does nothing"))
        );
        assert_eq!(stored, Settings::new());
    }
}

#[test]
fn a_successor_takes_a_former_rules_switch_unless_it_is_named_too() {
    let has_rule = |rules: &str| {
        let stored = Settings::from_json(&format!(r#"{{"rules": {{{rules}}}}}"#)).unwrap();
        stored.has_rule(Rule::TextWrappers)
    };
    assert!(has_rule(r#""envelopes": true"#));
    assert!(!has_rule(r#""envelopes": true, "text_wrappers": false"#));
    assert!(!has_rule(r#""text_wrappers": false, "envelopes": true"#));
}

#[cfg(feature = "cli")]
#[test]
fn the_program_reads_stored_exchanges_and_recordings_whole() {
    use crate::support::parse;

    let path = |name: &str| format!("{}/tests/stored/{name}", env!("CARGO_MANIFEST_DIR"));
    let verdicts = |name: &str| {
        let arguments = ["replay", &path(name), "--config", &path("settings-1.json")];
        let (status, out, messages) = crate::cli::run(&arguments, "");
        assert_eq!(
            (status, messages.matches("rules that are gone").count()),
            (0, 1),
            "{messages}"
        );
        let summary = |line| {
            let verdict = parse(line);
            format!(
                "{} {}",
                verdict["verdict"].as_str().unwrap(),
                verdict["processed"]
            )
        };
        str::from_utf8(&out)
            .unwrap()
            .lines()
            .map(summary)
            .collect::<Vec<_>>()
    };
    // These settings name Ollama and a window of 4,096, in which no cut leaves 100 of 900.
    assert_eq!(
        verdicts("exchanges.jsonl"),
        ["clear 900", "clear 100", "overflow null", "clear 900"]
    );
    assert_eq!(
        verdicts("recording-1.jsonl"),
        [
            "clear 9005",
            "clear 9105",
            "clear 9205",
            "cut 32",
            "clear 40",
            "unknown null"
        ]
    );
}

#[test]
fn settings_that_name_a_removed_rule_open_with_a_warning() {
    let settings =
        Settings::from_json(r#"{"profile":"dense-2","rules":{"inner_repeats":true}}"#).unwrap();
    assert_eq!(settings, Profile::Dense2.into());
    assert!(
        settings
            .warning()
            .unwrap()
            .contains("`inner_repeats` does nothing")
    );
}
