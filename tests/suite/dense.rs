//! Where the rules of `dense-2` must hold back. `inverse` shows that they lose nothing, and the vectors pin them.

use crate::schemas::{describe, minify};
use crate::support::*;
use promptpress::{Format, Profile, Rewriter, Rule, Server, Settings, ToolCall};
use serde_json::{Value, json};

pub fn only(rules: &[Rule]) -> Settings {
    Rule::ALL.iter().fold(Settings::new(), |settings, rule| {
        settings.rule(*rule, rules.contains(rule))
    })
}

fn conversation(calls: &[(&str, &str)]) -> Value {
    json!({"messages": calls.iter().flat_map(|(tool, result)| turn("c", tool, "{}", result)).collect::<Vec<_>>()})
}

pub fn sent_results(settings: impl Into<Settings>, calls: &[(&str, &str)]) -> Vec<String> {
    let sent = parse(&rewrite(settings, &conversation(calls).to_string()).0);
    sent["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|message| Some(message["content"].as_str()?.to_owned()))
        .collect()
}

fn compact(text: &str) -> String {
    Rewriter::new(Profile::Dense2)
        .compact(text, ToolCall::new())
        .text
        .into_owned()
}

fn page() -> String {
    (0..12)
        .map(|line| format!("{line} is the number of this line of a page\n").replace(' ', "_"))
        .collect()
}

#[test]
fn no_reference_is_written_when_the_server_may_drop_history() {
    let page = page();
    let chat = conversation(&[("get", &page), ("get", &page)]);
    let refers = |format, settings: Settings, body: &Value| {
        rewrite_as(format, settings.profile(Profile::Dense2), &body.to_string())
            .1
            .changed
    };
    assert!(refers(Format::OpenAiChat, Settings::new(), &chat));
    assert!(!refers(
        Format::OpenAiChat,
        Settings::new().server(Server::Ollama),
        &chat
    ));
    assert!(!refers(Format::Ollama, Settings::new(), &chat));
    assert!(!refers(
        Format::OpenAiChat,
        Settings::new().grow_window(8192),
        &chat
    ));

    let (call, output) = (
        json!({"type": "function_call", "call_id": "c", "name": "get"}),
        json!({"type": "function_call_output", "call_id": "c", "output": page}),
    );
    let input = json!([call, output, call, output]);
    assert!(refers(
        Format::OpenAiResponses,
        Settings::new(),
        &json!({"input": input})
    ));
    // What comes later never changes what came before.
    let held = json!({"type": "item_reference", "id": "i"});
    assert!(refers(
        Format::OpenAiResponses,
        Settings::new(),
        &json!({"input": [call, output, call, output, held]})
    ));
    for body in [
        json!({"input": [call, output, held, call, output]}),
        json!({"input": input, "truncation": "auto"}),
        json!({"input": input, "previous_response_id": "r"}),
        json!({"input": [call, output, {"type": "compaction"}, call, output]}),
    ] {
        assert!(
            !refers(Format::OpenAiResponses, Settings::new(), &body),
            "{body}"
        );
    }

    let call =
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "get"}]});
    let output = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": page}]});
    let mut body = json!({"messages": [call, output, call, output]});
    assert!(refers(Format::Anthropic, Settings::new(), &body));
    // A later request may add this field, and must not change the earlier items by it.
    body["compaction"] = json!({"type": "summarize"});
    assert!(refers(Format::Anthropic, Settings::new(), &body));
    body["context_management"] = json!({"edits": [{"type": "clear_tool_uses_20250919"}]});
    assert!(!refers(Format::Anthropic, Settings::new(), &body));
}

#[test]
fn a_server_that_may_be_ollama_gets_references_only_if_a_setting_vouches_for_it() {
    let body = conversation(&[("get", &page()), ("get", &page())]).to_string();
    let refers = |origin: &str, settings: Settings| {
        let route = settings
            .admit("POST", &format!("{origin}{CHAT}"), [])
            .unwrap();
        let rewriter = Rewriter::new(settings.profile(Profile::Dense2));
        rewriter.rewrite(&route, body.as_bytes()).report.changed
    };
    for origin in [
        "http://llm.example.com",
        "https://localhost:8443",
        "https://127.0.0.1:11500",
        "https://[::1]",
        "https://[fd00::7]:443",
        "https://user:key@192.168.1.7",
        "https://100.101.1.2",
        "https://gpu-box",
        "https://Box.Local.",
    ] {
        assert!(!refers(origin, Settings::new()), "{origin}");
        assert!(
            refers(origin, Settings::new().server(Server::Generic)),
            "{origin}"
        );
    }
    for origin in ["", "https://llm.example.com", "https://203.0.113.7"] {
        assert!(refers(origin, Settings::new()), "{origin}");
    }
}

#[test]
fn file_text_keeps_its_bytes_even_when_it_repeats() {
    let (file, edited) = (page(), page() + "more \n");
    let sent = sent_results(
        Profile::Dense2,
        &[
            ("get", "x"),
            ("read", &file),
            ("read", &edited),
            ("read", &file),
        ],
    );
    assert_eq!(sent[1..], [&*file, &edited, &file]);

    let envelope = |text: &str| json!({"content": [{"type": "text", "text": text}]}).to_string();
    let view = "     1\tlet a = 1;        \n     2\t\n     3\t\u{1b}[0m\n".repeat(4);
    assert_eq!(compact(&envelope(&view)), view);
    assert_eq!(
        compact(&json!({"out": view}).to_string()),
        format!("{{\"out\":\"(text below)\"}}\n{view}")
    );
    // The file itself may be such JSON.
    assert_eq!(
        sent_results(Profile::Dense2, &[("read", &envelope("a "))]),
        [envelope("a ")]
    );
}

#[test]
fn a_tools_own_text_that_looks_like_our_notation_is_left_as_it_is() {
    let records = json!(vec![json!({"customer_name": 1, "shipping_address": 2}); 5]);
    for text in [
        json!({"mine": {"$columns": 1}, "records": records}).to_string(),
        json!({"a": "(text below)", "b": page()}).to_string(),
        format!(
            "a\n[the next 3 lines start with a]\n{}",
            "one more of the same line\n".repeat(9)
        ),
    ] {
        assert_eq!(compact(&text), text);
    }
}

#[test]
fn an_envelope_that_adds_something_stays() {
    let block = json!({"type": "text", "text": "Hi"});
    for envelope in [
        json!({"content": [block], "isError": true}).to_string(),
        json!({"content": [block], "structuredContent": {"a": 1}}).to_string(),
        json!({"content": [block, block]}).to_string(),
        json!({"content": [{"type": "text", "text": " "}]}).to_string(),
        "meta=None content=[TextContent(type='text', text='Hi', annotations=None)] isError=True"
            .to_owned(),
    ] {
        assert_eq!(compact(&envelope), envelope);
    }
}

#[test]
fn schema_rules_apply_only_where_the_dialect_takes_the_result() {
    let schema = json!({
        "additionalProperties": false,
        "$defs": {"d": {"type": "object", "additionalProperties": true}},
        "properties": {"a": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null}, "b": {"$ref": "#/$defs/d"}},
    });
    let kept = |format, body: Value| {
        let sent = rewrite_as(format, Profile::Dense2, &body.to_string()).0;
        ["anyOf", "$ref", "default"].map(|keyword| u8::from(sent.contains(keyword)))
    };
    let responses = |strict: Value| json!({"tools": [{"type": "function", "name": "t", "strict": strict, "parameters": schema}]});
    assert_eq!(
        kept(Format::OpenAiResponses, responses(json!(false))),
        [0, 0, 0]
    );
    assert_eq!(
        kept(Format::OpenAiResponses, responses(json!(true))),
        [0, 1, 0]
    );
    assert_eq!(
        kept(Format::OpenAiResponses, responses(json!(null))),
        [1, 1, 1]
    );
    assert_eq!(
        kept(
            Format::Cohere,
            json!({"tools": [{"function": {"name": "t", "parameters": schema}}], "strict_tools": true})
        ),
        [0, 1, 0]
    );
    let gemini =
        |key: &str| json!({"tools": [{"functionDeclarations": [{"name": "t", key: schema}]}]});
    assert_eq!(kept(Format::Gemini, gemini("parameters")), [1, 1, 0]);
    assert_eq!(
        kept(Format::Gemini, gemini("parametersJsonSchema")),
        [0, 0, 0]
    );
}

#[test]
fn schema_rules_keep_what_a_schema_accepts_and_says() {
    for schema in [
        r#"{"items":{"anyOf":[{"type":"string","enum":["a"]},{"type":"null"}]}}"#,
        r#"{"items":{"anyOf":[{"type":"object","properties":{"a":{}}},{"type":"null"}],"additionalProperties":false}}"#,
        r##"{"items":{"anyOf":[{"type":"string"},{"type":"null"}]},"not":{"$ref":"#/items/anyOf/0"}}"##,
        r#"{"allOf":[{"additionalProperties":true}],"unevaluatedProperties":false}"#,
        r##"{"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"items":{"$ref":"#/$defs/a"}}}}"##,
        r##"{"items":{"$ref":"#/$defs/a","description":"Here"},"$defs":{"a":{"description":"There"}}}"##,
        r#"{"properties":{"price":{"description":"Price ($)"},"plan":{"description":"Plan A"}}}"#,
    ] {
        assert_eq!(minify(Profile::Dense2, schema), schema);
    }
    for description in [
        "Use `a  b` or \"c  d\".",
        "Example:\n    - a: 1\n      b:  2",
        "Run\n\n    a  =  1\n\n```\n  b  c\n```",
    ] {
        assert_eq!(describe(Profile::Dense2, description), description);
    }
}

#[test]
fn a_reference_bomb_is_not_expanded() {
    let level = |n: usize| {
        format!(
            r##""d{n}":{{"allOf":[{{"$ref":"#/$defs/d{0}"}},{{"$ref":"#/$defs/d{0}"}}]}}"##,
            n + 1
        )
    };
    let bomb = format!(
        r##"{{"$ref":"#/$defs/d0","$defs":{{{},"d5000":{{}}}}}}"##,
        (0..5000).map(level).collect::<Vec<_>>().join(",")
    );
    assert!(minify(Profile::Dense2, &bomb) == bomb);
}
