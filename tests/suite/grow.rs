//! The growing window, against a stand-in. `tests/clients` has it against a real Ollama.

use crate::cuts::words;
use crate::server::*;
use crate::stand_in::{StandIn, USUAL};
use crate::support::*;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::cut::{Notice, Outcome, Verdict};
use promptpress::{GrowWindowLayer, PromptPressLayer, RequestOptions, Settings, VerdictHandle};
use serde_json::{Value, json};
use tower::{ServiceBuilder, ServiceExt};

const OWN: &str = "/api/chat";
const ROUTES: [&str; 5] = [OWN, "/api/generate", CHAT, "/v1/responses", "/v1/messages"];

fn body(path: &str, size: usize, stream: bool) -> Value {
    let mut body = json!({"model": "m", "stream": stream});
    match path {
        "/api/generate" => body["prompt"] = words(size).into(),
        "/v1/responses" => body["input"] = words(size).into(),
        _ => body["messages"] = json!([{"role": "user", "content": words(size)}]),
    }
    body
}

struct Reply {
    status: u16,
    text: String,
    verdict: Verdict,
}

async fn send(layer: &GrowWindowLayer, server: &Server, path: &str, body: &Value) -> Reply {
    let body = body.to_string();
    let request = Request::post(server.at(path))
        .header("content-length", body.len())
        .header("authorization", "key");
    let service = ServiceBuilder::new()
        .layer(PromptPressLayer::new())
        .layer(layer.clone())
        .concurrency_limit(1)
        .service(client());
    let response = service
        .oneshot(request.body(full(body)).unwrap())
        .await
        .unwrap();
    let handle = response
        .extensions()
        .get::<VerdictHandle>()
        .cloned()
        .unwrap();
    let status = response.status().as_u16();
    let text = response.into_body().collect().await.unwrap().to_bytes();
    Reply {
        status,
        text: String::from_utf8(text.into()).unwrap(),
        verdict: handle.await,
    }
}

async fn ask(layer: &GrowWindowLayer, ollama: &StandIn, path: &str, size: usize) -> Reply {
    send(layer, &ollama.server, path, &body(path, size, false)).await
}

#[tokio::test]
async fn every_route_gets_a_window_that_holds_it_and_never_shrinks() {
    for path in ROUTES {
        for stream in [false, true] {
            let (ollama, layer) = (StandIn::start(|_| {}).await, GrowWindowLayer::new(8192));
            for size in [20, 700, 1500, 20, 3000] {
                let reply = send(&layer, &ollama.server, path, &body(path, size, stream)).await;
                assert_eq!(
                    (reply.verdict.outcome, reply.verdict.processed),
                    (Outcome::Clear, Some(size as u64)),
                    "{path} {stream}"
                );
                assert!(
                    reply.text.contains(r#""model":"m""#)
                        && !reply.text.contains("promptpress")
                        && !reply.text.contains("[]"),
                    "{}",
                    reply.text
                );
                if size > 20 {
                    assert_eq!(reply.verdict.window, ollama.loads().last().copied());
                }
            }
            let steps: &[u64] = if path.starts_with("/api") {
                &[512, 1024, 2048, 4096]
            } else {
                &[512, 4096, 8192]
            };
            assert_eq!(
                (&ollama.loads()[..], ollama.cuts()),
                (steps, 0),
                "{path} {stream}"
            );
            assert!(
                ollama
                    .server
                    .all()
                    .iter()
                    .all(|sent| sent.headers["authorization"] == "key")
            );
        }
    }
}

#[tokio::test]
async fn a_request_that_fits_keeps_its_window() {
    let (ollama, layer) = (
        StandIn::start(|state| _ = state.models.insert("big:latest".into(), Some(8192))).await,
        GrowWindowLayer::new(4096),
    );
    let mut request = body(OWN, 500, false);
    send(&layer, &ollama.server, OWN, &request).await;
    assert_eq!(ollama.server.all().len(), 1);

    ask(&layer, &ollama, OWN, 700).await;
    request["options"] = json!({"num_ctx": 16384});
    send(&layer, &ollama.server, OWN, &request).await;
    assert_eq!(ollama.loads(), [USUAL, 1024, 16384]);

    // A window that has grown from a request's own is still under this model's usual one.
    request["model"] = "big".into();
    request["options"] = json!({"num_ctx": 256});
    assert_eq!(
        send(&layer, &ollama.server, OWN, &request)
            .await
            .verdict
            .window,
        Some(1024)
    );
    request["options"] = Value::Null;
    assert_eq!(
        send(&layer, &ollama.server, OWN, &request)
            .await
            .verdict
            .window,
        Some(8192)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_requests_load_each_window_once() {
    for seed in 0..20 {
        let (ollama, layer) = (StandIn::start(|_| {}).await, GrowWindowLayer::new(8192));
        let mut rng = fastrand::Rng::with_seed(seed);
        let requests =
            (0..16).map(|_| ask(&layer, &ollama, ROUTES[rng.usize(..5)], rng.usize(1..2500)));
        for reply in futures_util::future::join_all(requests).await {
            assert_eq!((reply.status, reply.verdict.outcome), (200, Outcome::Clear));
        }
        assert!(ollama.loads().is_sorted(), "{:?}", ollama.loads());
        let created: Vec<_> = ollama
            .server
            .all()
            .into_iter()
            .filter(|sent| sent.target == "/api/create")
            .collect();
        assert_eq!(created.len() + 1, ollama.state.lock().unwrap().models.len());
    }
}

#[tokio::test]
async fn past_the_limit_or_the_trained_length_the_api_refuses() {
    for (largest, trained) in [(2048, 1 << 15), (1 << 15, 2048)] {
        for path in ROUTES {
            for (size, stream) in [(2200, false), (9000, false), (9000, true)] {
                let ollama = StandIn::start(|state| state.trained = trained).await;
                let reply = send(
                    &GrowWindowLayer::new(largest),
                    &ollama.server,
                    path,
                    &body(path, size, stream),
                )
                .await;
                // The floor proves no cut of a prompt that is a little too long.
                if size == 2200 && path.starts_with("/v1") {
                    assert!(reply.status == 200 && reply.verdict.is_too_long(), "{path}");
                    continue;
                }
                let is_in_stream = stream && path == "/v1/responses";
                assert_eq!(reply.status, if is_in_stream { 200 } else { 400 }, "{path}");
                assert_eq!(
                    (reply.verdict.outcome, reply.verdict.window),
                    (Outcome::Overflow, Some(2048)),
                    "{}",
                    reply.text
                );
                assert_eq!(ollama.cuts(), 0);
            }
        }
    }
}

#[tokio::test]
async fn a_cut_that_the_estimate_missed_is_sent_again_or_grows_the_next_request() {
    let costly = || StandIn::start(|state| state.tokens_per_word = 10);
    let (ollama, layer) = (costly().await, GrowWindowLayer::new(8192));
    assert_eq!(
        ask(&layer, &ollama, CHAT, 150).await.verdict.processed,
        Some(1500)
    );

    // In the second turn the count fills the window, or falls.
    for (largest, added, tokens_per_word, last_event) in [
        (8192, 0, 20, "data: [DONE]\n\n"),
        (512, 100, 1, "\"type\":\"invalid_request_error\"}}\n\n"),
    ] {
        let (ollama, layer) = (costly().await, GrowWindowLayer::new(largest));
        let mut request = body(CHAT, 40, true);
        send(&layer, &ollama.server, CHAT, &request).await;
        ollama.state.lock().unwrap().tokens_per_word = tokens_per_word;
        request["messages"]
            .as_array_mut()
            .unwrap()
            .push(json!({"role": "user", "content": words(added)}));
        let reply = send(&layer, &ollama.server, CHAT, &request).await;
        assert!(
            reply.text.starts_with("data: {\"choices\"") && reply.text.ends_with(last_event),
            "{}",
            reply.text
        );
        ask(&layer, &ollama, CHAT, 1).await;
        assert_eq!(ollama.loads().get(1), (largest > USUAL).then_some(&1024));
    }
}

#[tokio::test]
async fn a_server_that_counts_too_little_is_not_driven_to_the_limit() {
    let (ollama, layer) = (StandIn::start(|_| {}).await, GrowWindowLayer::new(1 << 15));
    let request = json!({"model": "m", "messages": [{"role": "user", "content": "word".to_owned() + &" so".repeat(100)}]});
    assert_eq!(
        send(&layer, &ollama.server, CHAT, &request).await.status,
        200
    );
    assert_eq!(ollama.loads(), [USUAL, 1024]);
}

#[tokio::test]
async fn a_window_that_does_not_load_fails_only_the_requests_that_need_it() {
    for path in [OWN, CHAT] {
        let (ollama, layer) = (
            StandIn::start(|state| state.largest_that_loads = 2048).await,
            GrowWindowLayer::new(8192),
        );
        assert_eq!(ask(&layer, &ollama, path, 600).await.status, 200);
        let (large, small) = tokio::join!(
            ask(&layer, &ollama, path, 5000),
            ask(&layer, &ollama, path, 100)
        );
        assert!(
            large.status == 500 && large.text.contains("more system memory"),
            "{}",
            large.text
        );
        assert_eq!(
            (small.status, ask(&layer, &ollama, path, 600).await.status),
            (200, 200)
        );
    }
}

#[tokio::test]
async fn no_model_of_the_users_is_replaced_and_a_failure_to_derive_is_named() {
    let name = "m:latest-promptpress-4096";
    let taken = StandIn::start(|state| _ = state.models.insert(name.into(), None)).await;
    let read_only = StandIn::start(|state| state.can_create = false).await;
    for (ollama, cause) in [
        (taken, "another model has the name"),
        (read_only, "read-only file system"),
    ] {
        let layer = GrowWindowLayer::new(4096);
        let reply = ask(&layer, &ollama, CHAT, 1500).await;
        assert!(
            reply.status == 400 && reply.text.contains(cause),
            "{}",
            reply.text
        );
        // The estimate errs high, and this one fits after all.
        assert_eq!(ask(&layer, &ollama, CHAT, 400).await.status, 200);
        assert_eq!(
            ollama
                .state
                .lock()
                .unwrap()
                .models
                .get(name)
                .copied()
                .flatten(),
            None
        );
    }
}

#[tokio::test]
async fn a_derived_model_that_was_removed_is_made_again() {
    let (ollama, layer) = (StandIn::start(|_| {}).await, GrowWindowLayer::new(4096));
    ask(&layer, &ollama, CHAT, 1500).await;
    ollama
        .state
        .lock()
        .unwrap()
        .models
        .retain(|name, _| name == "m:latest");
    assert_eq!(
        ask(&layer, &ollama, CHAT, 1500).await.verdict.processed,
        Some(1500)
    );
}

#[tokio::test]
async fn another_server_is_asked_once_and_its_requests_go_on_unchanged() {
    let server = Server::start(|received| {
        let status = if received.target == CHAT { 200 } else { 404 };
        Response::builder().status(status).body(full("ok")).unwrap()
    })
    .await;
    let (layer, request) = (GrowWindowLayer::new(1024), body(CHAT, 9000, true));
    for _ in 0..3 {
        assert_eq!(send(&layer, &server, CHAT, &request).await.text, "ok");
        assert_eq!(server.last().body, request.to_string());
    }
    assert_eq!(server.all().len(), 4);
}

#[tokio::test]
async fn a_dry_run_a_bypass_and_an_unknown_model_change_nothing() {
    let ollama = StandIn::start(|_| {}).await;
    let request = body(OWN, 900, false).to_string();
    let growing = Settings::new().grow_window(4096);
    for (settings, options) in [
        (Settings::new(), RequestOptions::new()),
        (growing.clone().dry_run(true), RequestOptions::new()),
        (growing.clone(), RequestOptions::new().dry_run()),
        (growing, RequestOptions::new().bypass()),
    ] {
        let service = ServiceBuilder::new()
            .layer(GrowWindowLayer::with_settings(settings))
            .service(client());
        let post = Request::post(ollama.server.at(OWN)).extension(options);
        service
            .oneshot(post.body(full(request.clone())).unwrap())
            .await
            .unwrap();
        assert_eq!(ollama.server.last().body, request);
    }
    let unknown = json!({"model": "none", "messages": []});
    assert_eq!(
        send(&GrowWindowLayer::new(4096), &ollama.server, CHAT, &unknown)
            .await
            .status,
        404
    );
}

#[tokio::test]
async fn the_setting_without_the_layer_gives_a_notice() {
    let ollama = StandIn::start(|_| {}).await;
    let service = ServiceBuilder::new()
        .layer(PromptPressLayer::with_settings(
            Settings::new().grow_window(4096),
        ))
        .service(client());
    let request = Request::post(ollama.server.at(OWN)).body(full(body(OWN, 9, false).to_string()));
    let response = service.oneshot(request.unwrap()).await.unwrap();
    let handle = response
        .extensions()
        .get::<VerdictHandle>()
        .cloned()
        .unwrap();
    response.into_body().collect().await.unwrap();
    assert_eq!(handle.await.notices, [Notice::NoWindowLayer]);
}

#[cfg(feature = "reqwest-middleware")]
#[tokio::test]
async fn it_works_on_reqwest_as_a_layer_and_as_middleware() {
    let ollama = StandIn::start(|_| {}).await;
    let (url, request) = (ollama.server.at(CHAT), |size| {
        body(CHAT, size, false).to_string()
    });
    let layers = ServiceBuilder::new()
        .layer(PromptPressLayer::new())
        .layer(GrowWindowLayer::new(4096));
    let client = reqwest::Client::new();
    let service = ServiceBuilder::new()
        .layer(promptpress::ReqwestLayer::new(layers))
        .service(client.clone());
    let response = service
        .oneshot(client.post(&url).body(request(900)).build().unwrap())
        .await
        .unwrap();
    assert_eq!(
        parse(&response.text().await.unwrap())["prompt_eval_count"],
        900
    );

    let client = reqwest_middleware::ClientBuilder::new(client)
        .with(PromptPressLayer::new())
        .with(GrowWindowLayer::new(4096))
        .build();
    for (size, status) in [(900, 200), (9000, 400)] {
        let response = client.post(&url).body(request(size)).send().await.unwrap();
        assert_eq!(
            (response.status().as_u16(), response.url().as_str()),
            (status, &*url)
        );
    }
    assert_eq!(ollama.cuts(), 0);
}

#[cfg(feature = "cli")]
#[tokio::test]
async fn derived_models_are_listed_and_removed() {
    let ollama =
        StandIn::start(|state| _ = state.models.insert("mine:a-promptpress-9".into(), None)).await;
    ask(&GrowWindowLayer::new(4096), &ollama, CHAT, 1500).await;
    for (flags, left) in [(&[][..], 3), (&["--remove"], 2)] {
        let url = ollama.server.url.clone();
        let run = move || crate::cli::run(&[&["derived", "--url", &url], flags].concat(), "");
        assert_eq!(
            tokio::task::spawn_blocking(run).await.unwrap().1,
            b"m:latest-promptpress-4096\n"
        );
        assert_eq!(ollama.state.lock().unwrap().models.len(), left);
    }
}
