//! What the layers do when a call goes wrong: a refusal, a side call that fails, a request that is dropped.

use crate::grow::{OWN, body, growing};
use crate::server::*;
use crate::stand_in::{StandIn, streamed};
use crate::support::*;
use futures_util::FutureExt;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::{GrowWindowLayer, Profile, PromptPressLayer, RequestOptions, Rewriter, Settings};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use tokio::sync::Notify;
use tower::util::BoxCloneService;
use tower::{BoxError, Layer, ServiceExt, service_fn};

const TOO_LONG: &str = r#"{"error":"the input length exceeds the context length"}"#;

type Inner = BoxCloneService<Request<Layered>, Response<AnyBody>, BoxError>;
type Layered = promptpress::layer::RequestBody<AnyBody>;
type Intercepted = Option<Result<Response<AnyBody>, BoxError>>;

/// Forwards by path to the stand-in, unless `intercept` answers. That gets the path and the body.
pub fn before(
    ollama: &StandIn,
    intercept: impl Fn(&str, &Value) -> Intercepted + Send + Sync + 'static,
) -> Inner {
    let (url, intercept) = (ollama.server.url.clone(), Arc::new(intercept));
    BoxCloneService::new(service_fn(move |request: Request<Layered>| {
        let (url, intercept) = (url.clone(), Arc::clone(&intercept));
        async move {
            let (mut head, body) = request.into_parts();
            let body = body.collect().await?.to_bytes();
            let json = serde_json::from_slice(&body).unwrap_or_default();
            if let Some(outcome) = intercept(head.uri.path(), &json) {
                return outcome;
            }
            head.uri = format!("{url}{}", head.uri.path()).parse()?;
            let response = client().request(Request::from_parts(head, full(body)));
            Ok(response
                .await?
                .map(|body| body.map_err(std::io::Error::other).boxed()))
        }
    }))
}

pub fn post(url: &str, body: &Value) -> Request<AnyBody> {
    Request::post(url).body(full(body.to_string())).unwrap()
}

/// The status and the text of the response.
pub async fn answer(
    layer: &PromptPressLayer,
    inner: Inner,
    request: Request<AnyBody>,
) -> (u16, String) {
    let exchange = async {
        let (head, body) = layer
            .layer(inner)
            .oneshot(request)
            .await
            .unwrap()
            .into_parts();
        let text = body.collect().await.unwrap().to_bytes();
        (
            head.status.as_u16(),
            String::from_utf8(text.into()).unwrap(),
        )
    };
    soon(exchange).await
}

/// Whether this is the client's request, and no probe or load.
fn generates(body: &Value) -> bool {
    body["messages"].is_array() && body["_debug_render_only"].is_null()
}

#[tokio::test]
async fn a_prompt_that_ollama_refuses_goes_again_in_the_large_window() {
    for in_first_line in [false, true] {
        for (limit, status, windows) in [(4096, 200, &[512, 4096][..]), (1024, 400, &[512, 1024])] {
            let ollama = StandIn::start(|_| {}).await;
            let tried = Arc::new(Mutex::new(Vec::new()));
            let log = Arc::clone(&tried);
            let inner = before(&ollama, move |_, body| {
                let window = body["options"]["num_ctx"].as_u64().unwrap_or(512);
                generates(body).then(|| log.lock().unwrap().push(window))?;
                let refusal = match in_first_line {
                    true => streamed("application/x-ndjson", &format!("{TOO_LONG}\n")),
                    false => Response::builder()
                        .status(400)
                        .body(full(TOO_LONG))
                        .unwrap(),
                };
                (window < 2048).then_some(Ok(refusal))
            });
            let request = post(&ollama.server.at(OWN), &body(OWN, 20, in_first_line));
            let (got, text) = answer(&growing(limit), inner, request).await;
            assert_eq!((got, &tried.lock().unwrap()[..]), (status, windows));
            let expected = match status {
                200 => r#""prompt_eval_count":20"#,
                _ => "can't grow past 1024",
            };
            assert!(text.contains(expected), "{text}");
        }
    }
}

#[tokio::test]
async fn a_side_call_that_fails_does_not_fail_the_request() {
    let ollama = StandIn::start(|_| {}).await;
    let inner = before(&ollama, |path, _| {
        (path != CHAT).then(|| Err("no route".into()))
    });
    let request = post(&ollama.server.at(CHAT), &body(CHAT, 20, false));
    assert_eq!(answer(&growing(4096), inner, request).await.0, 200);
    assert_eq!(ollama.state().runs.len(), 1);
}

#[tokio::test]
async fn a_gateway_asks_its_upstream_though_its_url_names_none() {
    let ollama = StandIn::start(|_| {}).await;
    let mut request = post(CHAT, &body(CHAT, 1500, false));
    let public = "gateway.example.org".parse().unwrap();
    request.headers_mut().insert("host", public);
    let (status, _) = answer(&growing(4096), before(&ollama, |_, _| None), request).await;
    assert_eq!((status, ollama.cuts()), (200, 0));
    assert_eq!(ollama.loads().last(), Some(&4096));
}

#[tokio::test]
async fn only_a_response_that_may_be_edited_is_asked_for_uncompressed() {
    for (layer, keeps_header) in [(growing(4096), false), (PromptPressLayer::new(), true)] {
        let ollama = StandIn::start(|_| {}).await;
        let mut request = post(&ollama.server.at(CHAT), &body(CHAT, 1500, false));
        let gzip = "gzip".parse().unwrap();
        request.headers_mut().insert("accept-encoding", gzip);
        answer(&layer, before(&ollama, |_, _| None), request).await;
        for sent in ollama.server.all() {
            assert_eq!(sent.headers.contains_key("accept-encoding"), keeps_header);
        }
    }
}

#[tokio::test]
async fn a_requests_own_rewriter_leaves_the_growing_layer_its_window() {
    let ollama = StandIn::start(|_| {}).await;
    let mut request = post(&ollama.server.at(CHAT), &body(CHAT, 1500, false));
    let options = RequestOptions::new().rewriter(Rewriter::new(Profile::Lean));
    request.extensions_mut().insert(options);
    let service = GrowWindowLayer::new(4096).layer(client());
    assert_eq!(service.oneshot(request).await.unwrap().status(), 200);
    assert_eq!((ollama.loads().last(), ollama.cuts()), (Some(&4096), 0));
}

#[tokio::test]
async fn a_request_that_is_dropped_gives_up_its_turn() {
    // It has the turn to choose while it asks for the loaded window, and holds that window while it is on its way.
    for stalls_at in ["/api/ps", OWN] {
        let (ollama, layer) = (StandIn::start(|_| {}).await, growing(4096));
        let has_stalled = Arc::new(Notify::new());
        let (forward, signal) = (before(&ollama, |_, _| None), Arc::clone(&has_stalled));
        let stalling = service_fn(move |request: Request<Layered>| {
            if request.uri().path() == stalls_at {
                signal.notify_one();
                return std::future::pending().boxed();
            }
            forward.clone().oneshot(request).boxed()
        });
        let url = ollama.server.at(OWN);
        let first = layer
            .layer(stalling)
            .oneshot(post(&url, &body(OWN, 20, false)));
        let first = tokio::spawn(first);
        soon(has_stalled.notified()).await;

        let request = post(&url, &body(OWN, 1500, false));
        let has_listed = Arc::new(Notify::new());
        let signal = Arc::clone(&has_listed);
        let inner = before(&ollama, move |_, _| {
            signal.notify_one();
            None
        });
        let drop_first = async {
            soon(has_listed.notified()).await;
            first.abort();
        };
        let ((status, _), ()) = tokio::join!(answer(&layer, inner, request), drop_first);
        assert_eq!((status, ollama.cuts()), (200, 0), "{stalls_at}");
    }
}

#[tokio::test]
async fn a_conversation_whose_thinking_is_bound_gets_no_markers() {
    let server = Server::start(|received| {
        let bound =
            json!({"error": {"message": "The block is bound to a different conversation."}});
        match str::from_utf8(&received.body).unwrap().contains("$comment") {
            true => Response::new(full(r#"{"usage":{"input_tokens":900}}"#)),
            false => Response::builder()
                .status(400)
                .body(full(bound.to_string()))
                .unwrap(),
        }
    })
    .await;
    let thinking = json!([{"type": "thinking", "thinking": "", "signature": "s"}]);
    let request = json!({
        "model": "claude-x",
        "tools": [{"name": "t", "input_schema": {"$comment": "c"}}],
        "messages": [
            {"role": "user", "content": "a"},
            {"role": "assistant", "content": thinking},
            {"role": "user", "content": "b"},
        ],
    });
    let layer = PromptPressLayer::with_settings(Settings::new().mark_cache(true));
    for calls in [2, 3] {
        let sent = layer
            .layer(client())
            .oneshot(post(&server.at("/v1/messages"), &request));
        assert_eq!(sent.await.unwrap().status(), 200);
        assert_eq!(server.all().len(), calls);
        assert_eq!(server.last().body, request.to_string());
    }
}

#[tokio::test]
async fn under_an_axum_router_a_refusal_says_to_forward_by_path() {
    for (forwards_by_path, status) in [(true, 200), (false, 400)] {
        let ollama = StandIn::start(|_| {}).await;
        let upstream = ollama.server.url.clone();
        let forward = async move |mut request: axum::extract::Request| {
            let path = if forwards_by_path {
                request.uri().path()
            } else {
                CHAT
            };
            *request.uri_mut() = format!("{upstream}{path}").parse().unwrap();
            client().request(request).await.unwrap()
        };
        let router = axum::Router::new()
            .route(CHAT, axum::routing::post(forward))
            .layer(growing(4096));
        let response = router
            .oneshot(post(CHAT, &body(CHAT, 1500, false)))
            .await
            .unwrap();
        assert_eq!(response.status(), status);
        let text = response.collect().await.unwrap().to_bytes();
        let names_cause = str::from_utf8(&text)
            .unwrap()
            .contains("forward each call by its own path");
        assert_eq!(names_cause, !forwards_by_path);
    }
}

#[tokio::test]
async fn a_stream_that_is_sent_as_plain_text_is_not_held() {
    const FIRST: &str = "data: {\"choices\":[{}]}\n\n";
    let failing = PromptPressLayer::with_settings(Settings::new().fail_on_cut(true));
    for layer in [growing(4096), failing, PromptPressLayer::new()] {
        let server = service_fn(async |request: Request<Layered>| {
            let response = Response::builder().header("content-type", "text/plain");
            match request.uri().path() {
                CHAT => response.body(stalling(vec![data(FIRST)])),
                _ => response.status(404).body(full("")),
            }
        });
        let service = promptpress::FailOnCutLayer::new().layer(layer.layer(server));
        let request = post(&format!("http://localhost{CHAT}"), &body(CHAT, 20, true));
        let mut response = service
            .oneshot(request)
            .now_or_never()
            .expect("it is held")
            .unwrap();
        let first = response.frame().now_or_never().flatten().unwrap().unwrap();
        assert_eq!(first.into_data().unwrap(), FIRST);
    }
}

#[tokio::test]
async fn a_body_that_goes_again_is_offloaded_again_and_reported_again() {
    let server = Server::start(|received| {
        let has_markers = str::from_utf8(&received.body)
            .unwrap()
            .contains("cache_control");
        let response = Response::builder().status(if has_markers { 400 } else { 200 });
        response
            .body(full(
                r#"{"error":{"message":"cache_control is not permitted"}}"#,
            ))
            .unwrap()
    })
    .await;
    let events = Arc::new(Mutex::new(Vec::new()));
    let (jobs, reports) = (Arc::clone(&events), Arc::clone(&events));
    let layer = PromptPressLayer::with_settings(Settings::new().mark_cache(true))
        .offload(10, move |job| {
            jobs.lock().unwrap().push("job".to_owned());
            std::thread::spawn(job);
        })
        .on_report(move |report| reports.lock().unwrap().push(format!("{:?}", report.resent)));
    let talk = ["user", "assistant", "user"].map(|role| json!({"role": role, "content": "Hi"}));
    let request = post(
        &server.at("/v1/messages"),
        &json!({"model": "claude-x", "messages": talk}),
    );
    assert_eq!(
        layer
            .layer(client())
            .oneshot(request)
            .await
            .unwrap()
            .status(),
        200
    );
    assert_eq!(
        *events.lock().unwrap(),
        ["job", "None", "job", "Some(MarkersRefused)"]
    );
}

#[tokio::test]
async fn a_refusal_of_what_we_did_not_change_reaches_the_client() {
    let says = |role, content| json!({"role": role, "content": content});
    let block = || json!([{"type": "text", "text": "Hi"}]);
    let thinking = json!([{"type": "thinking", "thinking": "", "signature": "s"}]);
    let messages = [
        says("user", block()),
        says("assistant", thinking),
        says("user", block()),
    ];
    let tools = json!([{"name": "t", "input_schema": {"$comment": "c"}}]);
    let claude = json!({"model": "claude-x", "tools": tools, "messages": messages});
    let (plain, marking) = (Settings::new, || Settings::new().mark_cache(true));
    for (settings, request, error) in [
        (plain(), claude.clone(), "cache_control is not permitted"),
        (marking(), claude, "content must be a string"),
        (
            plain().grow_window(4096),
            body(CHAT, 20, false),
            "The block is bound to a different conversation.",
        ),
    ] {
        let ollama = StandIn::start(|_| {}).await;
        let calls = Arc::new(Mutex::new(0));
        let count = Arc::clone(&calls);
        let inner = before(&ollama, move |path, _| {
            (path == "/v1/messages").then(|| *count.lock().unwrap() += 1)?;
            let text = json!({"error": {"message": error}}).to_string();
            Some(Ok(Response::builder()
                .status(400)
                .body(full(text))
                .unwrap()))
        });
        let request = post(&ollama.server.at("/v1/messages"), &request);
        let (status, _) = answer(&PromptPressLayer::with_settings(settings), inner, request).await;
        assert_eq!((status, *calls.lock().unwrap()), (400, 1), "{error}");
    }
}

#[tokio::test]
async fn a_stream_is_not_held_past_ollamas_first_line_nor_at_all_from_another_server() {
    for (path, kind, start) in [
        (OWN, "application/x-ndjson", "{\"done\":false}\n{\"do"),
        // The server can't be asked, and may yet prove to be Ollama. This is half an event.
        (CHAT, "text/event-stream", "data: {\"choices\":[{}]}\n"),
    ] {
        let ollama = StandIn::start(|state| state.outage = (path == CHAT).then_some(404)).await;
        let inner = before(&ollama, move |_, body| {
            let response = Response::builder().header("content-type", kind);
            generates(body).then(|| Ok(response.body(stalling(vec![data(start)])).unwrap()))
        });
        let request = post(&ollama.server.at(path), &body(path, 20, true));
        let mut response = soon(growing(4096).layer(inner).oneshot(request))
            .await
            .unwrap();
        let first = response.frame().now_or_never().flatten().unwrap().unwrap();
        assert_eq!(first.into_data().unwrap(), start);
    }
}
