//! What is allocated. This is a program of its own, because counting replaces the allocator.

use allocation_counter::measure;
use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, Response};
use http_body_util::Full;
use promptpress::cut::{Detector, Doubt, Outcome};
use promptpress::{
    FoldMessages, Format, Profile, PromptPressLayer, Reason, Report, Rewriter, Route, Settings,
};
use serde_json::{Value, json};
use std::cell::Cell;
use std::io::Write;
use tower::{Layer, ServiceExt};

const MB: u64 = 1 << 20;

fn body(results: usize, result: &str) -> String {
    let call = json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get", "arguments": "{}"}}]});
    let turn = format!(
        "{call},{}",
        json!({"role": "tool", "tool_call_id": "c", "content": result})
    );
    format!(r#"{{"messages":[{}]}}"#, vec![turn; results].join(","))
}

fn chat() -> Route {
    Route::new(Format::OpenAiChat)
}

/// A call of `get` and its result. The result has one block for each text.
fn turn(format: Format, texts: &[&str]) -> String {
    let blocks = |kind: &str| -> Vec<Value> {
        texts
            .iter()
            .map(|text| json!({"type": kind, "text": text}))
            .collect()
    };
    let pair = match format {
        Format::OpenAiResponses => [
            json!({"type": "function_call", "call_id": "c", "name": "get"}),
            json!({"type": "function_call_output", "call_id": "c", "output": blocks("input_text")}),
        ],
        Format::GeminiInteractions => [
            json!({"type": "function_call", "id": "c", "name": "get"}),
            json!({"type": "function_result", "call_id": "c", "result": blocks("text")}),
        ],
        Format::Anthropic => [
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "get"}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": blocks("text")}]}),
        ],
        Format::Gemini => {
            let calls = vec![json!({"functionCall": {"name": "get"}}); texts.len()];
            let result =
                |text| json!({"functionResponse": {"name": "get", "response": {"output": text}}});
            [
                json!({"role": "model", "parts": calls}),
                json!({"parts": texts.iter().map(result).collect::<Value>()}),
            ]
        }
        Format::BedrockConverse => {
            let content: Value = texts.iter().map(|text| json!({"text": text})).collect();
            [
                json!({"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "get"}}]}),
                json!({"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": content}}]}),
            ]
        }
        _ => [
            json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get"}}]}),
            json!({"role": "tool", "tool_call_id": "c", "content": blocks("text")}),
        ],
    };
    format!("{},{}", pair[0], pair[1])
}

fn history(format: Format, turns: &[String]) -> String {
    let key = match format {
        Format::OpenAiResponses | Format::GeminiInteractions => "input",
        Format::Gemini => "contents",
        _ => "messages",
    };
    format!(r#"{{"{key}":[{}]}}"#, turns.join(","))
}

/// Bodies of about this size, in the shapes that take most memory.
fn heavy_bodies(format: Format, bytes: usize) -> Vec<(&'static str, String)> {
    const SMALL: &str = "{\n  \"id\": 7\n}";
    let results = |texts: &[&str]| {
        history(
            format,
            &texts
                .iter()
                .map(|text| turn(format, &[text]))
                .collect::<Vec<_>>(),
        )
    };
    let lines =
        |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let records = |record: Value, each: usize| json!(vec![record; bytes / each]);
    let short_lines = lines(bytes / 16, &|n| format!("{:x}\n", n * 7919 % 1_000_003));
    let log = lines(bytes / 90, &|n| {
        format!("worker {n} has started and waits for a job\n")
    });
    let mut bodies = vec![
        ("small results", results(&vec![SMALL; bytes / 170])),
        (
            "small blocks",
            history(format, &[turn(format, &vec![SMALL; bytes / 50])]),
        ),
        (
            "indented JSON",
            results(&[&format!(
                "{:#}",
                records(json!({"state": "shipped on time"}), 48)
            )]),
        ),
        (
            "records",
            results(&[&records(json!({"id": 1, "name": "n0"}), 27).to_string()]),
        ),
        ("numbers", results(&[&records(json!(7), 2).to_string()])),
        (
            "text",
            results(&[&"a \"line\" of a log \n[1, 2]\n".repeat(bytes / 30)]),
        ),
        (
            "short lines",
            results(&[&short_lines, &format!("x\n{short_lines}"), "end"]),
        ),
        ("a log twice", results(&[&log, &format!("x\n{log}"), "end"])),
        (
            "wrapped text",
            results(&[&json!({"output": log.repeat(2), "code": 0}).to_string()]),
        ),
        (
            "matches",
            results(&[&lines(bytes / 30, &|n| {
                format!("src/part{}/mod.rs:{n}:x\n", n / 3)
            })]),
        ),
        (
            "a tree",
            results(&[&lines(bytes / 14, &|n| format!("\t- {:x}\n", n % 5000))]),
        ),
        (
            "printed records",
            results(&[&format!(
                "[{}]",
                vec!["{'id': 1, 'name': 'n0'}"; bytes / 25].join(", ")
            )]),
        ),
        (
            "linked records",
            results(&[&(0..bytes / 60)
                .map(|id| json!({"id": id, "url": format!("https://example.test/items/{id}")}))
                .collect::<Value>()
                .to_string()]),
        ),
    ];
    if format == Format::Gemini {
        let keyed: Value = (0..bytes / 14).map(|n| (format!("k{n}"), "a ")).collect();
        for response in [json!({"rows": vec!["a "; bytes / 5]}), keyed] {
            let result =
                json!({"parts": [{"functionResponse": {"name": "get", "response": response}}]});
            bodies.push(("many strings", history(format, &[result.to_string()])));
        }
    }
    bodies
}

#[test]
fn the_peak_is_a_few_times_the_body_itself_included() {
    let small = Format::ALL.iter().map(|&format| (format, 100_000));
    let large = [(Format::Gemini, 1_000_000)];
    let mut faults = Vec::new();
    for (format, bytes) in small.chain(large) {
        let route = Route::new(format);
        for (kind, body) in heavy_bodies(format, bytes) {
            for (profile, most) in [
                (Profile::Safe, 3.0),
                (Profile::Lean, 6.0),
                (Profile::Dense2, 6.0),
            ] {
                let rewriter = Rewriter::new(Settings::from(profile).max_result_bytes(usize::MAX));
                let detector = Detector::default();
                let used = measure(|| {
                    drop(detector.begin(&route, &rewriter.rewrite(&route, body.as_bytes()).body))
                });
                let times = 1.0 + used.bytes_max as f64 / body.len() as f64;
                if times > most {
                    faults.push(format!(
                        "{profile}, {format}, {kind}, {bytes}: {times:.2} times"
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// With signed thinking and our markers, the server may refuse our body. So the layer keeps the client's beside it.
#[test]
fn the_peak_holds_for_a_request_that_is_kept_and_sent_again() {
    const START: &str = r#"{"model":"claude-x","tools":[{"name":"t","input_schema":{"$comment":"c"}}],"messages":[
        {"role":"user","content":"Hi"},
        {"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s"}]},"#;
    const REFUSAL: &str = r#"{"error":{"message":"cache_control is not permitted"}}"#;
    let mut faults = Vec::new();
    for (kind, body) in heavy_bodies(Format::Anthropic, 100_000) {
        let body = body.replacen(r#"{"messages":["#, START, 1);
        for (profile, most) in [
            (Profile::Safe, 3.0),
            (Profile::Lean, 6.0),
            (Profile::Dense2, 6.0),
        ] {
            let layer = PromptPressLayer::with_settings(Settings::from(profile).mark_cache(true));
            let send = |body: &str| {
                let calls = Cell::new(0);
                let server = tower::service_fn(async |_| {
                    let status = if calls.replace(calls.get() + 1) == 0 {
                        400
                    } else {
                        200
                    };
                    Response::builder().status(status).body(REFUSAL.to_owned())
                });
                let request = Request::post("/v1/messages")
                    .body(Full::new(Bytes::copy_from_slice(body.as_bytes())));
                layer.layer(server).oneshot(request.unwrap()).now_or_never();
                calls.get()
            };
            // The detector makes its tables for the first request.
            send("{\"messages\":[{\"role\":\"user\",\"content\":\"First\"}]}");
            let used = measure(|| assert_eq!(send(&body), 2, "{kind}"));
            let times = used.bytes_max as f64 / body.len() as f64;
            if times > most {
                faults.push(format!("{profile}, {kind}: {times:.2} times"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_peak_of_a_repair_of_messages_is_at_most_ten_times_the_body() {
    const LATER: &str = r#"{"role":"user","content":"Hi"},{"role":"system","content":"Be brief"}"#;
    let layer =
        PromptPressLayer::with_settings(Settings::new().fold_messages(FoldMessages::Always));
    let send = |body: &str| {
        let server = tower::service_fn(async |_| Response::builder().body(String::new()));
        let request = Request::post("/v1/chat/completions")
            .body(Full::new(Bytes::copy_from_slice(body.as_bytes())));
        let response = layer.layer(server).oneshot(request.unwrap()).now_or_never();
        let response = response.unwrap().unwrap();
        assert!(
            response
                .extensions()
                .get::<Report>()
                .unwrap()
                .repaired
                .folded
                > 0
        );
    };
    let many = |count| history(Format::OpenAiChat, &vec![LATER.to_owned(); count]);
    send(&many(1));
    let mut bodies = heavy_bodies(Format::OpenAiChat, 100_000);
    bodies.extend([
        ("many messages", many(1500)),
        ("ten times as many", many(15_000)),
    ]);
    for (kind, body) in bodies {
        let body = body.replacen('[', &format!("[{LATER},"), 1);
        let times = measure(|| send(&body)).bytes_max as f64 / body.len() as f64;
        assert!(times <= 10.0, "{kind}: {times:.2} times");
    }
}

#[test]
fn plain_talk_is_not_kept() {
    let talk = history(
        Format::OpenAiChat,
        &vec![r#"{"role":"user","content":"Yes, please go on."}"#.to_owned(); 200_000],
    );
    let detector = Detector::default();
    let used = measure(|| {
        drop(detector.begin(
            &chat(),
            &Rewriter::default().rewrite(&chat(), talk.as_bytes()).body,
        ))
    });
    assert!(used.bytes_max < MB, "{used:?}");
}

#[test]
fn clean_results_and_images_are_not_copied() {
    let image = json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": "QUJD".repeat(1 << 20)}}]});
    let text = body(3, &"a \"clean\" line\n".repeat(1 << 16));
    let compact = body(
        3,
        &json!(vec![json!({"a b": "c, \"d\": e"}); 1 << 16]).to_string(),
    );
    for body in [json!({"messages": [image]}).to_string(), text, compact] {
        let rewriter = Rewriter::default();
        let used = measure(|| assert!(!rewriter.rewrite(&chat(), body.as_bytes()).report.changed));
        assert!(used.bytes_total < 8 << 10, "{used:?}");
    }
}

#[test]
fn an_ordinary_chunk_allocates_nothing() {
    for (format, chunk) in [
        (
            Format::OpenAiChat,
            "data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}],\"usage\":null}\n\n",
        ),
        (
            Format::Anthropic,
            "event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"delta\":{}}\n\n",
        ),
        (
            Format::OpenAiResponses,
            "data: {\"type\":\"response.output_text.delta\",\"delta\":\"Hi\"}\n\n",
        ),
        (
            Format::Gemini,
            "data: {\"candidates\":[{}],\"usageMetadata\":{\"promptTokenCount\":5}}\r\n\r\n",
        ),
        (
            Format::Ollama,
            "{\"message\":{\"content\":\"Hi\"},\"done\":false}\n",
        ),
    ] {
        let mut watch = Detector::default().begin(&Route::new(format), b"{}");
        let mut feed = |sizes: std::ops::Range<usize>| {
            sizes
                .flat_map(|size| chunk.as_bytes().chunks(size))
                .for_each(|piece| drop(watch.feed(piece)));
        };
        feed(1..2);
        assert_eq!(measure(|| feed(1..200)).count_total, 0, "{format}");
    }
}

#[test]
fn a_response_of_any_size_is_read_in_bounded_memory() {
    let filler = "x".repeat(1 << 16);
    for (start, end, outcome) in [
        (
            r#"data: {"response":{"output":""#,
            "\",\"usage\":{\"input_tokens\":7}},\"type\":\"response.completed\"}\n\n",
            Outcome::Clear,
        ),
        (
            r#"data: {"usage":""#,
            "",
            Outcome::Unknown(Doubt::BrokenStream),
        ),
    ] {
        let mut watch = Detector::default().begin(&Route::new(Format::OpenAiResponses), b"{}");
        let chunks = [start]
            .into_iter()
            .chain(std::iter::repeat_n(&*filler, 3000))
            .chain([end]);
        assert!(
            measure(|| chunks.for_each(|chunk| drop(watch.feed(chunk.as_bytes())))).bytes_max < MB
        );
        assert_eq!(watch.finish().outcome, outcome);
    }

    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(b"{\"a\":\"").unwrap();
    (0..1100).for_each(|_| bomb.write_all(filler.as_bytes()).unwrap());
    let (bomb, mut watch) = (
        bomb.finish().unwrap(),
        Detector::default().begin(&chat(), b"{}"),
    );
    watch.respond(200, [("content-encoding", &b"gzip"[..])]);
    assert!(measure(|| drop(watch.feed(&bomb))).bytes_max < MB);
    assert_eq!(
        watch.verdict().unwrap().outcome,
        Outcome::Unknown(Doubt::UnreadResponse)
    );
}

#[test]
fn the_anchors_stay_within_their_bytes() {
    let used = measure(|| {
        let detector = Detector::new(Settings::new().max_anchor_bytes(MB as usize));
        for number in 0..30_000 {
            let text = format!("{number} ").repeat(40);
            let body = json!({"messages": [{"role": "system", "content": text}, {"role": "user", "content": text}]});
            detector
                .begin(&chat(), body.to_string().as_bytes())
                .feed(br#"{"usage":{"prompt_tokens":999}}"#);
        }
    });
    assert!((MB / 8..MB).contains(&used.bytes_max), "{used:?}");
}

#[test]
fn input_past_a_limit_is_passed_over_with_its_reason() {
    let tools = |schema: &str, count| {
        format!(
            r#"{{"tools":[{}]}}"#,
            vec![format!(r#"{{"function":{{"name":"t","parameters":{schema}}}}}"#); count]
                .join(",")
        )
    };
    for (body, reason, items) in [
        (
            tools(
                &("{\"not\":".repeat(100_000) + "{}" + &"}".repeat(100_000)),
                1,
            ),
            Reason::TooDeep,
            1,
        ),
        (
            body(1, &("[ ".repeat(100_000) + &"]".repeat(100_000))),
            Reason::TooDeep,
            1,
        ),
        (body(1, &"[\n".repeat(100_000)), Reason::TooDeep, 1),
        (
            tools(r#"{"$comment":"c"}"#, 1_000_000),
            Reason::TooMany,
            990_000,
        ),
        (
            tools(&format!(r#"{{"enum":[{}0]}}"#, "0,".repeat(5_000_000)), 1),
            Reason::TooLarge,
            1,
        ),
    ] {
        let used = measure(|| {
            assert_eq!(
                Rewriter::default()
                    .rewrite(&chat(), body.as_bytes())
                    .report
                    .passed_over,
                [(reason, items)]
            )
        });
        assert!(
            used.bytes_max < body.len() as u64 + 16 * MB,
            "{reason}: {used:?}"
        );
    }
    let huge = vec![b' '; 200_000_000];
    let used = measure(|| {
        assert_eq!(
            Rewriter::default().rewrite(&chat(), &huge).report.skipped,
            Some(Reason::TooLarge)
        )
    });
    assert!(used.bytes_max < MB);
}
