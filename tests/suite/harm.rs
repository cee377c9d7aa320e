//! No profile that claims to be harmless loses a fact, breaks an edit or makes a provider refuse.

use crate::schemas::minify;
use crate::support::*;
use promptpress::{Format, Profile, Reason, Rewriter, ToolCall};
use serde_json::{Value, json};

pub const HARMLESS: [Profile; 3] = [Profile::Safe, Profile::Lean, Profile::Dense2];
/// A file that every result rule would like to change.
pub const FILE: &str = "{\n  \"name\": \"app\",\n  \"test\": \"jest\"\n}\n";
const PAGE: &str = "Call first.  \nThen send:\n\n{\n  \"gate\": \"north\"\n}\n";

pub fn compact(profile: Profile, tool: &str, arguments: &str, text: &str) -> String {
    let call = ToolCall::new().name(tool).arguments(arguments);
    Rewriter::new(profile).compact(text, call).text.into_owned()
}

pub fn run(profile: Profile, command: &str, text: &str) -> String {
    compact(
        profile,
        "bash",
        &json!({"command": command}).to_string(),
        text,
    )
}

#[test]
fn file_text_stays_however_it_arrives() {
    for profile in HARMLESS {
        for (tool, arguments) in [
            ("bash", ""),
            ("Bash", "{}"),
            ("execute_bash", r#"{"command":"","is_input":"true"}"#),
            ("execute_bash", r#"{"command":"C-c"}"#),
            ("BashOutput", r#"{"bash_id":"b1"}"#),
            ("TaskOutput", r#"{"task_id":"7"}"#),
            ("command_status", r#"{"CommandId":"c7"}"#),
            ("interact_with_process", r#"{"pid":7,"input":"y"}"#),
            ("process", r#"{"action":"log","session_id":"s"}"#),
            ("find_symbol", r#"{"name":"main"}"#),
            ("searchCode", r#"{"q":"jest"}"#),
            ("get_cell_source", r#"{"index":1}"#),
            (
                "http_get",
                r#"{"url":"https://git.example/o/r/-/raw/v2/data"}"#,
            ),
            ("WebFetch", r#"{"url":"https://example.test/setup.cfg"}"#),
            ("call", r#"{"tool_name":"get_snippet","params":{}}"#),
        ] {
            assert_eq!(
                compact(profile, tool, arguments, FILE),
                FILE,
                "{profile} {tool}"
            );
        }
        for command in [
            "tr a b<config",
            "exec 3<config",
            "gci -Recurse | gc",
            "dir | cat",
            "ls | % { type $_ }",
            "Get-ChildItem | ForEach-Object { Get-Content $_ }",
            "[System.IO.File]::ReadAllText('config')",
            "Import-Csv prices",
            "bzcat archive",
            "tmux capture-pane -p",
            "curl -s https://raw.example.test/o/r/v1/package.json",
            "git log -U3",
            "ssh web less config",
        ] {
            assert_eq!(run(profile, command, FILE), FILE, "{profile} {command}");
        }
        for (tool, arguments) in [
            ("get_zip_code", "{}"),
            ("fetch", r#"{"url":"https://api.test/v1/items.json"}"#),
            ("bash", "gh api user"),
        ] {
            assert_ne!(
                compact(profile, tool, arguments, FILE),
                FILE,
                "{profile} {tool}"
            );
        }
    }
}

#[test]
fn a_text_that_may_be_written_back_keeps_its_bytes() {
    let page = PAGE.repeat(3);
    let holds_page = |out: &str| out.contains(&page) || out.contains(&json!(page).to_string());
    for profile in HARMLESS {
        for (tool, arguments) in [
            ("getNote", "{}"),
            ("jira_get_issue", "{}"),
            ("fetch", r#"{"page_id":7}"#),
            ("bash", "gh issue view 7"),
        ] {
            assert_eq!(
                compact(profile, tool, arguments, &page),
                page,
                "{profile} {tool}"
            );
            let envelope = json!({"content": [{"type": "text", "text": page}]});
            assert!(
                holds_page(&compact(profile, tool, arguments, &format!("{envelope:#}"))),
                "{profile} {tool}"
            );
        }
        let record = format!("{:#}", json!({"id": 7, "body": page}));
        let out = compact(profile, "lookup", "{}", &record);
        assert!(
            holds_page(&out) && out.len() < record.len(),
            "{profile} {out}"
        );
        assert_eq!(compact(profile, "lookup", "{}", &out), out);

        let markdown = format!("## Gate\n\n{page}");
        assert_eq!(compact(profile, "lookup", "{}", &markdown), markdown);
    }
}

#[test]
fn source_lines_in_other_output_keep_their_bytes() {
    for source in [
        "  File \"a.py\", line 3, in f\n    x = 1  \n",
        "    def test():  \n        [1,  2]\n    \n>       assert f()  \n",
        "   --> src/a.rs:3:9\n    |\n17  |     let x = 1;  \n",
        "src/a.c:3:5: error: no\n    int x  \n",
        "const x = 1  \n      ^\n",
        "src/a.py:12:x = 1  \nsrc/a.py-13-y = 2 \n",
    ] {
        let source = source.replace(" \n", &format!("{PADDING}\n"));
        for profile in HARMLESS {
            let out = compact(
                profile,
                "ci",
                "{}",
                &format!("Building{PADDING}\n{source}Stopped{PADDING}\n"),
            );
            assert_eq!(out, format!("Building\n{source}Stopped\n"), "{profile}");
        }
    }
    let conversation = include_str!("../harm/traceback.json");
    for profile in HARMLESS {
        assert_eq!(rewrite(profile, conversation).0, conversation);
    }
}

#[test]
fn blanks_that_are_the_fact_stay() {
    for text in [
        "E       - quay\nE       + quay \nE       ?     +\n",
        "Expected: north\nReceived: north  \n",
        "want: a\ngot: a \n",
        "AssertionError: a  \n",
        "id\tnote\n1\t\n",
        "Ada\t\r\nBob\t\r\n",
    ] {
        let padded = text.replace(" \n", &format!("{PADDING}\n"));
        for profile in HARMLESS {
            assert_eq!(compact(profile, "ci", "{}", &padded), padded, "{profile}");
        }
        assert_ne!(
            compact(Profile::Classic, "", "", &text.repeat(40)),
            text.repeat(40)
        );
    }
}

#[test]
fn colour_stays_where_it_alone_marks_a_change() {
    for text in [
        "the \x1b[31mquick\x1b[m \x1b[32mslow\x1b[m fox\n",
        "failed: \x1b[31mold\x1b[m\x1b[32mnew\x1b[m\n",
        "\x1b[31mport 80\x1b[0m\nhost a\n\x1b[32mport 81\x1b[0m\n",
        "snapshot:\nthe \x1b[38;5;196mquick \x1b[0mfox\n",
        "total 1\x1b[48;2;0;90;0m0\x1b[0m\n",
        "name\x1b[41m \x1b[0m\n",
        "a \x1b[9mgone\x1b[29m word\n",
    ] {
        for profile in HARMLESS {
            assert_eq!(run(profile, "npm test", text), text, "{profile}");
        }
    }
    for (text, plain) in [
        (
            "\x1b[32mPASS\x1b[0m a\n\x1b[31mFAIL\x1b[0m b\n",
            "PASS a\nFAIL b\n",
        ),
        ("\x1b[31m- a\x1b[0m\n\x1b[32m+ b\x1b[0m\n", "- a\n+ b\n"),
        ("\x1b[1m\x1b[34mlisting\x1b[0m\n", "listing\n"),
    ] {
        assert_eq!(run(Profile::Dense2, "npm test", text), plain);
    }
}

#[test]
fn structured_results_keep_their_values() {
    let gemini = |response: Value| {
        json!({"contents": [
            {"role": "model", "parts": [{"functionCall": {"name": "get"}}]},
            {"parts": [{"functionResponse": {"name": "get", "response": response}}]},
        ]})
        .to_string()
    };
    let records = json!(vec![
        json!({"customer_name": "Ada", "shipping_address": 2});
        9
    ]);
    let declared = |position: usize, output: &str| {
        let tool = json!({"type": "function", "name": "get", "output_schema": {}});
        let mut input = vec![
            json!({"type": "function_call", "call_id": "c", "name": "get"}),
            json!({"type": "function_call_output", "call_id": "c", "output": output}),
        ];
        input.insert(
            position,
            json!({"type": "additional_tools", "tools": [tool]}),
        );
        json!({"input": input}).to_string()
    };
    for profile in HARMLESS {
        for response in [
            json!({"pin": PRETTY}),
            json!({"output": PRETTY, "code": 0}),
            json!({"output": [PRETTY]}),
        ] {
            let body = gemini(response);
            let (out, report) = rewrite_as(Format::Gemini, profile, &body);
            assert_eq!(
                (out, report.passed_over),
                (body.clone(), vec![(Reason::Structured, 1)])
            );
        }
        let sent = |position, output: &str| {
            rewrite_as(
                Format::OpenAiResponses,
                profile,
                &declared(position, output),
            )
            .0
        };
        assert_eq!(
            sent(0, &format!("{records:#}")),
            declared(0, &records.to_string())
        );
        let padded = format!("a{PADDING}");
        assert_eq!(sent(0, &padded), declared(0, &padded));
        // A tool that is added later must not change an earlier result.
        assert_eq!(sent(2, &padded), declared(2, "a"));
    }
    let long = "a  \n".repeat(100);
    assert!(
        rewrite_as(
            Format::Gemini,
            Profile::Classic,
            &gemini(json!({"pin": long}))
        )
        .1
        .changed
    );
}

#[test]
fn schemas_keep_their_facts() {
    for profile in HARMLESS {
        for schema in [
            r#"{"properties":{"rate":{"title":"Rate (%)"},"n":{"title":"N >"},"c":{"title":"C#"}}}"#,
            r##"{"discriminator":{"propertyName":"kind"},"$defs":{"Tug":{"allOf":[{"$ref":"#"}]}}}"##,
            r##"{"items":{"oneOf":[{"$ref":"#/$defs/A"}],"discriminator":{"propertyName":"k"}},"$defs":{"A":{"type":"object"}}}"##,
            r##"{"items":{"$ref":"#/$defs/Celsius"},"$defs":{"Celsius":{"title":"Limit"}}}"##,
            r#"{"properties":{"a":{}},"additionalProperties":true}"#,
        ] {
            assert_eq!(minify(profile, schema), schema, "{profile}");
        }
        let tool = |description, schema| {
            Rewriter::new(profile)
                .minify_tool("t", description, schema)
                .unwrap()
        };
        assert!(
            tool("Sets the discount", r#"{"description":"Discount (%)"}"#)
                .schema
                .contains('%')
        );
        for (entry, schema) in [
            (
                "Args:\n  n (int): the n",
                r#"{"properties":{"n":{"type":"number"}}}"#,
            ),
            (
                "Args:\n  n (list[str]): the n",
                r#"{"properties":{"n":{"type":"array"}}}"#,
            ),
            ("Args:\n  n (required): the n", r#"{"properties":{"n":{}}}"#),
        ] {
            let description = format!("Adds.\n{entry}");
            let kept = Rewriter::new(profile)
                .minify_tool("t", &description, schema)
                .unwrap();
            assert!(kept.description.contains("n ("), "{profile} {entry}");
        }
    }
    let inlined = |property: &str| {
        minify(Profile::Dense2, &json!({"properties": {property: {"$ref": "#/$defs/Port"}}, "$defs": {"Port": {"type": "string"}}}).to_string())
    };
    assert_eq!(
        inlined("from"),
        r#"{"properties":{"from":{"title":"Port","type":"string"}}}"#
    );
    assert_eq!(
        inlined("home_port"),
        r#"{"properties":{"home_port":{"type":"string"}}}"#
    );
}

#[test]
fn no_type_list_goes_to_gemini_or_gemma() {
    let schema = json!({"properties": {"a": {"anyOf": [{"type": "string"}, {"type": "null"}]}}});
    let has_list = |profile: Profile, url: &str, model: &str| {
        let tool = json!({"name": "t", "input_schema": schema, "function": {"name": "t", "parameters": schema}});
        let body = json!({"tools": [tool], "model": model}).to_string();
        let rewriter = Rewriter::new(profile);
        let route = rewriter.settings().admit("POST", url, []).unwrap();
        rewriter.rewrite(&route, body.as_bytes()).report.changed
    };
    assert!(has_list(Profile::Dense2, CHAT, "gpt-5"));
    for profile in HARMLESS {
        for (url, model) in [
            (CHAT, "google/Gemini-3-pro"),
            ("/v1/messages", "vertex/gemini-3"),
            ("/api/chat", "functiongemma:270m"),
            (
                "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
                "tuned",
            ),
        ] {
            assert!(!has_list(profile, url, model), "{profile} {model}");
        }
    }
}

#[test]
fn a_ref_never_comes_out_of_a_string() {
    let schema =
        json!({"from": {"$ref": "#/$defs/Port"}, "to": {"$ref": "#/$defs/Port"}}).to_string();
    for profile in HARMLESS {
        for text in [
            json!({"schema": schema}),
            json!({"content": [{"type": "text", "text": schema}]}),
        ] {
            assert!(
                !compact(profile, "describe", "{}", &text.to_string()).contains(r#""$ref":"#),
                "{profile}"
            );
        }
    }
}

/// It is not timed, but in quadratic time it would not end.
#[test]
fn long_lines_and_long_chains_end() {
    let closing = "</td>\n</tr>\n</table>\n</div>\n";
    let first = format!("<html>\n{closing}{}", "x".repeat(10_000_000));
    let second: String = (0..50_000)
        .map(|row| format!("row {row}\n{closing}"))
        .collect();
    let messages = [
        turn("a", "fetch", "{}", &first),
        turn("b", "fetch", "{}", &second),
    ]
    .concat();
    let body = json!({"messages": messages}).to_string();

    let link = |n: usize| format!(r##""d{n}":{{"items":{{"$ref":"#/$defs/d{}"}}}}"##, n + 1);
    let chain = |links: usize| {
        format!(
            r##"{{"items":{{"$ref":"#/$defs/d0"}},"$defs":{{{},"d{links}":{{"type":"null"}}}}}}"##,
            (0..links).map(link).collect::<Vec<_>>().join(",")
        )
    };
    for profile in HARMLESS {
        assert_eq!(rewrite(profile, &body).1.skipped, None);
        let long = chain(15_000);
        let minified = Rewriter::new(profile).minify_schema(&long).unwrap();
        assert!(minified.passed_over.is_none() && minified.schema == long);
    }
    assert!(!minify(Profile::Dense2, &chain(4)).contains("$ref"));
}
