//! With `keep_shape`, JSON stays JSON for the host that parses it.

use crate::dense::sent_results;
use crate::generate;
use crate::lean::compact;
use crate::properties::seeds;
use crate::support::*;
use promptpress::{Profile, Settings};
use serde_json::{Value, json};

#[test]
fn the_text_in_a_hosts_wrapper_is_compacted_like_a_result_of_its_call() {
    let view = "     1|import os\n     2|\n     3|print(os.name)  \n";
    let calls = [
        ("get_order", json!({}), PRETTY, true),
        ("file_read", json!({"path": "a.py"}), view, true),
        ("file_read", json!({"path": "a.json"}), PRETTY, false),
        (
            "shell_run",
            json!({"command": "make"}),
            "\x1b[1mbuilt\x1b[0m\n",
            true,
        ),
        (
            "shell_run",
            json!({"command": "python export.py"}),
            PRETTY,
            false,
        ),
    ];
    for (tool, arguments, text, changes) in calls {
        let wrapped =
            |text: &str| json!({"ok": true, "result": {"text": text}, "tool": tool}).to_string();
        let sent = |profile: Profile| {
            let settings = Settings::from(profile).keep_shape(true);
            compact(settings, tool, arguments.clone(), &wrapped(text))
        };
        for profile in [Profile::Lean, Profile::Dense2] {
            let alone = compact(profile, tool, arguments.clone(), text);
            assert_eq!(
                (sent(profile), alone != text),
                (wrapped(&alone), changes),
                "{tool}"
            );
        }
        assert_eq!(sent(Profile::Safe), wrapped(text));
    }
}

#[test]
fn the_values_of_a_record_stay() {
    let record = json!({"id": 7, "text": PRETTY}).to_string();
    let settings = Settings::from(Profile::Dense2).keep_shape(true);
    assert_eq!(compact(settings, "get_post", json!({}), &record), record);
}

#[test]
fn keep_shape_keeps_keys_and_types_under_every_profile() {
    fn shape(value: &Value) -> Value {
        match value {
            Value::String(_) => json!(""),
            Value::Array(items) => items.iter().map(shape).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, value)| (key.clone(), shape(value)))
                .collect(),
            other => other.clone(),
        }
    }
    let mut changed = 0;
    for mut rng in seeds(1500) {
        let settings = Settings::from(generate::pick(&mut rng, Profile::ALL)).keep_shape(true);
        let mut result = generate::result(&mut rng);
        if rng.bool() {
            result = json!({"ok": true, "result": {"text": result}, "tool": "get"}).to_string();
        }
        let Ok(value) = serde_json::from_str::<Value>(&result) else {
            continue;
        };
        for sent in sent_results(settings.clone(), &[("get", &result), ("get", &result)]) {
            assert_eq!(shape(&parse(&sent)), shape(&value));
            assert_eq!(sent_results(settings.clone(), &[("get", &sent)]), [&*sent]);
            changed += usize::from(sent != result);
        }
    }
    assert!(changed > 200, "{changed}");
}
