//! What `lean` and `dense-2` do around file text, and the profile for each model.

use crate::dense::sent_results;
use crate::generate;
use crate::properties::seeds;
use crate::support::*;
use promptpress::{Format, Profile, Rewriter, Settings, ToolCall};
use serde_json::{Value, json};

const LEAN_PROFILES: [Profile; 2] = [Profile::Lean, Profile::Dense2];

pub fn compact(settings: impl Into<Settings>, tool: &str, arguments: Value, text: &str) -> String {
    let arguments = arguments.to_string();
    let call = ToolCall::new().name(tool).arguments(&arguments);
    Rewriter::new(settings)
        .compact(text, call)
        .text
        .into_owned()
}

fn run(profile: Profile, command: &str, text: &str) -> String {
    compact(profile, "bash", json!({"command": command}), text)
}

#[test]
fn a_command_that_only_names_a_file_prints_no_file_text() {
    for profile in LEAN_PROFILES {
        for command in [
            "pytest tests/test_a.py",
            "cat > a.py <<'END'\nprint(open('a.json').read())\nEND",
            "sed -i s/a/b/ a.py && make",
        ] {
            assert_eq!(
                run(profile, command, "\x1b[1mpassed\n"),
                "passed\n",
                "{command}"
            );
        }
        for command in [
            "cat a.py",
            "cat a.py > /dev/stdout",
            "sed -n 1,9p a.py",
            "cat a.py 2>err.txt",
        ] {
            assert_eq!(
                run(profile, command, "\x1b[1mpassed\n"),
                "\x1b[1mpassed\n",
                "{command}"
            );
        }
    }
}

#[test]
fn a_file_view_loses_only_its_gutter_padding() {
    let view = "     9\t{  \n    10\t    \x1b[1m\"a\":  1\n    11\t\n";
    for profile in LEAN_PROFILES {
        assert_eq!(
            compact(profile, "read_file", json!({"path": "a.py"}), view),
            "9\t{  \n10\t    \x1b[1m\"a\":  1\n11\t\n"
        );
        assert_ne!(run(profile, "cat -n a.txt", view), view);
        let outline = |text| compact(profile, "str_replace_editor", json!({"path": "a.py"}), text);
        assert_eq!(outline("     9 a\n    10     b\n"), "9 a\n10     b\n");
        assert_eq!(
            outline("     9 | a\n    10 | b\n"),
            "     9 | a\n    10 | b\n"
        );
        // Here the numbers are the file's own.
        assert_eq!(run(profile, "cat a.txt", view), view);
    }
}

#[test]
fn a_file_leaves_a_wrapper_only_if_it_cannot_be_that_wrapper() {
    let source = "def f():  \n    return \"a\"\n\n\n\n\nf()\n";
    let envelope = json!({"content": [{"type": "text", "text": source}]}).to_string();
    for profile in LEAN_PROFILES {
        let read = |path| compact(profile, "read_file", json!({"path": path}), &envelope);
        assert_eq!(read("a.py"), source);
        assert_eq!(read("fixture.json"), envelope);
    }
}

#[test]
fn some_lines_of_a_file_are_never_taken_for_a_wrapper() {
    let diff = "--- a\n+++ b\n@@ -1 +1 @@\n-\"a\"\n+\"b\"\n";
    let wrappers = [
        json!("Say \"yes\" or no.\n").to_string(),
        json!({"content": [{"type": "text", "text": diff}]}).to_string(),
        json!({"output": diff, "exit_code": 0}).to_string(),
        json!({"tool": "read", "result": {"text": "     1\ta\n     2\tb\n"}}).to_string(),
        r#"{"content": [{"type": "text", "text": "one \"a\"\ntwo"#.to_owned(),
    ];
    let excerpts = [
        ("bash", json!({"command": "sed -n 5,7p tests/test_a.py"})),
        ("bash", json!({"command": "grep -rh exit_code tests"})),
        ("bash", json!({"command": "git show HEAD:a.md | tail -1"})),
        ("read_file", json!({"path": "a.py", "start_line": 5})),
        ("read_file", json!({"path": "a.py", "lines": "5-7"})),
        ("read_file", json!({"path": "a.py:5"})),
        ("tail_file", json!({"path": "a.py"})),
        ("find_symbol", json!({"path": "a.py", "name": "REPLY"})),
        ("get_selection", json!({"file": "a.py"})),
    ];
    let whole = ("read_file", json!({"path": "a.py"}));
    for profile in LEAN_PROFILES {
        for keeps_shape in [false, true] {
            let check = |(tool, arguments): &(&str, Value), text: &str| {
                let settings = Settings::from(profile).keep_shape(keeps_shape);
                let sent = compact(settings, tool, arguments.clone(), text);
                assert_eq!(sent, text, "{tool} {arguments}");
            };
            for wrapper in &wrappers {
                // A client may trim what a tool gives.
                excerpts.iter().for_each(|call| check(call, wrapper));
                for text in [format!("    {wrapper}"), format!("{wrapper}\n")] {
                    let calls = excerpts.iter().chain([&whole]);
                    calls.for_each(|call| check(call, &text));
                }
            }
        }
        let logged = "meta=None content=[TextContent(type='text', text='a', annotations=None)] isError=False";
        assert_eq!(run(profile, "tail -1 mcp.log", logged), logged);
    }
}

#[test]
fn a_call_that_asks_for_raw_output_gets_it() {
    let log = "\x1b[1m2026-05-04 harbour-worker-7f9c left on time\n".repeat(10);
    let view = "     9\ta\n    10\tb\n";
    let string = json!("a \"b\"\nc\n").to_string();
    for (tool, arguments, text) in [
        ("shell", json!({"command": "./entries.sh"}), &*log),
        ("get_order", json!({"id": 7}), PRETTY),
        ("Read", json!({"file_path": "a.py"}), view),
        ("read_file", json!({"path": "a.py"}), &string),
    ] {
        let is_left = |key: &str, value: Value| {
            let mut arguments = arguments.clone();
            arguments[key] = value;
            compact(Profile::Dense2, tool, arguments, text) == text
        };
        assert!(is_left("raw", json!(true)), "{tool}");
        assert!(is_left("rawOutput", json!("true")), "{tool}");
        assert!(is_left("verbatim", json!(1)), "{tool}");
        assert!(is_left("options", json!({"format": "RAW"})), "{tool}");
        assert!(!is_left("raw", json!(false)), "{tool}");
    }
    let answer = |command| run(Profile::Lean, command, PRETTY);
    assert_eq!(answer("kubectl get pods --raw"), PRETTY);
    assert_eq!(answer("curl --data-raw a https://a.test/b"), TIGHT);
}

#[test]
fn an_editors_text_is_file_text() {
    let text = "\x1b[1m{\n  \"a\": 1\n}\n";
    for (tool, arguments) in [
        ("get_selection", json!({})),
        ("mcp__ide__getCurrentSelection", json!({})),
        ("get_selected_text", json!({})),
        ("mcp__clipboard__get", json!({})),
        ("vim_buffer", json!({})),
        ("nvim_get_lines", json!({"bufnr": 3})),
        ("desktop", json!({"action": "read_clipboard"})),
        ("bash", json!({"command": "pbpaste"})),
        ("bash", json!({"command": "xclip -o"})),
    ] {
        for text in [text, PRETTY] {
            let sent = compact(Profile::Dense2, tool, arguments.clone(), text);
            assert_eq!(sent, text, "{tool}");
        }
    }
    let arguments = json!({"option": "north"});
    assert_eq!(compact(Profile::Lean, "select", arguments, PRETTY), TIGHT);
}

#[test]
fn file_text_never_becomes_a_reference() {
    let file: String = (0..30)
        .map(|n| format!("limit_of_part_{n} = {n}\n"))
        .collect();
    let edited = file.replace("= 29", "= 0");
    for profile in LEAN_PROFILES {
        let calls = [
            ("read_file", &*file),
            ("read_file", &file),
            ("read_file", &edited),
        ];
        assert_eq!(sent_results(profile, &calls), calls.map(|(_, text)| text));
    }
}

#[test]
fn grouped_matches_keep_each_source_line() {
    let line = |n: usize| format!("{n}:    total  =  {n}  ");
    let found = (0..12).map(|n| format!("services/orders/handlers/part{}.py:{}\n", n / 4, line(n)));
    let out = run(
        Profile::Dense2,
        "grep -rn total services",
        &found.collect::<String>(),
    );
    assert!(
        out.starts_with("[the next 15 lines are grouped by file"),
        "{out}"
    );
    assert!(
        (0..12).all(|n| out.lines().any(|sent| sent == line(n))),
        "{out}"
    );
}

#[test]
fn lean_writes_no_note_and_no_table() {
    for mut rng in seeds(300) {
        let page = generate::page(&mut rng) + &generate::listing(&mut rng);
        let records = generate::linked_records(&mut rng).to_string();
        let sent = sent_results(
            Profile::Lean,
            &[("get", &page), ("get", &page), ("get", &records)],
        );
        assert_eq!(sent[0], sent[1]);
        assert!(sent[0].split_whitespace().eq(page.split_whitespace()));
        assert_eq!(sent[2], records);
    }
}

#[test]
fn the_longest_model_pattern_chooses_the_profile() {
    let json = r#"{"profile": "classic", "model_profiles": {"claude-*": "dense-2", "claude-haiku*": "lean"}}"#;
    let settings = Settings::from_json(json).unwrap();
    let records = format!(
        "{:#}",
        json!(vec![
            json!({"customer_name": "\u{1b}", "shipping_address": 2});
            9
        ])
    );
    for (model, profile) in [
        ("claude-opus", Profile::Dense2),
        ("claude-haiku-5", Profile::Lean),
        ("gpt-5", Profile::Classic),
    ] {
        let schema = json!({"title": "Other", "default": null});
        let body = request(schema, &records).replace("\"m\"", &json!(model).to_string());
        assert_eq!(
            rewrite(settings.clone(), &body).0,
            rewrite(profile, &body).0,
            "{model}"
        );
    }
}

#[test]
fn a_model_in_the_path_chooses_the_profile_too() {
    let rewriter = Rewriter::new(Settings::new().model_profile("gemini-3*", Profile::Lean));
    let tool = json!({"name": "t", "parametersJsonSchema": {"default": null}});
    let body = json!({"tools": [{"functionDeclarations": [tool]}]}).to_string();
    let changes = |model: &str| {
        let path = format!("/v1beta/models/{model}:generateContent");
        let route = rewriter.settings().admit("POST", &path, []).unwrap();
        assert_eq!(route.format(), Format::Gemini);
        rewriter.rewrite(&route, body.as_bytes()).report.changed
    };
    assert!(changes("gemini-3-pro") && !changes("gemini-2.5-pro"));
}
