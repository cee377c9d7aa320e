//! `report`'s findings and page, and the kinds of file that it and `replay` read.

use crate::cache::{claude, claudes_usage, swap_tools};
use crate::cli::{as_people_save_it, file, run};
use crate::cuts::words;
use crate::support::*;
use serde_json::{Value, json};

const RECORDING: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/stored/recording-1.jsonl"
);

pub fn output(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let (status, out, message) = run(arguments, input);
    assert_eq!((status, &*message), (0, ""));
    String::from_utf8(out).unwrap()
}

pub fn report(lines: &[Value]) -> Value {
    parse(&output(&["report", "--json", "-"], json_lines(lines)))
}

pub fn json_lines(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

pub fn exchange(path: &str, request: Value, response: Value) -> Value {
    json!({"path": path, "request": request.to_string(), "status": 200, "response": response.to_string()})
}

/// Each exchange's verdict and cache miss.
fn replayed(files: &[&str]) -> Value {
    let lines = output(&[&["replay"], files].concat(), "");
    let brief = |verdict: Value| json!([verdict["verdict"], verdict["cache"]["miss"]]);
    lines.lines().map(parse).map(brief).collect()
}

pub fn tokens(text: &str) -> usize {
    bpe_openai::o200k_base().count(text)
}

#[test]
fn a_recording_of_version_1_opens_whole() {
    assert_eq!(
        replayed(&[RECORDING]),
        json!([
            ["clear", null],
            ["clear", "changed"],
            ["clear", "expired"],
            ["cut", null],
            ["clear", null],
            ["unknown", null]
        ])
    );
    let report = parse(&output(&["report", "--json", RECORDING], ""));
    assert_eq!(
        [&report["requests"], &report["cuts"]["cut"]["requests"]],
        [6, 1]
    );
}

#[test]
fn a_recording_of_a_later_version_says_to_upgrade() {
    let (status, _, message) = run(
        &["replay", "-"],
        json!({"version": 2, "path": CHAT, "request": "{}"}).to_string(),
    );
    assert!(
        status == 1 && message.contains("upgrade promptpress"),
        "{message}"
    );
}

#[test]
fn lost_text_comes_first_and_then_the_largest_finding() {
    let turn = |turn, minute: u32, is_spoilt, usage| {
        let mut request = claude("x", turn);
        if is_spoilt {
            swap_tools(&mut request);
        }
        let mut line = exchange("/v1/messages", request, usage);
        line["time"] = format!("2026-03-04T10:{minute:02}:00Z").into();
        line
    };
    let long = json!({"messages": [{"role": "user", "content": words(1000)}]});
    let report = report(&[
        turn(1, 0, false, claudes_usage(0, 9995)),
        turn(2, 1, false, claudes_usage(9995, 10_000)),
        turn(3, 2, true, claudes_usage(0, 29_995)),
        turn(4, 30, true, claudes_usage(0, 39_995)),
        exchange(CHAT, long, json!({"usage": {"prompt_tokens": 100}})),
    ]);
    assert_eq!(
        report["cache"],
        json!({"processed": 100_000, "cached": 9995, "hit_rate": 0.09995, "misses": [
            {"miss": "changed", "changed_at": "tools[1]", "requests": 1, "lost": 19_995},
            {"miss": "expired", "changed_at": null, "requests": 1, "lost": 29_995},
        ]})
    );
    let expected = [
        ("cut", 800, "--grow-window"),
        ("cache_miss", 29_995, "shorten the history"),
        ("cache_miss", 19_995, "same tools in the same order"),
    ];
    for (index, (kind, tokens, cure)) in expected.into_iter().enumerate() {
        let finding = &report["findings"][index];
        assert!(
            finding["kind"] == kind && finding["tokens"] == tokens,
            "{finding}"
        );
        assert!(
            finding["advice"].as_str().unwrap().contains(cure),
            "{finding}"
        );
    }
}

#[test]
fn savings_are_split_at_the_end_of_what_was_cached() {
    let mut messages = turn("a", "get_order", "{}", PRETTY).to_vec();
    messages.push(json!({"role": "user", "content": words(500)}));
    messages.extend(
        ["b", "c"]
            .into_iter()
            .flat_map(|id| turn(id, "get_order", "{}", PRETTY)),
    );
    let usage =
        json!({"usage": {"prompt_tokens": 600, "prompt_tokens_details": {"cached_tokens": 300}}});
    let report = report(&[exchange(CHAT, json!({"messages": messages}), usage)]);
    let (safe, saved) = (&report["profiles"]["safe"], tokens(PRETTY) - tokens(TIGHT));
    assert_eq!(
        [&safe["saved_cached"], &safe["saved_uncached"]],
        [saved, 2 * saved]
    );
}

#[test]
fn unused_tools_are_those_always_declared_and_never_called() {
    let function =
        |name| json!({"type": "function", "name": name, "parameters": {"type": "object"}});
    let custom = json!({"type": "custom", "name": "patch", "description": words(300)});
    let call =
        |name| json!({"type": "function_call", "call_id": "c", "name": name, "arguments": "{}"});
    let request = |extra, conversation: u32| {
        let tools = json!([
            function("called"),
            function("called_last"),
            function(extra),
            custom
        ]);
        json!({"tools": tools, "input": [{"role": "user", "content": conversation.to_string()}, call("called")]})
    };
    let last = json!({"output": [call("called_last")], "tools": [custom]});
    let mut lines = vec![exchange(
        "/v1/responses",
        request("sometimes", 0),
        json!({}),
    )];
    lines.extend((1..10).map(|n| exchange("/v1/responses", request("at_times", n), last.clone())));
    assert_eq!(report(&lines[1..])["unused_tools"], json!({}));
    let report = report(&lines);
    let unused = report["unused_tools"].as_object().unwrap();
    assert_eq!(Vec::from_iter(unused.keys()), ["patch"]);
    assert!(
        (3000..3200).contains(&unused["patch"].as_u64().unwrap()),
        "{unused:?}"
    );
}

#[test]
fn requests_whose_history_the_server_holds_are_not_judged() {
    let said = json!([{"role": "user", "content": "Go on"}]);
    let thread = json!({"type": "continue", "previous_message_id": "m"});
    for (path, request) in [
        (
            "/v1/responses",
            json!({"input": said, "previous_response_id": "r"}),
        ),
        ("/v1/responses", json!({"input": said, "conversation": "c"})),
        ("/v1/messages", json!({"messages": said, "thread": thread})),
        (
            "/v1/interactions",
            json!({"input": "Go on", "previous_interaction_id": "i"}),
        ),
    ] {
        // The same words twice, which would be one conversation with a miss.
        let lines = [8000, 0].map(|cached| {
            let usage = json!({
                "input_tokens": 9000, "input_tokens_details": {"cached_tokens": cached}, "cache_read_input_tokens": cached,
                "total_input_tokens": 9000, "total_cached_tokens": cached,
            });
            exchange(path, request.clone(), json!({"usage": usage}))
        });
        let report = report(&lines);
        assert_eq!(report["unjudged"], json!({"held_history": 2}), "{request}");
        assert_eq!(report["cache"]["misses"], json!([]));
        assert_eq!(report["cache"]["cached"], 8000);
        let text = output(&["report", "-"], json_lines(&lines));
        assert!(text.contains("2 requests, whose history the server holds"));
        assert!(text.contains("No finding in what could be judged"));
    }
}

#[test]
fn guarded_results_come_with_the_setting_and_its_risk() {
    let report = report(&[json!({"messages": turn("c", "read_file", "{}", PRETTY)})]);
    assert_eq!(
        report["guarded_tools"],
        json!({"read_file": tokens(PRETTY) - tokens(TIGHT)})
    );
    let advice = report["findings"][0]["advice"].as_str().unwrap();
    assert!(
        advice.contains(r#"{"compact_tools":["read_file"]}"#) && advice.contains("edit"),
        "{advice}"
    );
}

#[test]
fn the_page_has_a_chart_for_each_conversation_and_users_text_stays_text() {
    const MARKUP: &str = "<script src=//a.test>\u{1b}[2J";
    let tool =
        json!({"type": "function", "function": {"name": MARKUP, "parameters": {"type": "object"}}});
    let request =
        json!({"model": MARKUP, "tools": [tool], "messages": [{"role": "user", "content": "Hi"}]});
    let (odd, page) = (
        file("odd.json", request.to_string()),
        file("report.html", ""),
    );
    let text = output(&["report", "--html", &page, &odd], "");
    assert!(
        text.contains("<script") && !text.contains('\u{1b}'),
        "{text}"
    );
    let html = std::fs::read_to_string(&page).unwrap();
    assert!(
        html.contains("&lt;script") && !html.contains("<script") && !html.contains("http:"),
        "{html}"
    );

    output(&["report", "--html", &page, RECORDING], "");
    let html = std::fs::read_to_string(&page).unwrap();
    let marks = [
        "label=\"Tokens by turn",
        "class=\"mark miss\"",
        "class=\"mark cut\"",
        "<path class=\"window\"",
    ];
    assert_eq!(marks.map(|mark| html.matches(mark).count()), [4, 2, 1, 1]);
}

#[test]
fn a_har_file_gives_its_requests_to_models() {
    let entry = |time: &str, turn, content: Value| {
        let request = json!({"method": "POST", "url": "https://a.test/v1/messages?beta=true", "postData": {"text": claude("x", turn).to_string()}});
        json!({"startedDateTime": time, "time": 900.5, "request": request, "response": {"status": 200, "content": content}})
    };
    let usage = claudes_usage(0, 9000).to_string();
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &usage);
    let har = json!({"log": {"version": "1.2", "entries": [
        {"request": {"method": "GET", "url": "https://a.test/logo.png"}, "response": {"status": 200}},
        entry("2026-03-04T10:00:00.000+01:00", 1, json!({"mimeType": "application/json", "text": usage})),
        entry("2026-03-04T09:10:00Z", 2, json!({"text": encoded, "encoding": "base64"})),
    ]}});
    let saved = as_people_save_it(&format!("{har:#}").replace('\n', "\r\n"));
    for content in saved.into_iter().chain([har.to_string().into_bytes()]) {
        assert_eq!(
            replayed(&[&file("a.har", content)]),
            json!([["clear", null], ["clear", "expired"]])
        );
    }
}

#[test]
fn a_batchs_requests_and_results_are_paired_by_id_in_any_order() {
    let body = |size| json!({"model": "m", "messages": [{"role": "user", "content": words(size)}]});
    let openai = [
        json_lines(&[("a", 1000), ("b", 10)].map(|(id, size)| json!({"custom_id": id, "method": "POST", "url": CHAT, "body": body(size)}))),
        json_lines(&["b", "a"].map(|id| json!({"custom_id": id, "response": {"status_code": 200, "body": {"usage": {"prompt_tokens": 20}}}}))),
    ];
    let anthropic = [
        json!({"requests": [{"custom_id": "a", "params": body(1000)}, {"custom_id": "b", "params": body(10)}]}).to_string(),
        json_lines(&["b", "a"].map(|id| json!({"custom_id": id, "result": {"type": "succeeded", "message": {"usage": {"input_tokens": 20}}}}))),
    ];
    for [requests, results] in [openai, anthropic] {
        let (requests, results) = (
            file("batch-in.jsonl", requests),
            file("batch-out.jsonl", results),
        );
        let (clear, cut, unknown) = (
            json!(["clear", null]),
            json!(["cut", null]),
            json!(["unknown", null]),
        );
        assert_eq!(replayed(&[&requests, &results]), json!([cut, clear]));
        assert_eq!(replayed(&[&results, &requests]), json!([cut, clear]));
        assert_eq!(replayed(&[&requests]), json!([unknown, unknown]));
        assert!(
            run(&["replay", &results], "")
                .2
                .contains("name one batch's input and output together")
        );
    }
}

#[test]
fn a_status_reads_as_tools_for_tables_write_it() {
    let line = |status: Value| {
        let mut line = exchange(
            CHAT,
            parse(&noisy()),
            json!({"usage": {"prompt_tokens": 900}}),
        );
        (line["status"], line["version"]) = (status, json!(1.0));
        run(&["replay", "-"], line.to_string())
    };
    assert_eq!(line(json!(200)).0, 0);
    assert_eq!(
        [line(json!(200.0)), line(json!("200"))],
        [line(json!(200)), line(json!(200))]
    );
    assert!(
        line(json!("OK"))
            .2
            .contains("`status` must be a whole number")
    );
}

#[test]
fn batches_with_the_same_ids_are_paired_by_their_files_names_or_not_at_all() {
    let input = |name: &str, size| {
        file(name, json!({"custom_id": "1", "url": CHAT, "body": {"messages": [{"role": "user", "content": words(size)}]}}).to_string())
    };
    let output = |name: &str, size: usize| {
        file(name, json!({"custom_id": "1", "response": {"status_code": 200, "body": {"usage": {"prompt_tokens": size}}}}).to_string())
    };
    let (small, large) = (
        input("may-requests.jsonl", 20),
        input("june-requests.jsonl", 400),
    );
    let named = [
        &*small,
        &output("june-results.jsonl", 408),
        &large,
        &output("may-results.jsonl", 28),
    ];
    assert_eq!(replayed(&named), json!([["clear", null], ["clear", null]]));
    let (status, out, _) = run(
        &["replay", &large, &output("batch_x7.jsonl", 28), &small],
        "",
    );
    assert_eq!(
        (
            status,
            String::from_utf8(out)
                .unwrap()
                .matches("\"unknown\"")
                .count()
        ),
        (1, 2)
    );
}

#[test]
fn a_har_files_response_may_be_in_chunks() {
    let usage = r#"{"usage":{"prompt_tokens":17}}"#;
    let (start, end) = usage.split_at(10);
    let encoded =
        [start, end].map(|part| base64::Engine::encode(&base64::prelude::BASE64_STANDARD, part));
    let hex = [start, end].map(|part| {
        part.bytes()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    });
    for content in [
        json!({"encoding": "base64", "text": json!(encoded).to_string()}),
        json!({"_isBinary": true, "text": json!(hex).to_string()}),
        json!({"text": format!("a\r\n{start}\r\n{:x}\r\n{end}\r\n0\r\n\r\n", end.len())}),
        json!({"text": usage}),
    ] {
        let response = json!({"status": 200, "headers": [{"name": "Transfer-Encoding", "value": "chunked"}], "content": content});
        let entry = json!({"request": {"method": "POST", "url": CHAT, "postData": {"text": "{}"}}, "response": response});
        assert!(
            output(
                &["replay", "-"],
                json!({"log": {"entries": [entry]}}).to_string()
            )
            .contains("\"processed\":17")
        );
    }
}

#[test]
fn a_cause_whose_place_moves_is_one_finding() {
    let mut history = Vec::new();
    let lines: Vec<Value> = (0..6).map(|turn| {
        let question = format!("Is berth {turn} free?");
        let newest = json!({"role": "user", "content": format!("{question} Be brief.")});
        let request = json!({"cache_control": {}, "messages": ([history.clone(), vec![newest]].concat())});
        history.extend([json!({"role": "user", "content": question}), json!({"role": "assistant", "content": format!("{turn} is.")})]);
        exchange("/v1/messages", request, claudes_usage(0, 9000))
    }).collect();
    let misses = &report(&lines)["cache"]["misses"];
    assert_eq!(
        (misses.as_array().unwrap().len(), &misses[0]["changed_at"]),
        (1, &json!("messages"))
    );
}

#[test]
fn no_command_writes_over_a_file_that_it_did_not_write() {
    let recording = std::fs::read_to_string(RECORDING).unwrap();
    let (first, settings) = (
        file("kept.jsonl", &recording),
        file("kept.json", r#"{"profile": "lean"}"#),
    );
    for arguments in [
        &["report", "--html", &first, RECORDING][..],
        &["report", &first, "--html", &first],
        &[
            "proxy",
            "--upstream",
            "http://127.0.0.1:9",
            "--listen",
            "127.0.0.1:0",
            "--record",
            &settings,
        ],
    ] {
        let (status, _, message) = run(arguments, "");
        assert!(
            status == 1 && message.contains("something else"),
            "{message}"
        );
    }
    assert_eq!(std::fs::read_to_string(first).unwrap(), recording);
}
