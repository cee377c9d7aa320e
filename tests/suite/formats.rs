//! The corners of each format. The vectors hold the plain cases.

use crate::support::*;
use promptpress::{Format, Reason, Rewriter, Route, Settings};
use serde_json::json;

/// In `template`, `%R` and `%S` are a result and a schema that must shrink; `%r` and `%s` ones that must stay.
fn check(path: &str, template: &str) {
    let (pretty, commented) = (
        json!(PRETTY).to_string(),
        r#"{"$comment":"c","type":"object"}"#,
    );
    let template = template.replace("%r", &pretty).replace("%s", commented);
    let before = template.replace("%R", &pretty).replace("%S", commented);
    let after = template
        .replace("%R", &json!(TIGHT).to_string())
        .replace("%S", r#"{"type":"object"}"#);
    let rewriter = Rewriter::default();
    let route = rewriter.settings().admit("POST", path, []).unwrap();
    assert_eq!(
        str::from_utf8(&rewriter.rewrite(&route, before.as_bytes()).body).unwrap(),
        after
    );
    if before != after {
        assert_eq!(
            Route::guess(before.as_bytes()).unwrap().format(),
            route.format(),
            "{template}"
        );
    }
}

#[test]
fn responses() {
    check(
        "/openai/v1/responses/input_tokens",
        r#"{"tools":[{"type":"namespace","tools":[{"type":"function","name":"a","parameters":%S,"output_schema":%s}]}],
        "input":[{"type":"additional_tools","tools":[{"type":"function","name":"b","parameters":%S}]},
        {"type":"shell_call","call_id":"1","action":{"commands":["ls","gh api user"]}},
        {"type":"shell_call_output","call_id":"1","output":[{"stdout":%R,"stderr":%R}]},
        {"type":"local_shell_call","call_id":"2","action":{"command":["cat","notes"]}},
        {"type":"local_shell_call_output","id":"2","output":%r},
        {"type":"apply_patch_call","call_id":"3"},{"type":"apply_patch_call_output","call_id":"3","output":%r},
        {"type":"custom_tool_call","call_id":"4","name":"sql","input":"7"},
        {"type":"custom_tool_call_output","call_id":"4","output":[{"type":"input_text","text":%R}]},
        {"type":"mcp_call","output":%r}]}"#,
    );
}

#[test]
fn anthropic() {
    let body = r#""tools":[{"name":"a","input_schema":%S},{"type":"web_search_1","name":"w","input_schema":%s}],
        "messages":[{"role":"system","content":[{"type":"tool_addition","tool":{"definition":{"name":"b","input_schema":%S}}}]},
        {"role":"assistant","content":[{"type":"tool_use","id":"1","name":"a","input":{}},
        {"type":"tool_use","id":"2","name":"a","input":{},"caller":{"type":"code_execution_1"}},
        {"type":"mcp_tool_result","tool_use_id":"1","content":%r}]},
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"2","content":%r},
        {"type":"tool_result","tool_use_id":"1","content":%R}]}]"#;
    check(
        "/v1/projects/p/locations/l/publishers/anthropic/models/m:streamRawPredict",
        &format!("{{{body}}}"),
    );
    check(
        "/v1/messages/batches",
        &format!(r#"{{"requests":[{{"params":{{{body}}}}},{{"params":{{{body}}}}}]}}"#),
    );
    check(
        "/model/m/invoke",
        &format!(r#"{{{body},"anthropic_version":"v"}}"#),
    );
    let kept = body.replace("%R", "%r").replace("%S", "%s");
    check("/model/m/invoke", &format!("{{{kept}}}"));
    check(
        "/v1/messages",
        &format!(r#"{{"system":[{{"text":"x-anthropic-billing-header: cch=1;"}}],{kept}}}"#),
    );
}

#[test]
fn gemini() {
    let body = r#"{"tools":[{"function_declarations":[{"name":"a","parameters":%S}]}],
        "contents":[{"role":"model","parts":[{"function_call":{"name":"run","args":{"cmd":"cat notes"}}},
        {"functionCall":{"name":"run","args":{"cmd":"date"}}}]},
        {"parts":[{"functionResponse":{"name":"run","response":{"output":%r}}},
        {"function_response":{"name":"run","response":{"result":%R}}},
        {"functionResponse":{"name":"never_called","response":{"output":%r}}}]}]}"#;
    check("/v1beta/models/g:generateContent", body);
    check(
        "/v1beta/models/g:countTokens",
        &format!(r#"{{"generateContentRequest":{body}}}"#),
    );
}

#[test]
fn ollama_pairs_by_name_or_position() {
    let calls = r#"{"role":"assistant","tool_calls":[{"function":{"name":"read_file","arguments":{}}},
        {"function":{"name":"a","arguments":{}}}]}"#;
    for results in [
        r#"{"role":"TOOL","content":%r},{"role":"tool","content":%R},{"role":"tool","content":%r}"#,
        r#"{"role":"tool","tool_name":"a","content":%R},{"role":"tool","content":%r}"#,
    ] {
        check(
            "/api/chat",
            &format!(r#"{{"messages":[{calls},{results}]}}"#),
        );
    }
}

#[test]
fn a_call_far_back_is_found() {
    let (calls, results): (Vec<_>, Vec<_>) = (0..100)
        .map(|n| {
            turn(
                &format!("c{n}"),
                if n % 2 == 0 { "read" } else { "get" },
                "{}",
                PRETTY,
            )
            .into()
        })
        .unzip();
    let (_, report) = rewrite(
        Settings::new(),
        &json!({"messages": ([calls, results].concat())}).to_string(),
    );
    assert_eq!(
        (report.results.changed, report.passed_over),
        (50, vec![(Reason::FileCall, 50)])
    );
}

#[test]
fn one_bad_item_does_not_stop_the_others() {
    let deep = |open: &str, close: &str| open.repeat(100_000) + "1" + &close.repeat(100_000);
    let messages = [
        turn("1", "a", "{}", &deep("[ ", "]")),
        turn("2", "a", "{}", "SURROGATE "),
        turn("3", "a", "{}", PRETTY),
    ];
    let tools = ["DEEP", "TWICE", "GOOD", "text"]
        .map(|schema| json!({"function": {"name": "a", "parameters": schema}}));
    let body = json!({"messages": messages.concat(), "tools": tools, "x": "DEEP"})
        .to_string()
        .replace("\"DEEP\"", &deep("{\"not\":", "}"))
        .replace("\"TWICE\"", r#"{"title":"b","title":"a"}"#)
        .replace("SURROGATE", "\\ud83d");
    let (out, report) = rewrite(
        Settings::new(),
        &body.replace("\"GOOD\"", r#"{"$comment":"c"}"#),
    );
    assert!(
        out == body
            .replace("\"GOOD\"", "{}")
            .replace(&json!(PRETTY).to_string(), &json!(TIGHT).to_string())
    );
    assert_eq!(
        report.passed_over,
        [(Reason::TooDeep, 2), (Reason::Malformed, 3)]
    );
}

#[test]
fn routes_are_told_by_the_end_of_the_path_or_by_the_settings() {
    let settings = Settings::new().route("/llm/*", Format::Anthropic);
    let admit = |url| {
        settings
            .admit("POST", url, [])
            .map(|route| (route.format(), route.is_signed()))
    };
    assert_eq!(
        admit("https://u:p@h.test/llm/x?next=/api/chat"),
        Ok((Format::Anthropic, false))
    );
    assert_eq!(admit("/gw/api/chat/"), Ok((Format::Ollama, false)));
    assert_eq!(
        admit("/model/m/converse?X-Amz-Signature=1"),
        Ok((Format::BedrockConverse, true))
    );
    for url in [
        "/v1/responses/r1/cancel",
        "/v1/threads/t/messages",
        "/x?to=/v1/chat/completions",
        "",
    ] {
        assert_eq!(admit(url), Err(Reason::UnknownRoute), "{url}");
    }
    let route = settings
        .admit("POST", "/v1beta/models/g-2:streamGenerateContent?key=k", [])
        .unwrap();
    assert_eq!(
        Rewriter::default()
            .rewrite(&route, b"{}")
            .report
            .model
            .as_deref(),
        Some("g-2")
    );
}

#[test]
fn a_call_with_an_endless_name_is_unknown() {
    let messages = [
        turn("c", "get", "{}", "a"),
        turn("c", &"x".repeat(5000), "{}", PRETTY),
    ]
    .concat();
    let (_, report) = rewrite(Settings::new(), &json!({"messages": messages}).to_string());
    assert_eq!(report.passed_over, [(Reason::UnknownCall, 1)]);
}

/// A message of thousands of values is read in outline, which must not show.
#[test]
fn a_large_message_comes_out_like_small_ones() {
    for mut rng in crate::properties::seeds(150) {
        let conversation = crate::conversation::Conversation::new(&mut rng);
        let body = conversation.body();
        let padding = format!(r#""padding":[{}0],"role":"#, "0,".repeat(3000));
        let pad = |body: &str| body.replace(r#""role":"#, &padding);
        let sent =
            |body: &str| rewrite_as(conversation.format, promptpress::Profile::Dense2, body).0;
        assert_eq!(sent(&pad(&body)), pad(&sent(&body)));
    }
}
