use crate::support::*;
use promptpress::cut::Detector;
use promptpress::{Format, Profile, Route, Settings};
use serde_json::{Value, from_value, json, to_value};

#[test]
fn every_setting_comes_back_as_it_was_read() {
    let all = json!({
        "profile": "lean", "schema_profile": "safe", "result_profile": "classic", "model_profiles": {"a*": "dense-2"},
        "keep_shape": true, "rules": {"comments": false, "tables": true}, "leave_tools": ["a"], "compact_tools": ["b"],
        "compact_unknown_calls": true, "refuse_oversize": true, "routes": {"/ask": "cohere"}, "dry_run": true,
        "server": "ollama", "window": 1, "ask_for_usage": true, "prevent_cut": true, "watch_cache": false, "grow_window": 2, "mark_cache": true, "fail_on_cut": true,
        "fold_messages": "always",
        "limits": {"min_result_bytes": 0, "max_result_bytes": 3, "max_description_chars": 4, "max_body_bytes": 5, "max_anchor_bytes": 6},
    });
    assert_eq!(
        to_value(from_value::<Settings>(all.clone()).unwrap()).unwrap(),
        all
    );
    assert_eq!(
        to_value(Settings::new()).unwrap(),
        json!({"profile": "safe"})
    );

    // The error lists the keys, so one that is added later fails this test until it is written too.
    for (wrong, known) in [
        (json!({"x": 1}), &all),
        (json!({"limits": {"x": 1}}), &all["limits"]),
    ] {
        let message = from_value::<Settings>(wrong).unwrap_err().to_string();
        for key in message
            .split_once("expected one of ")
            .unwrap()
            .1
            .split(", ")
        {
            assert_ne!(known[key.trim_matches('`')], Value::Null, "{key}");
        }
    }
}

#[test]
fn names_reports_and_verdicts_are_those_of_the_json() {
    assert_eq!(
        from_value::<Profile>(json!("dense-2")).unwrap(),
        Profile::Dense2
    );
    assert!(
        from_value::<Profile>(json!("Lean"))
            .unwrap_err()
            .to_string()
            .contains("`lean`")
    );

    let report = rewrite(Profile::Safe, &noisy()).1;
    assert_eq!(to_value(&report).unwrap(), parse(&report.to_json()));
    assert_eq!(to_value(report.results).unwrap()["changed"], 1);

    let detector = Detector::new(Settings::new().watch_cache(true));
    let mut watch = detector.begin(&Route::new(Format::OpenAiChat), noisy().as_bytes());
    let verdict = watch.finish();
    assert_eq!(to_value(verdict).unwrap(), parse(&verdict.to_json()));
    assert_eq!(to_value(&verdict.cache).unwrap()["prefix"], "new");
}
