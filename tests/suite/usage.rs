//! Reading the prompt's size from responses.

use base64::{Engine, prelude::BASE64_STANDARD};
use promptpress::cut::{Detector, Doubt, Outcome, Verdict, Watch};
use promptpress::{Format, Route, Settings};
use std::io::Write;

fn watch(format: Format, status: u16, encoding: &str) -> Watch {
    let mut watch = Detector::default().begin(&Route::new(format), b"{}");
    watch.respond(status, [("Content-Encoding", encoding.as_bytes())]);
    watch
}

fn read(format: Format, status: u16, response: impl AsRef<[u8]>) -> Verdict {
    let mut watch = watch(format, status, "");
    watch.feed(response.as_ref());
    watch.finish().clone()
}

pub fn sse(events: &[&str]) -> Vec<u8> {
    events
        .iter()
        .flat_map(|event| format!(": ping\nevent: e\ndata: {event}\n\n").into_bytes())
        .collect()
}

fn frame(header: &str, value: &str, payload: &str) -> Vec<u8> {
    let headers = [
        &[header.len() as u8],
        header.as_bytes(),
        &[7, 0, value.len() as u8],
        value.as_bytes(),
    ]
    .concat();
    let lengths = [16 + headers.len() + payload.len(), headers.len(), 0]
        .map(|length| (length as u32).to_be_bytes());
    [
        lengths.as_flattened(),
        &headers,
        payload.as_bytes(),
        b"{crc",
    ]
    .concat()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Responses that each state 700 tokens, among figures that must not be taken for it.
fn responses() -> Vec<(Format, Vec<u8>)> {
    let decoy =
        r#"{"choices":[{"delta":{"content":"\\\"usage\":{\"prompt_tokens\":1}}"}}],"usage":null}"#;
    let anthropic = [
        r#"{"type":"message_start","message":{"type":"message","usage":{"input_tokens":9999,"cache_read_input_tokens":600}}}"#,
        r#"{"type":"message_delta","usage":{"input_tokens":70,"cache_creation_input_tokens":30,"cache_read_input_tokens":null}}"#,
        r#"{"type":"message_stop"}"#,
    ];
    let invoke = anthropic.map(|event| {
        frame(
            ":event-type",
            "chunk",
            &format!(r#"{{"bytes":"{}","p":"x"}}"#, BASE64_STANDARD.encode(event)),
        )
    });
    let gemini = [
        r#"{"candidates":[{"content":{}}],"usageMetadata":{"promptTokenCount":5}}"#,
        r#"{"candidates":[{"content":{},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":700}}"#,
    ];
    let converse =
        r#"{"usage":{"inputTokens":100,"cacheReadInputTokens":400,"cacheWriteInputTokens":200}}"#;
    vec![
        (Format::OpenAiChat, "\u{feff} {\n \"usage\" : {\"prompt_tokens\": 700},\n \"x\": [{\"usage\": {\"prompt_tokens\": 1}}]\n}".into()),
        (Format::OpenAiChat, sse(&[decoy, r#"{"choices":[],"usage":{"prompt_tokens":700}}"#, "[DONE]"])),
        (Format::OpenAiChat, "data:{\"a\":{}\r\ndata: ,\"x_groq\":{\"usage\":{\"prompt_tokens\":700}}}\r\n\r\ndata: [DONE]".into()),
        (Format::OpenAiResponses, sse(&[r#"{"type":"response.incomplete","response":{"error":null,"usage":{"input_tokens":700}}}"#])),
        (Format::Anthropic, sse(&anthropic)),
        (Format::Anthropic, invoke.concat()),
        (Format::Anthropic, r#"{"usage":{"input_tokens":2000,"iterations":[{"type":"message","input_tokens":1300},{"type":"message","input_tokens":700}]}}"#.into()),
        (Format::Gemini, sse(&gemini)),
        (Format::Gemini, format!("[{}\n,\r\n{}]", gemini[0], gemini[1]).into()),
        (Format::GeminiInteractions, r#"{"steps":[{"usage":{"total_input_tokens":1},"error":{"code":3}}],"usage":{"total_input_tokens":700}}"#.into()),
        (Format::GeminiInteractions, sse(&[
            r#"{"event_type":"step.stop","usage":{"total_input_tokens":5},"step_usage":{"total_input_tokens":1}}"#,
            r#"{"event_type":"step.delta","delta":{"type":"text","text":"interaction.completed"}}"#,
            r#"{"interaction":{"usage":{"total_input_tokens":700,"total_cached_tokens":600}},"event_type":"interaction.completed"}"#,
        ])),
        (Format::BedrockConverse, converse.into()),
        (Format::BedrockConverse, [frame(":event-type", "messageStop", "{}"), frame(":event-type", "metadata", converse)].concat()),
        (Format::Ollama, "{\"message\":{\"content\":\"true\"},\"done\":false}\n{\"done\":true,\"prompt_eval_count\":700}\n".into()),
        (Format::Cohere, sse(&[r#"{"type":"message-end","delta":{"usage":{"billed_units":{"input_tokens":1},"tokens":{"input_tokens":700.0}}}}"#])),
    ]
}

#[test]
fn every_format_is_read_however_it_is_split_and_by_its_last_event() {
    for (format, plain) in responses() {
        for (encoding, response) in [("identity", plain.clone()), ("gzip", gzip(&plain))] {
            let halves = (0..response.len()).map(|at| vec![&response[..at], &response[at..]]);
            for chunks in halves.chain([response.chunks(1).collect()]) {
                let mut watch = watch(format, 200, encoding);
                chunks
                    .iter()
                    .for_each(|chunk| assert_eq!(*watch.feed(chunk), **chunk));
                let processed = watch.verdict().and_then(|verdict| verdict.processed);
                assert_eq!(
                    processed,
                    Some(700),
                    "{encoding} {} {}",
                    chunks[0].len(),
                    String::from_utf8_lossy(&plain)
                );
            }
        }
    }
}

#[test]
fn what_states_no_size_is_unknown() {
    let opening = r#"{"type":"message_start","message":{"usage":{"input_tokens":89}}}"#;
    for (format, status, response, doubt) in [
        (
            Format::OpenAiChat,
            200,
            sse(&["{}", "[DONE]"]),
            Doubt::NoUsage,
        ),
        (
            Format::OpenAiChat,
            200,
            br#"{"usage":{"prompt_tokens":0}}"#.into(),
            Doubt::NoUsage,
        ),
        (
            Format::OpenAiChat,
            200,
            br#"{"usage":{"prompt_tokens":9}"#.into(),
            Doubt::BrokenStream,
        ),
        (
            Format::OpenAiChat,
            429,
            b"too many tokens: slow down".into(),
            Doubt::ServerError,
        ),
        (Format::Anthropic, 200, sse(&[opening]), Doubt::BrokenStream),
        (
            Format::Anthropic,
            200,
            sse(&[opening, r#"{"type":"error","error":{}}"#]),
            Doubt::ServerError,
        ),
        (
            Format::Ollama,
            200,
            b"{\"done\":false}\n{\"error\":\"out of memory\"}\n".into(),
            Doubt::ServerError,
        ),
        (
            Format::BedrockConverse,
            200,
            vec![0; 40],
            Doubt::BrokenStream,
        ),
    ] {
        assert_eq!(
            read(format, status, response).outcome,
            Outcome::Unknown(doubt)
        );
    }
    assert_eq!(
        watch(Format::Ollama, 200, "br").finish().outcome,
        Outcome::Unknown(Doubt::UnreadResponse)
    );
}

#[test]
fn an_overflow_carries_the_sizes_that_it_states() {
    for error in [
        r#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}"#,
        r#"{"error":{"message":"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."}}"#,
        r#"{"error":{"message":"prompt is too long: 9000 tokens > 8192 maximum"}}"#,
        r#"{"error":{"message":"The input token count (9000) exceeds the maximum number of tokens allowed (8192)."}}"#,
    ] {
        let verdict = read(Format::OpenAiChat, 400, error);
        assert_eq!(
            (verdict.outcome, verdict.expected, verdict.window),
            (Outcome::Overflow, Some(9000), Some(8192))
        );
    }
    let exception = frame(
        ":message-type",
        "exception",
        r#"{"message":"Input is too long for requested model."}"#,
    );
    assert_eq!(
        read(Format::BedrockConverse, 200, exception).outcome,
        Outcome::Overflow
    );
}

#[test]
fn usage_is_asked_for_and_taken_out_again() {
    let detector = Detector::new(Settings::new().ask_for_usage(true).prevent_cut(true));
    let sent = |format, body: &str| {
        detector
            .begin(&Route::new(format), body.as_bytes())
            .take_body()
            .map(|body| String::from_utf8(body).unwrap())
    };
    let asking = r#"{"stream":true,"stream_options":{"include_usage":true}}"#;
    for options in [
        "",
        r#","stream_options":null"#,
        r#","stream_options":{}"#,
        r#","stream_options":{"include_usage":false}"#,
    ] {
        assert_eq!(
            sent(
                Format::OpenAiChat,
                &format!(r#"{{"stream":true{options}}}"#)
            )
            .unwrap(),
            asking
        );
    }
    assert_eq!(
        [asking, "{}"].map(|body| sent(Format::OpenAiChat, body)),
        [None, None]
    );
    assert_eq!(
        sent(Format::Ollama, "{\"a\": 1\n}\n").unwrap(),
        "{\"a\": 1,\"truncate\":false\n}\n"
    );
    assert_eq!(sent(Format::Ollama, r#"{"truncate":true}"#), None);

    let (text, done) = (
        "data: {\"choices\":[{}],\"usage\":null}\n\n",
        "data: [DONE]",
    );
    let response =
        format!("{text}data: {{\"choices\":[],\"usage\":{{\"prompt_tokens\":7}}}}\n\n{done}");
    for size in 1..response.len() {
        let mut watch = detector.begin(&Route::new(Format::OpenAiChat), br#"{"stream":true}"#);
        watch.respond(200, [("content-type", &b"text/event-stream"[..])]);
        let mut passed: Vec<u8> = response
            .as_bytes()
            .chunks(size)
            .flat_map(|chunk| watch.feed(chunk).into_owned())
            .collect();
        passed.extend(watch.flush());
        assert_eq!(
            (passed, watch.finish().processed),
            ([text, done].concat().into(), Some(7))
        );
    }
}
