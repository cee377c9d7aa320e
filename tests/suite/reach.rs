//! Which results the rules reach: never what a user's program printed or a file holds, and still the rest.

use crate::harm::{FILE, HARMLESS, compact, run};
use crate::support::*;
use promptpress::{Profile, Reason, Rewriter, ToolCall};
use serde_json::{Value, json};

const TIGHT_FILE: &str = r#"{"name":"app","test":"jest"}"#;

/// Each has something that one rule or another would like to change.
fn layouts() -> Vec<String> {
    let record = json!({"customer_name": "Zoë", "note": "one\ntwo\nthree\nfour\nfive", "tags": ["a", "b", "c", "d"]});
    let function = "func check(t *testing.T) {\n\tif got := fees(); got != want {\n\t\tt.Fatalf(\"the fees of the berth are %v\", got)\n\t\treportToTheHarbourOffice(t, got, want, \"north quay\")\n\t}\n}\n";
    vec![
        format!("{:#}\n", json!(vec![&record; 6])).replace('ë', "\\u00eb"),
        format!("{:#}\n", json!({"output": record["note"]})),
        json!("one\ntwo \"2\"\nthree\nfour\n").to_string(),
        format!("Exported:\n{FILE}done{PADDING}\n"),
        function.repeat(12),
    ]
}

#[test]
fn what_any_program_prints_keeps_its_layout() {
    let commands = [
        "python export.py --pretty",
        "python -m shop.export",
        "cargo run",
        "go run .",
        "npm start",
        "yarn export",
        "make show",
        "./app",
        "harbour export",
        "DEBUG=1 TZ='Europe/Oslo' harbour export",
        "sh -c \"cd app; harbour export\"",
        "npx prettier src/a.ts",
        "terraform fmt -",
        "ssh build show-config",
        "docker run --rm shop",
        "docker compose logs web",
        "kubectl exec web -- show",
        "curl -s http://localhost:8000/orders",
        "gh api user | harbour export",
        "gh api user | jq -r .bio",
        "kubectl get cm app -o jsonpath='{.data.config}'",
        "kubectl get secret app -o json | jq .data.key | base64 -d",
    ];
    let tools = [
        ("python", json!({"code": "export()"})),
        ("run_tests", json!({})),
        ("ssh_run", json!({"command": "harbour export"})),
        ("Task", json!({"prompt": "Find the exporter and quote it."})),
        (
            "ask_agent",
            json!({"question": "How are the fees checked?"}),
        ),
    ];
    for (profile, text) in HARMLESS
        .into_iter()
        .flat_map(|profile| layouts().into_iter().map(move |text| (profile, text)))
    {
        for command in commands {
            assert_eq!(run(profile, command, &text), text, "{profile} {command}");
        }
        for (tool, arguments) in &tools {
            let out = compact(profile, tool, &arguments.to_string(), &text);
            assert_eq!(out, text, "{profile} {tool}");
        }
    }
    let call = ToolCall::new().name("bash").arguments("cargo run");
    assert_eq!(
        Rewriter::default().compact(FILE, call).passed_over,
        Some(Reason::ProgramOutput)
    );
}

#[test]
fn a_services_answer_and_a_listing_are_compacted() {
    let script = |shown: &str| {
        format!("const r = await tools.exec_command({{\"cmd\": \"gh api user\"}});\ntext({shown});")
    };
    for profile in HARMLESS {
        for command in [
            "GH_PAGER= GH_HOST=\"git.example\" gh api user",
            "curl -s 'https://api.test/items?page=2&size=9' | jq '.[] | select(.open)'",
            "cd app && npm ls --json 2>&1",
            "docker inspect web",
            "tree -J src",
        ] {
            assert_eq!(
                run(profile, command, FILE),
                TIGHT_FILE,
                "{profile} {command}"
            );
        }
        for (tool, arguments) in [
            ("directory_tree", r#"{"path":"/ws/src"}"#),
            ("fs_directory_tree", r#"{"path":"/ws/src"}"#),
            ("mcp_filesystem_list_directory", r#"{"path":"src"}"#),
            ("fs_run_command", r#"{"command":"gh api user"}"#),
            ("http_get", r#"{"path":"/v1/orders?page=2"}"#),
            ("shop", r#"{"path":"/v1/orders/7","method":"GET"}"#),
            ("exec", &script("r.output")),
            ("exec", &script("JSON.stringify(r)")),
        ] {
            assert_eq!(
                compact(profile, tool, arguments, FILE),
                TIGHT_FILE,
                "{profile} {arguments}"
            );
        }
        for (tool, arguments) in [
            ("fs_get", r#"{"path":"/ws/config"}"#),
            ("http_get", r#"{"path":"/repos/o/r/contents/config"}"#),
            ("http_get", r#"{"path":"/static/package.json"}"#),
            ("exec", &script("fs.load(name)")),
            ("exec", &script("load('a.json')")),
            ("bash", "X=$(cat config) gh api user"),
            ("bash", "ls # don't\ncat config # won't"),
        ] {
            assert_eq!(
                compact(profile, tool, arguments, FILE),
                FILE,
                "{profile} {arguments}"
            );
        }
    }
}

#[test]
fn only_padding_leaves_a_lines_end() {
    for profile in HARMLESS {
        let padded = format!("name{PADDING}\r\nlast{PADDING}");
        assert_eq!(compact(profile, "sql", "{}", &padded), "name\r\nlast");
        for text in [
            "Ada \nBo       \n".to_owned(),
            format!("def f():\n{PADDING}\n"),
            format!("a\t{PADDING}\nb{}\n", "\t".repeat(9)),
            format!("working\rdone{PADDING}\rover\n"),
        ] {
            assert_eq!(compact(profile, "sql", "{}", &text), text, "{profile}");
        }
    }
}

#[test]
fn json_in_another_document_stays() {
    let records = format!(
        "{:#}",
        json!(vec![json!({"customer_name": 1, "shipping_address": 2}); 9])
    );
    let indented = records.replace('\n', "\n    ");
    for text in [
        format!("data:\n  app.json: |\n    {indented}\n"),
        format!("Send this:\n```json\n{records}\n```\n"),
        format!(
            "Name: app\nNamespace: shop\nLabels: none\nData\n====\napp.json:\n----\n{records}\nEvents: none\n"
        ),
        json!({"data": {"app.json": "{\"depth\": 12, \"tags\": [\"a\", \"b\"]}"}}).to_string(),
    ] {
        for profile in HARMLESS {
            assert_eq!(
                run(profile, "kubectl describe cm app", &text),
                text,
                "{profile}"
            );
        }
    }
    let field = format!("{records}\nsigned{PADDING}\n");
    let out = compact(
        Profile::Lean,
        "get_mail",
        "{}",
        &json!({"id": 7, "text": field}).to_string(),
    );
    assert!(out.ends_with(&field), "{out}");
}

#[test]
fn a_gutter_loses_its_padding_only_if_the_client_added_it() {
    let numbered = "     1\tAda\n     2\tBo\n     3\tCy\n";
    let is_stripped = |tool: &str, arguments: Value, heading: &str| {
        let text = format!("{heading}{numbered}");
        compact(Profile::Lean, tool, &arguments.to_string(), &text) != text
    };
    let shell = |command: &str| is_stripped("bash", json!({"command": command}), "");
    assert!(is_stripped("Read", json!({"file_path": "a.tsv"}), ""));
    assert!(is_stripped(
        "file_read",
        json!({"path": "a.py"}),
        "Lines 1-3:\n"
    ));
    assert!(is_stripped(
        "file_editor",
        json!({"path": "a.txt"}),
        "Here's the result of running `cat -n` on a.txt:\n"
    ));
    assert!(shell("cd app && nl -ba a.tsv | head") && shell("sed -n 1,3p a.tsv | cat -n"));

    assert!(!is_stripped("read_text_file", json!({"path": "a.tsv"}), ""));
    assert!(!is_stripped(
        "read_file",
        json!({"path": "a.md"}),
        "# Sample\n\n```\n"
    ));
    assert!(!is_stripped("query", json!({}), ""));
    assert!(!shell("cat a.py") && !shell("cat -n a.py; cat a.tsv") && !shell("harbour counts"));
}

#[test]
fn what_is_fetched_by_a_handle_from_a_file_call_is_file_text() {
    let last_result = |first_tool: &str, handles: &[&str]| {
        let mut messages =
            turn("c", first_tool, "{}", "start\n[40 lines left out: out_17]").to_vec();
        for (index, handle) in handles.iter().enumerate() {
            let is_last = index + 1 == handles.len();
            let result = if is_last {
                FILE
            } else {
                "more\n[go on with 9f3ac2d1]"
            };
            messages.extend(turn(
                "c",
                "expand",
                &json!({"id": handle}).to_string(),
                result,
            ));
        }
        let sent = parse(&rewrite(Profile::Safe, &json!({"messages": messages}).to_string()).0);
        sent["messages"][messages.len() - 1]["content"].clone()
    };
    assert_eq!(last_result("read_file", &["out_17"]), FILE);
    assert_eq!(last_result("read_file", &["out_17", "9f3ac2d1"]), FILE);
    assert_eq!(last_result("read_file", &["out_18"]), TIGHT_FILE);
    assert_eq!(last_result("list_orders", &["out_17"]), TIGHT_FILE);
}
