//! How the layers hold and pass on bodies: never longer than they must, and with true sizes and ends.

use crate::cuts::words;
use crate::server::*;
use crate::support::*;
use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, Request, Response};
use http_body::{Body, Frame};
use http_body_util::BodyExt;
use promptpress::cut::Notice;
use promptpress::layer::{FailOnCut, RequestBody, ResponseBody};
use promptpress::{PromptPressLayer, Settings, VerdictHandle};
use serde_json::json;
use std::cell::Cell;
use std::convert::Infallible;
use tower::{Layer, ServiceExt, service_fn};

const USAGE: &str = r#"{"usage":{"prompt_tokens":100}}"#;
const SSE: &str = "text/event-stream";

fn response(status: u16, kind: &str, body: AnyBody) -> Response<AnyBody> {
    let head = Response::builder().status(status);
    head.header("content-type", kind).body(body).unwrap()
}

/// What the client has when nothing more comes. `None` if the response is still held.
fn exchange(
    settings: Settings,
    path: &str,
    request: String,
    response: Response<AnyBody>,
) -> Option<Response<ResponseBody<AnyBody>>> {
    let response = Cell::new(Some(response));
    let server = service_fn(async |_| Ok::<_, Infallible>(response.take().unwrap()));
    let service = PromptPressLayer::with_settings(settings).layer(server);
    let request = Request::post(path).body(full(request)).unwrap();
    service.oneshot(request).now_or_never().map(Result::unwrap)
}

/// The body that the inner service gets.
fn passed_on(settings: Settings, path: &str, body: AnyBody) -> RequestBody<AnyBody> {
    let got = Cell::new(None);
    let server = service_fn(async |request: Request<_>| {
        got.set(Some(request.into_body()));
        Ok::<_, Infallible>(Response::new(full("")))
    });
    let service = PromptPressLayer::with_settings(settings).layer(server);
    service
        .oneshot(Request::post(path).body(body).unwrap())
        .now_or_never();
    got.take().unwrap()
}

fn trailers() -> std::io::Result<Frame<Bytes>> {
    let trailer = ("x-sum".parse().unwrap(), "1".parse().unwrap());
    Ok(Frame::trailers(HeaderMap::from_iter([trailer])))
}

fn verdict_of<B>(response: &Response<B>) -> VerdictHandle {
    response
        .extensions()
        .get::<VerdictHandle>()
        .unwrap()
        .clone()
}

/// Reads as hyper does, which stops when the body says that it has ended. Gives the text, and whether trailers came.
fn read(mut body: impl Body<Data = Bytes> + Unpin) -> (String, bool) {
    let (mut text, mut has_trailers) = (String::new(), false);
    while !body.is_end_stream()
        && let Some(Ok(frame)) = body.frame().now_or_never().unwrap()
    {
        has_trailers |= frame.is_trailers();
        text += str::from_utf8(&frame.into_data().unwrap_or_default()).unwrap();
    }
    (text, has_trailers)
}

#[test]
fn a_response_is_held_only_if_the_next_step_depends_on_it() {
    let talk = ["user", "assistant", "user"].map(|role| json!({"role": role, "content": "Hi"}));
    let request = json!({"model": "claude-x", "messages": talk}).to_string();
    let (plain, marking) = (Settings::new, || Settings::new().mark_cache(true));
    for (settings, path, status, kind, is_held) in [
        (plain(), CHAT, 200, "application/json", false),
        (plain(), CHAT, 400, "application/json", false),
        (plain(), "/api/chat", 200, "application/x-ndjson", false),
        (marking(), "/v1/messages", 400, "application/json", true),
        (marking(), "/v1/messages", 200, "application/json", false),
        (marking(), "/v1/messages", 200, SSE, false),
        (
            plain().fail_on_cut(true),
            CHAT,
            200,
            "application/json",
            true,
        ),
        (
            plain().fail_on_cut(true),
            CHAT,
            400,
            "application/json",
            false,
        ),
    ] {
        let never_ends = response(status, kind, stalling(vec![]));
        let got = exchange(settings, path, request.clone(), never_ends);
        assert_eq!(got.is_none(), is_held, "{path} {status} {kind}");
    }
}

#[test]
fn a_request_that_is_too_large_to_read_has_the_verdict_unknown() {
    let settings = Settings::new().max_body_bytes(9);
    let got = exchange(settings, CHAT, noisy(), Response::new(full(USAGE))).unwrap();
    let verdict = verdict_of(&got).get().unwrap().outcome;
    assert_eq!(verdict.reason(), Some("unread_request"));
}

#[test]
fn a_request_body_states_its_size_only_if_that_is_all_there_is() {
    let (body, size) = (clean(), clean().len() as u64);
    let in_pieces = || body.split_inclusive(',').map(data).collect::<Vec<_>>();
    let with_trailers = || in_pieces().into_iter().chain([trailers()]).collect();
    let (plain, small) = (Settings::new, || Settings::new().max_body_bytes(50));
    for (settings, path, sent, exact, has_trailers, can_clone) in [
        (plain(), CHAT, frames(in_pieces()), Some(size), false, true),
        (plain(), CHAT, frames(with_trailers()), None, true, true),
        (
            plain(),
            "/other",
            full(body.clone()),
            Some(size),
            false,
            false,
        ),
        (small(), CHAT, frames(in_pieces()), None, false, false),
        (small(), CHAT, frames(with_trailers()), None, true, false),
    ] {
        let got = passed_on(settings, path, sent);
        assert_eq!(got.size_hint().exact(), exact);
        assert!((1..=size).contains(&got.size_hint().lower()));
        let whole = (body.clone(), has_trailers);
        assert_eq!(got.try_clone().map(read), can_clone.then(|| whole.clone()));
        assert_eq!(read(got), whole);
    }

    assert!(passed_on(plain(), CHAT, full("")).is_end_stream());
    assert!(passed_on(plain(), "/other", full("")).is_end_stream());
    let failed = passed_on(
        plain(),
        CHAT,
        frames(vec![Err(std::io::ErrorKind::Other.into())]),
    );
    assert!(!failed.is_end_stream() && failed.try_clone().is_none());
}

#[test]
fn a_response_keeps_its_size_and_its_trailers_unless_it_is_edited() {
    let request = || r#"{"stream":true,"messages":[]}"#.to_owned();
    let (text, usage) = ("data: {\"choices\":[{}]}\n\n", format!("data: {USAGE}\n\n"));
    // It ends in the middle of an event.
    let stream = format!("{text}{usage}data: [DO");
    for asks in [false, true] {
        let settings = || Settings::new().ask_for_usage(asks);
        let expected = if asks {
            stream.replace(&usage, "")
        } else {
            stream.clone()
        };

        let mut sized = response(200, SSE, full(stream.clone()));
        sized
            .headers_mut()
            .insert("content-length", stream.len().into());
        let got = exchange(settings(), CHAT, request(), sized).unwrap();
        assert_eq!(got.headers().contains_key("content-length"), !asks);
        assert_eq!(
            got.size_hint().exact(),
            (!asks).then_some(stream.len() as u64)
        );
        assert_eq!(read(got.into_body()), (expected.clone(), false));

        let chunked = response(200, SSE, frames(vec![data(&stream), trailers()]));
        let got = exchange(settings(), CHAT, request(), chunked).unwrap();
        assert_eq!(read(got.into_body()), (expected, true));
    }
}

#[test]
fn the_verdict_comes_at_a_responses_end_however_that_is_told() {
    let unfinished = "data: {\"choi";
    let mut by_length = response(200, SSE, stalling(vec![data(unfinished)]));
    by_length
        .headers_mut()
        .insert("content-length", unfinished.len().into());
    let fails = frames(vec![Err(std::io::ErrorKind::Other.into())]);
    for (sent, frames_to_read) in [
        (Response::new(full("")), 0),
        (by_length, 1),
        (response(200, SSE, full(unfinished)), 1),
        (response(200, SSE, fails), 1),
    ] {
        let mut got = exchange(Settings::new(), CHAT, clean(), sent).unwrap();
        for _ in 0..frames_to_read {
            assert_eq!(verdict_of(&got).get(), None);
            got.frame().now_or_never();
        }
        let verdict = verdict_of(&got).get().unwrap().outcome;
        assert!(matches!(
            verdict.reason(),
            Some("broken_stream" | "no_usage")
        ));
    }
}

#[test]
fn a_request_without_a_response_is_abandoned() {
    let (sender, verdicts) = std::sync::mpsc::channel();
    let layer =
        PromptPressLayer::new().on_verdict(move |verdict| sender.send(verdict.outcome).unwrap());
    let server = service_fn(async |_| Err::<Response<AnyBody>, _>("out of reach"));
    let request = Request::post(CHAT).body(full(clean())).unwrap();
    assert!(
        layer
            .layer(server)
            .oneshot(request)
            .now_or_never()
            .unwrap()
            .is_err()
    );
    assert_eq!(verdicts.try_recv().unwrap().reason(), Some("abandoned"));
}

#[test]
fn failing_on_cuts_leaves_other_responses_as_they_are() {
    let request =
        |size| json!({"messages": [{"role": "user", "content": words(size)}]}).to_string();
    // A dry run has no error even for a cut.
    for (settings, size) in [(Settings::new(), 10), (Settings::new().dry_run(true), 1000)] {
        let server = service_fn(async |_| Ok::<_, Infallible>(Response::new(full(USAGE))));
        let service = FailOnCut::new(PromptPressLayer::with_settings(settings).layer(server));
        let request = Request::post(CHAT).body(full(request(size))).unwrap();
        let mut got = service.oneshot(request).now_or_never().unwrap().unwrap();
        assert_eq!(got.size_hint().exact(), Some(USAGE.len() as u64));
        assert_eq!(read(&mut got).0, USAGE);
        assert!(got.is_end_stream());
    }
}

#[test]
fn a_body_in_pieces_is_read_up_to_exactly_the_limit() {
    for (limit, expected) in [(noisy().len(), clean()), (noisy().len() - 1, noisy())] {
        let pieces = frames(noisy().split_inclusive(',').map(data).collect());
        let got = passed_on(Settings::new().max_body_bytes(limit), CHAT, pieces);
        assert_eq!(read(got).0, expected);
    }
}

#[test]
fn a_compressed_stream_that_was_cut_is_not_edited_and_ends_with_a_cut_error() {
    use std::io::Write;
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(gzip, "data: {USAGE}\n\ndata: [DONE]\n\n").unwrap();
    let gzip = Bytes::from(gzip.finish().unwrap());
    let compressed = || {
        let mut sent = response(200, SSE, full(gzip.clone()));
        sent.headers_mut()
            .insert("content-encoding", "gzip".parse().unwrap());
        sent
    };
    let request = json!({"messages": [{"role": "user", "content": words(1000)}]}).to_string();
    let failing = || Settings::new().fail_on_cut(true);

    let got = exchange(failing(), CHAT, request.clone(), compressed()).unwrap();
    assert_eq!(
        got.collect().now_or_never().unwrap().unwrap().to_bytes(),
        gzip
    );

    let server = service_fn(async |_| Ok::<_, Infallible>(compressed()));
    // A limit inside panics if the layers call it without having polled it.
    let server = tower::limit::ConcurrencyLimit::new(server, 1);
    let service = FailOnCut::new(PromptPressLayer::with_settings(failing()).layer(server));
    let got = service.oneshot(Request::post(CHAT).body(full(request)).unwrap());
    let error = got
        .now_or_never()
        .unwrap()
        .unwrap()
        .collect()
        .now_or_never()
        .unwrap()
        .unwrap_err();
    assert!(error.is::<promptpress::cut::CutError>());
}

#[test]
fn a_response_without_a_count_has_a_notice_only_if_there_is_a_cure() {
    for (kind, encoding, text, notice) in [
        (
            SSE,
            "identity",
            "data: {}\n\ndata: [DONE]\n\n",
            Some(Notice::StreamWithoutUsage),
        ),
        ("application/json", "identity", r#"{"choices":[]}"#, None),
        (
            "application/json",
            "lzma",
            "?",
            Some(Notice::CompressedResponse),
        ),
    ] {
        let mut sent = response(200, kind, full(text));
        sent.headers_mut()
            .insert("content-encoding", encoding.parse().unwrap());
        let mut got = exchange(Settings::new(), CHAT, clean(), sent).unwrap();
        read(&mut got);
        assert_eq!(
            verdict_of(&got).get().unwrap().notices,
            Vec::from_iter(notice)
        );
    }
}
