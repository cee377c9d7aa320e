//! Counts that fall with no cut, cuts that are easy to miss, and what a detector says once.

use crate::cuts::words;
use crate::support::*;
use promptpress::cut::{Detector, Notice, Outcome, Part, Verdict};
use promptpress::{Profile, Settings};
use serde_json::{Value, json};

const OLLAMA: &str = "/api/chat";

fn says(role: &str, size: usize) -> Value {
    json!({"role": role, "content": words(size)})
}

fn exchange(
    detector: &Detector,
    path: &str,
    body: &str,
    status: u16,
    headers: &[(&str, &str)],
    response: &[u8],
) -> Verdict {
    let route = detector.settings().admit("POST", path, []).unwrap();
    let mut watch = detector.begin(&route, body.as_bytes());
    watch.respond(
        status,
        headers
            .iter()
            .map(|(name, value)| (*name, value.as_bytes())),
    );
    for piece in response.chunks(5) {
        watch.feed(piece);
    }
    watch.finish().clone()
}

fn usage(size: u64) -> Value {
    json!({"usage": {"prompt_tokens": size, "input_tokens": size}, "done": true, "prompt_eval_count": size})
}

/// The verdict on the last of a conversation's requests, each with its count.
fn last(path: &str, turns: &[(Value, u64)]) -> Verdict {
    let detector = Detector::default();
    let judge = |(body, size): &(Value, u64)| {
        exchange(
            &detector,
            path,
            &body.to_string(),
            200,
            &[],
            usage(*size).to_string().as_bytes(),
        )
    };
    turns.iter().map(judge).collect::<Vec<_>>().pop().unwrap()
}

#[cfg(feature = "cli")]
#[test]
fn each_case_gives_its_right_result() {
    let cases: Vec<Value> = [
        include_str!("../verdicts/cases.jsonl"),
        include_str!("../verdicts/watch.jsonl"),
    ]
    .iter()
    .flat_map(|file| file.lines())
    .map(parse)
    .collect();
    assert_eq!(cases.len(), 63);
    for case in cases {
        let texts = |key: &str| -> Vec<&str> {
            case[key]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect()
        };
        let out =
            String::from_utf8(crate::cli::run(&texts("args"), case["input"].as_str().unwrap()).1)
                .unwrap();
        let is_right = texts("keeps").iter().all(|text| out.contains(text))
            && !texts("drops").iter().any(|text| out.contains(text));
        assert!(is_right && !out.is_empty(), "{}: {out}", case["name"]);
    }
}

#[test]
fn a_part_that_may_be_left_out_is_named_and_is_not_too_long() {
    let tools = json!([{"function": {"name": "t"}}]);
    for (body, part) in [
        (
            json!({"messages": [says("developer", 900), says("user", 9)]}),
            Part::Developer,
        ),
        (
            json!({"messages": [says("user", 9), says("developer", 900), says("user", 9)]}),
            Part::Developer,
        ),
        (
            json!({"messages": [says("system", 9), says("user", 9), says("system", 900)]}),
            Part::LaterSystem,
        ),
        (
            json!({"messages": [says("system", 900), says("user", 9), says("tool", 9)], "tools": tools}),
            Part::SystemAndTools,
        ),
        (
            json!({"messages": [says("user", 9), says("tool", 900), says("user", 9)]}),
            Part::ToolResults,
        ),
    ] {
        for path in [OLLAMA, CHAT] {
            let verdict = last(path, &[(body.clone(), 40)]);
            assert_eq!(
                (verdict.outcome.reason(), verdict.omitted),
                (Some("omitted"), Some(part))
            );
            assert!(!verdict.is_too_long() && verdict.to_string().contains("never saw"));
        }
        // Only a cut leaves exactly the window.
        assert!(last(OLLAMA, &[(body.clone(), 512)]).is_cut(), "{body}");

        let mut longer = body;
        longer["messages"]
            .as_array_mut()
            .unwrap()
            .insert(1, says("user", 900));
        assert!(last(OLLAMA, &[(longer, 400)]).is_cut(), "{part}");
    }
}

#[test]
fn a_part_is_out_of_doubt_once_it_was_shown_in_the_same_place() {
    let messages = [
        says("system", 800),
        says("user", 200),
        says("tool", 9),
        says("user", 9),
        says("tool", 9),
    ];
    let turn = |count: usize, size| {
        (
            json!({"messages": messages[..count], "tools": [{"function": {"name": "t"}}]}),
            size,
        )
    };
    assert!(
        last(
            OLLAMA,
            &[turn(2, 1100), turn(3, 1120), turn(4, 1140), turn(5, 700)]
        )
        .is_cut()
    );
    assert_eq!(
        last(
            OLLAMA,
            &[turn(2, 1100), turn(3, 240), turn(4, 1140), turn(5, 280)]
        )
        .omitted,
        Some(Part::SystemAndTools)
    );

    let messages = [
        says("developer", 1000),
        says("user", 9),
        says("tool", 400),
        says("user", 9),
        says("tool", 900),
        says("user", 9),
    ];
    let turn = |count: usize, size| (json!({"messages": messages[..count]}), size);
    assert!(last(OLLAMA, &[turn(2, 1100), turn(4, 1550), turn(6, 1600)]).is_cut());
    assert_eq!(
        last(OLLAMA, &[turn(2, 1100), turn(4, 1120), turn(6, 1140)]).omitted,
        Some(Part::ToolResults)
    );
}

#[test]
fn what_does_not_reach_the_model_hides_no_cut() {
    let marked = json!({"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}});
    let user = |content: Value| json!({"role": "user", "content": content});
    let result = |content: Value| {
        user(json!([{"type": "tool_result", "tool_use_id": "c", "content": content}]))
    };
    for (path, first, second) in [
        (
            "/v1/messages",
            json!({"messages": [user(json!([marked]))]}),
            json!({"messages": [user(json!("Hi"))]}),
        ),
        (
            "/v1/messages",
            json!({"messages": [result(json!([marked]))]}),
            json!({"messages": [result(json!("Hi"))]}),
        ),
        (
            CHAT,
            json!({"tools": [{"function": {"name": "t"}, "cache_control": {}}]}),
            json!({"tools": [{"function": {"name": "t"}}]}),
        ),
        (
            "/v1/responses",
            json!({"input": "Hi"}),
            json!({"input": [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]}]}),
        ),
        (
            "/v1/messages",
            json!({"diagnostics": {"previous_message_id": null}}),
            json!({"diagnostics": {"previous_message_id": "m1"}}),
        ),
        (
            "/v1/responses",
            json!({"prompt_cache_options": {}, "client_metadata": 1}),
            json!({"prompt_cache_options": {"comparison_response_id": "r"}}),
        ),
    ] {
        assert!(
            last(path, &[(first.clone(), 3000), (second, 1000)]).is_cut(),
            "{first}"
        );
    }
}

#[test]
fn tools_that_change_in_mid_conversation_are_minified_and_end_the_comparison() {
    let tool = json!({"type": "function", "name": "t", "parameters": {"$comment": "c"}});
    let update = |tools: Value| json!({"input": [says("user", 9), {"type": "configuration_update", "tools": tools}]});
    let first = (json!({"input": [says("user", 9)]}), 3000);
    assert_eq!(
        last(
            "/v1/responses",
            &[first, (update(json!({"remove": ["t"]})), 100)]
        )
        .outcome,
        Outcome::Clear
    );
    let body = update(json!({"add": [{"definition": tool}], "replace": [{"definition": tool}]}));
    let (_, report) = rewrite_as(
        promptpress::Format::OpenAiResponses,
        Profile::Safe,
        &body.to_string(),
    );
    assert_eq!(report.schemas.changed, 2);
}

#[test]
fn a_format_spoils_the_count_only_if_the_model_thinks() {
    let body =
        json!({"messages": [says("user", 200), says("user", 9)], "format": "json"}).to_string();
    for (message, is_cut) in [
        (json!({"thinking": "Hm"}), false),
        (json!({"content": "{}"}), true),
    ] {
        let (detector, mut first) = (Detector::default(), usage(900));
        first["message"] = message;
        exchange(
            &detector,
            OLLAMA,
            &body,
            200,
            &[],
            first.to_string().as_bytes(),
        );
        assert_eq!(
            exchange(
                &detector,
                OLLAMA,
                &body,
                200,
                &[],
                usage(300).to_string().as_bytes()
            )
            .is_cut(),
            is_cut
        );
    }
}

#[test]
fn a_repeated_key_proves_nothing() {
    let long = json!([says("user", 900)]);
    for rest in [
        r#""messages":[]"#,
        r#""messages":[{"content":"Hi"}]"#,
        r#""model":"m","Messages":null"#,
    ] {
        let body = format!(r#"{{"messages":{long},{rest}}}"#);
        let verdict = exchange(
            &Detector::default(),
            OLLAMA,
            &body,
            200,
            &[],
            usage(9).to_string().as_bytes(),
        );
        assert_eq!(verdict.outcome.reason(), Some("no_bound"), "{rest}");
    }
}

#[test]
fn embeddings_are_judged_and_never_anchor() {
    for path in ["/api/embed", "/v1/embeddings"] {
        let documents = json!({"input": [words(9), words(3000)]});
        assert!(
            last(path, &[(documents, 2057)])
                .to_string()
                .ends_with("before you embed them")
        );
        let short = json!({"input": "Hi"});
        assert_eq!(
            last(path, &[(short.clone(), 900), (short, 2)]).outcome,
            Outcome::Clear
        );
    }
}

#[test]
fn refusals_give_the_prompts_size_and_never_the_replys() {
    for (message, prompt, window) in [
        (
            "This model's maximum context length is 4097 tokens. However, you requested 5000 tokens (4000 in the messages, 1000 in the completion).",
            Some(4000),
            Some(4097),
        ),
        (
            "This endpoint's maximum context length is 8192 tokens. However, you requested about 9463 tokens (1463 of text input, 8000 in the output).",
            Some(1463),
            Some(8192),
        ),
        (
            "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300,123 tokens. context_length_exceeded",
            Some(300_123),
            Some(272_000),
        ),
        (
            "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000, decrease input length",
            Some(199_000),
            Some(200_000),
        ),
        (
            "prompt token count of 130000 exceeds the limit of 128000",
            Some(130_000),
            Some(128_000),
        ),
        (
            "Your request exceeded model token limit: 262144",
            None,
            Some(262_144),
        ),
        (
            "Current length is 9000 while limit is 8192",
            Some(9000),
            Some(8192),
        ),
        (
            "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens",
            Some(5000),
            Some(4096),
        ),
        (
            "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)",
            Some(15028),
            Some(7424),
        ),
    ] {
        let error = json!({"error": {"message": message}})
            .to_string()
            .replace('<', "\\u003c");
        let verdict = exchange(&Detector::default(), CHAT, "{}", 400, &[], error.as_bytes());
        assert_eq!(
            (verdict.outcome, verdict.expected, verdict.window),
            (Outcome::Overflow, prompt, window),
            "{message}"
        );
    }
    for message in [
        "context deadline exceeded",
        "Request too large on tokens per min: the input token count exceeds the limit",
        "max_tokens is too large: 9000. This model supports at most 4096 completion tokens",
    ] {
        let verdict = exchange(
            &Detector::default(),
            CHAT,
            "{}",
            400,
            &[],
            message.as_bytes(),
        );
        assert_eq!(verdict.outcome.reason(), Some("server_error"), "{message}");
    }
}

#[cfg(feature = "compression")]
#[test]
fn brotli_and_zstd_are_read() {
    let text = usage(100).to_string();
    // One block of Brotli that is stored as it is, and then the empty last one.
    let length = (text.len() as u32 - 1) << 4 | 1 << 20;
    let brotli = [&length.to_le_bytes()[..3], text.as_bytes(), &[3]].concat();
    for (encoding, bytes) in [
        ("br", brotli),
        ("zstd", zstd::encode_all(text.as_bytes(), 0).unwrap()),
    ] {
        let body = json!({"messages": [says("user", 900)]}).to_string();
        assert!(
            exchange(
                &Detector::default(),
                CHAT,
                &body,
                200,
                &[("content-encoding", encoding)],
                &bytes
            )
            .is_cut(),
            "{encoding}"
        );
    }
}

#[test]
fn the_usage_that_we_asked_for_goes_and_the_timings_stay() {
    let detector = Detector::new(Settings::new().ask_for_usage(true));
    let mut watch = detector.begin(
        &detector.settings().admit("POST", CHAT, []).unwrap(),
        br#"{"stream":true}"#,
    );
    watch.respond(200, [("content-type", &b"text/event-stream"[..])]);
    let event =
        r#"data: {"choices":[],"id":"c","usage":{"prompt_tokens":9},"timings":{"prompt_n":9}}"#;
    assert_eq!(
        *watch.feed(format!("{event}\n\n").as_bytes()),
        *b"data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":null}],\"id\":\"c\",\"timings\":{\"prompt_n\":9}}\n\n"
    );
}

#[test]
fn missing_protection_is_told_once() {
    let detector = Detector::new(Settings::new().prevent_cut(true));
    let notices = |path| {
        exchange(
            &detector,
            path,
            "{}",
            200,
            &[("content-type", "text/event-stream")],
            b"data: {\"system_fingerprint\":\"fp_ollama\"}\n\ndata: [DONE]\n\n",
        )
        .notices
    };
    assert_eq!(
        notices(CHAT),
        [Notice::CannotPreventCut, Notice::StreamWithoutUsage]
    );
    assert_eq!(notices("/v1/messages"), []);
}

#[test]
fn a_model_that_is_replaced_under_its_name_gives_no_cut() {
    let first = json!({"messages": [says("user", 5)]});
    let second = json!({"messages": [says("user", 5), says("assistant", 5), says("user", 5)]});
    // The first model had a long system text of its own.
    assert_eq!(
        last(OLLAMA, &[(first, 900), (second, 40)]).outcome,
        Outcome::Clear
    );
}

#[test]
fn on_ollama_clear_needs_evidence_and_the_reply_needs_room() {
    let judge = |extra: Value, prompt: u64, reply: u64| {
        let mut body = json!({"options": {"num_ctx": 512}, "messages": vec![json!({"role": "user", "content": "字句".repeat(20)}); 9]});
        body.as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        let response = json!({"done": true, "prompt_eval_count": prompt, "eval_count": reply});
        let verdict = exchange(
            &Detector::default(),
            OLLAMA,
            &body.to_string(),
            200,
            &[],
            response.to_string().as_bytes(),
        );
        (verdict.outcome.name(), verdict.outcome.reason())
    };
    assert_eq!(judge(json!({}), 490, 2), ("unknown", Some("unproven")));
    assert_eq!(judge(json!({}), 300, 2), ("clear", None));
    assert_eq!(judge(json!({"truncate": false}), 490, 22), ("clear", None));
    assert_eq!(
        judge(json!({"truncate": false}), 490, 23),
        ("cut", Some("reply"))
    );
}

#[test]
fn a_reply_that_overruns_a_stated_window_is_a_cut_on_any_server() {
    let judge = |path: &str, body: &Value, response: Value| {
        let detector = Detector::new(Settings::new().window(256));
        let (body, response) = (body.to_string(), response.to_string());
        let verdict = exchange(&detector, path, &body, 200, &[], response.as_bytes());
        (verdict.outcome.name(), verdict.outcome.reason())
    };
    let usage = |reply: u64| {
        let counts = json!({"prompt_tokens": 200, "completion_tokens": reply, "input_tokens": 200, "output_tokens": reply});
        json!({"usage": counts, "usageMetadata": {"promptTokenCount": 200, "candidatesTokenCount": reply}})
    };
    const GEMINI: &str = "/v1beta/models/m:generateContent";
    const COMPLETIONS: &str = "/v1/completions";
    let (cut, clear) = (("cut", Some("reply")), ("clear", None));
    let chat = json!({"messages": [says("user", 9)]});
    let contents = json!([{"role": "user", "parts": [{"text": "Hi"}]}]);
    for (path, body) in [
        (CHAT, &chat),
        ("/v1/messages", &chat),
        ("/v1/responses", &json!({"input": "Hi"})),
        (COMPLETIONS, &json!({"prompt": "Hi"})),
        (GEMINI, &json!({"contents": contents})),
    ] {
        assert_eq!(judge(path, body, usage(56)), clear, "{path}");
        assert_eq!(judge(path, body, usage(57)), cut, "{path}");
    }
    // Each of several replies has the window to itself.
    for (path, body) in [
        (CHAT, json!({"n": 3, "messages": [says("user", 9)]})),
        (COMPLETIONS, json!({"n": 3, "prompt": "Hi"})),
        (COMPLETIONS, json!({"prompt": ["Hi", "Ho"]})),
        (
            GEMINI,
            json!({"contents": contents, "generationConfig": {"candidateCount": 3}}),
        ),
    ] {
        assert_eq!(judge(path, &body, usage(150)), clear, "{body}");
    }
    // A gateway may have counted the cached tokens twice. llama.cpp's timings show that it has not.
    let mut cached = usage(57);
    cached["usage"]["prompt_tokens_details"] = json!({"cached_tokens": 80});
    assert_eq!(
        judge(CHAT, &chat, cached.clone()),
        ("unknown", Some("unproven"))
    );
    cached["timings"] = json!({"cache_n": 80, "prompt_n": 120});
    assert_eq!(judge(CHAT, &chat, cached), cut);
}

#[test]
fn a_cut_holds_under_every_reading_of_the_usage() {
    let turns = |usages: &[Value]| {
        let (detector, mut messages) = (Detector::default(), vec![says("user", 900)]);
        let verdicts = usages.iter().map(|usage| {
            messages.push(says("user", 5));
            let (body, response) = (json!({"messages": messages}), json!({"usage": usage}));
            exchange(
                &detector,
                CHAT,
                &body.to_string(),
                200,
                &[],
                response.to_string().as_bytes(),
            )
            .outcome
            .name()
        });
        verdicts.collect::<Vec<_>>()
    };
    let usage = |prompt: u64, cached: u64| json!({"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": cached}});
    // Left out, counted twice, and then a real cut.
    assert_eq!(
        turns(&[
            usage(600, 400),
            usage(2000, 990),
            usage(1020, 0),
            usage(300, 100)
        ]),
        ["clear", "clear", "clear", "cut"]
    );
}
