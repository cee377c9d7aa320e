//! What is allocated. This is a program of its own, because counting replaces the allocator.

use allocation_counter::measure;
use promptpress::cut::{Detector, Doubt, Outcome};
use promptpress::{Format, Reason, Rewriter, Route, Settings};
use serde_json::json;
use std::io::Write;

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

#[test]
fn the_peak_is_at_most_three_times_the_body_itself_included() {
    let rewriter = Rewriter::new(Settings::new().max_result_bytes(usize::MAX));
    for bytes in [80_000, 30_000_000] {
        let talk = vec![r#"{"role":"user","content":"Yes, please go on."}"#; bytes / 47].join(",");
        for (kind, body) in [
            ("talk", format!(r#"{{"messages":[{talk}]}}"#)),
            ("small results", body(bytes / 170, "{\n  \"id\": 7\n}")),
            (
                "one JSON result",
                body(
                    1,
                    &format!(
                        "{:#}",
                        json!(vec![json!({"state": "shipped on time"}); bytes / 48])
                    ),
                ),
            ),
            (
                "one text result",
                body(1, &"a \"line\" of a log \n[1, 2]\n".repeat(bytes / 30)),
            ),
        ] {
            let detector = Detector::default();
            let used = measure(|| {
                drop(detector.begin(&chat(), &rewriter.rewrite(&chat(), body.as_bytes()).body))
            });
            let times = 1.0 + used.bytes_max as f64 / body.len() as f64;
            assert!(
                times <= 3.0,
                "{kind}, {} bytes: {times:.2} times",
                body.len()
            );
        }
    }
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
