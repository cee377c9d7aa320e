//! Errors in each API's shape. `tests/clients` gives them to the official clients.

use crate::cuts::words;
use crate::server::*;
use crate::stand_in::streamed;
use crate::support::*;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::cut::{Detector, Outcome};
use promptpress::{FailOnCutLayer, PromptPressLayer, Settings};
use serde_json::json;
use std::convert::Infallible;
use tower::{ServiceBuilder, ServiceExt};

const SSE: &str = "text/event-stream";
const GEMINI_END: &str =
    r#"{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100}}"#;

fn prompt(size: usize) -> String {
    let (text, parts) = (words(size), json!([{"text": words(size)}]));
    json!({"messages": [{"role": "user", "content": text}], "input": text, "contents": [{"parts": parts}]}).to_string()
}

async fn through(
    settings: Settings,
    path: &str,
    size: usize,
    kind: &'static str,
    answer: String,
) -> (http::response::Parts, String) {
    let service = ServiceBuilder::new()
        .layer(FailOnCutLayer::new().with_api_errors())
        .layer(PromptPressLayer::with_settings(settings))
        .service_fn(move |_| std::future::ready(Ok::<_, Infallible>(streamed(kind, &answer))));
    let response: Response<_> = service
        .oneshot(Request::post(path).body(full(prompt(size))).unwrap())
        .await
        .unwrap();
    let (head, body) = response.into_parts();
    (
        head,
        String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap(),
    )
}

/// What a detector behind us makes of our answer.
fn judged(path: &str, status: u16, answer: &str) -> (Outcome, Option<u64>, Option<u64>) {
    let detector = Detector::default();
    let mut watch = detector.begin(&detector.settings().admit("POST", path, []).unwrap(), b"{}");
    watch.respond(status, []);
    watch.feed(answer.as_bytes());
    let verdict = watch.finish();
    (verdict.outcome, verdict.expected, verdict.window)
}

#[tokio::test]
async fn a_plain_response_that_was_cut_becomes_the_apis_refusal() {
    let usage = json!({"prompt_tokens": 100, "input_tokens": 100, "tokens": {"input_tokens": 100}});
    let answer = json!({"usage": usage, "done": true, "prompt_eval_count": 100, "usageMetadata": {"promptTokenCount": 100}});
    for (path, place, start) in [
        (CHAT, "/error/code", "context_length_exceeded"),
        ("/v1/responses", "/error/param", "input"),
        (
            "/v1/messages",
            "/error/message",
            "prompt is too long: 900 tokens > 100 maximum",
        ),
        (
            "/v1beta/models/m:generateContent",
            "/error/status",
            "INVALID_ARGUMENT",
        ),
        ("/api/chat", "/error", "input length (900 tokens) is longer"),
        ("/v2/chat", "/message", "too many tokens: "),
    ] {
        let (head, body) = through(
            Settings::new(),
            path,
            1000,
            "application/json",
            answer.to_string(),
        )
        .await;
        let text = parse(&body).pointer(place).cloned().unwrap_or_default();
        assert!(
            text.as_str().is_some_and(|text| text.starts_with(start)),
            "{body}"
        );
        assert_eq!(
            judged(path, head.status.as_u16(), &body),
            (Outcome::Overflow, Some(900), Some(100)),
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_stream_that_was_cut_ends_with_the_apis_event_after_whole_events() {
    let first = "data: {\"text\":\"}\\\"\"}\r\n\r\n";
    for (path, kind, start, rest, error) in [
        (CHAT, SSE, format!("{first}data: {{\"usage\":{{\"prompt_tokens\":100}}}}\n\n"), "data: [DONE]\n\n".to_owned(), "data: {\"error\":{"),
        ("/v1/responses", SSE, first.to_owned(), "event: response.completed\ndata: {\"type\":\"response.completed\",\"response\":{\"usage\":{\"input_tokens\":100}}}\n\n".to_owned(), "event: error\n"),
        ("/v1/messages", SSE, "data: {\"usage\":{\"input_tokens\":100}}\n\n".to_owned(), "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n".to_owned(), "event: error\n"),
        ("/api/chat", "application/x-ndjson", "{\"done\":false}\n".to_owned(), "{\"done\":true,\"prompt_eval_count\":100}\n".to_owned(), "{\"error\":\""),
        ("/v1beta/models/m:streamGenerateContent", SSE, first.to_owned(), format!("data: {GEMINI_END}\r\n\r\n"), "data: {\"error\":{"),
        ("/v1beta/models/m:streamGenerateContent", "application/json", "[{\"text\":\"}\\\"\"}".to_owned(), format!(",\n{GEMINI_END}]"), ",{\"error\":{"),
    ] {
        let answer = format!("{start}{rest}");
        assert_eq!(through(Settings::new(), path, 10, kind, answer.clone()).await.1, answer);
        let (head, body) = through(Settings::new(), path, 1000, kind, answer).await;
        assert!(head.status == 200 && body.starts_with(&format!("{start}{error}")), "{body}");
        assert_eq!(judged(path, 200, &body).0, Outcome::Overflow, "{body}");
        if path == "/v1/responses" {
            let last = parse(body.rsplit_once("event: response.failed\ndata: ").unwrap().1);
            assert_eq!(last["response"]["error"]["code"], "context_length_exceeded");
        } else if kind == "application/json" {
            assert_eq!(parse(&body)[1]["error"]["code"], 400);
        }
    }
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_in_the_apis_shape() {
    for (path, place) in [
        (CHAT, "/error/message"),
        ("/api/chat", "/error"),
        ("/model/m/converse", "/message"),
    ] {
        let settings = Settings::new().max_body_bytes(9).refuse_oversize(true);
        let (head, body) = through(settings, path, 10, SSE, String::new()).await;
        assert_eq!(head.status, 413);
        assert_eq!(
            parse(&body).pointer(place).unwrap(),
            "promptpress: the request body is over max_body_bytes"
        );
        assert_eq!(
            head.headers.contains_key("x-amzn-errortype"),
            path.contains("converse")
        );
    }
}

#[tokio::test]
async fn the_setting_answers_a_cut_and_the_verdict_stays_cut() {
    let failing = || Settings::new().fail_on_cut(true);
    let plain = r#"{"usage":{"prompt_tokens":100}}"#;
    let stream = &format!("data: {plain}\n\ndata: [DONE]\n\n");
    for (settings, kind, answer, status, is_error) in [
        (failing(), "application/json", plain, 400, true),
        (failing(), SSE, stream, 200, true),
        (
            failing().dry_run(true),
            "application/json",
            plain,
            200,
            false,
        ),
        (failing().dry_run(true), SSE, stream, 200, false),
    ] {
        let service = ServiceBuilder::new()
            .layer(PromptPressLayer::with_settings(settings))
            .service_fn(async |request: Request<_>| {
                assert_eq!(request.headers().contains_key("accept-encoding"), !is_error);
                Ok::<_, Infallible>(streamed(kind, answer))
            });
        let request = Request::post(CHAT).header("accept-encoding", "gzip");
        let response = service.oneshot(request.body(full(prompt(1000))).unwrap());
        let (head, body) = response.await.unwrap().into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        let has_error = str::from_utf8(&body)
            .unwrap()
            .contains("context_length_exceeded");
        assert_eq!((head.status.as_u16(), has_error), (status, is_error));
        let verdict = head.extensions.get::<promptpress::VerdictHandle>().unwrap();
        assert!(verdict.get().unwrap().is_cut());
    }
}
