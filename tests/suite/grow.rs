//! The growing window, against a stand-in. `tests/clients` has it against a real Ollama.

use crate::cuts::words;
use crate::server::*;
use crate::stand_in::{DEFAULT_WINDOW, Loaded, Model, Rendering, StandIn};
use crate::support::*;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::cut::{Detector, Notice, Outcome, Verdict};
use promptpress::{GrowWindowLayer, PromptPressLayer, RequestOptions, Settings, VerdictHandle};
use serde_json::{Value, json};
use tower::{ServiceBuilder, ServiceExt};

pub const OWN: &str = "/api/chat";
pub const ROUTES: [&str; 6] = [
    OWN,
    "/api/generate",
    CHAT,
    "/v1/responses",
    "/v1/messages",
    "/v1/completions",
];

pub fn body_of(path: &str, text: String, stream: bool) -> Value {
    let mut body = json!({"model": "m", "stream": stream});
    match path {
        "/api/generate" | "/v1/completions" => body["prompt"] = text.into(),
        "/v1/responses" | "/v1/embeddings" | "/api/embed" => body["input"] = text.into(),
        _ => body["messages"] = json!([{"role": "user", "content": text}]),
    }
    match path {
        OWN | "/api/generate" => body["options"] = json!({"num_predict": 100}),
        "/v1/responses" => body["max_output_tokens"] = 100.into(),
        _ => body["max_tokens"] = 100.into(),
    }
    body
}

pub fn body(path: &str, size: usize, stream: bool) -> Value {
    body_of(path, words(size), stream)
}

pub fn growing(largest: u64) -> PromptPressLayer {
    PromptPressLayer::with_settings(Settings::new().grow_window(largest))
}

pub struct Reply {
    pub status: u16,
    pub text: String,
    pub verdict: Verdict,
}

/// Sends through these layers, and one permit that a waiting request must not hold.
macro_rules! send {
    ([$($layer:expr),*], $server:expr, $path:expr, $body:expr) => {{
        let body = $body.to_string();
        let request = Request::post($server.at($path)).header("content-length", body.len()).header("authorization", "key");
        let service = ServiceBuilder::new()$(.layer($layer.clone()))*.concurrency_limit(1).service(client());
        let (head, text) = service.oneshot(request.body(full(body)).unwrap()).await.unwrap().into_parts();
        let text = String::from_utf8(text.collect().await.unwrap().to_bytes().into()).unwrap();
        Reply { status: head.status.as_u16(), text, verdict: head.extensions.get::<VerdictHandle>().cloned().unwrap().await }
    }};
}

pub async fn send(layer: &PromptPressLayer, ollama: &StandIn, path: &str, body: &Value) -> Reply {
    send!([layer], ollama.server, path, body)
}

pub async fn ask(layer: &PromptPressLayer, ollama: &StandIn, path: &str, size: usize) -> Reply {
    send(layer, ollama, path, &body(path, size, false)).await
}

pub fn calls(ollama: &StandIn) -> Vec<String> {
    ollama
        .server
        .all()
        .into_iter()
        .map(|sent| sent.target)
        .collect()
}

#[tokio::test]
async fn every_route_goes_straight_to_the_large_window_by_the_setting_or_the_layer() {
    for (path, stream, way) in ROUTES
        .into_iter()
        .flat_map(|path| (0..6).map(move |n| (path, n % 2 == 0, n / 2)))
    {
        let (ollama, plain) = (StandIn::start(|_| {}).await, PromptPressLayer::new());
        let (setting, layer) = (growing(8192), GrowWindowLayer::new(8192));
        for size in [20, 700, 1500, 20, 3000] {
            let body = body(path, size, stream);
            let Reply { text, verdict, .. } = match way {
                0 => send!([setting], ollama.server, path, body),
                1 => send!([plain, layer], ollama.server, path, body),
                _ => send!([setting, layer], ollama.server, path, body),
            };
            assert_eq!(
                (verdict.outcome, verdict.processed),
                (Outcome::Clear, Some(size as u64)),
                "{path} {stream} {way}"
            );
            assert_eq!(verdict.window, ollama.loads().last().copied());
            assert!(
                text.contains(r#""model":"m""#)
                    && !text.contains("promptpress")
                    && !text.contains("[]"),
                "{text}"
            );
        }
        assert_eq!(
            (ollama.loads(), ollama.cuts()),
            (vec![DEFAULT_WINDOW, 8192], 0),
            "{path} {stream} {way}"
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

#[tokio::test]
async fn a_prompt_stays_in_the_default_window_only_with_room_for_its_reply() {
    for path in [OWN, CHAT] {
        for (size, limit, can_think, stays) in [
            (3996, Some(100), false, true),
            (3997, Some(100), false, false),
            (4095, Some(1), false, true),
            (4096, Some(1), false, false),
            (3072, None, false, true),
            (3073, None, false, false),
            (3072, Some(-1), false, true),
            // No reply gets more than three quarters of the window.
            (1024, Some(30_000), false, true),
            (1025, Some(30_000), false, false),
            (1024, None, true, true),
            (1025, None, true, false),
        ] {
            let ollama = StandIn::start(|state| {
                state.default_window = 4096;
                state.models.get_mut("m:latest").unwrap().can_think = can_think;
            })
            .await;
            let mut request = body_of(path, "字".repeat(size), false);
            (request["max_tokens"], request["options"]) =
                (json!(limit), json!({"num_predict": limit}));
            let verdict = send(&growing(32_768), &ollama, path, &request)
                .await
                .verdict;
            let window = if stays { 4096 } else { 32_768 };
            assert_eq!(
                (verdict.processed, verdict.window),
                (Some(size as u64), Some(window)),
                "{path} {limit:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_request_that_plainly_fits_goes_as_it_is_after_two_looks() {
    let ollama = StandIn::start(|state| state.default_window = 2048).await;
    let layer = growing(4096);
    ask(&layer, &ollama, CHAT, 20).await;
    let before = calls(&ollama).len();
    ask(&layer, &ollama, CHAT, 21).await;
    assert_eq!(calls(&ollama)[before..], ["/api/tags", "/api/ps", CHAT]);
    assert_eq!(ollama.server.last().body, body(CHAT, 21, false).to_string());
}

#[tokio::test]
async fn no_window_is_lowered_and_a_requests_own_truncate_is_respected() {
    let (ollama, layer) = (
        StandIn::start(|state| state.default_window = 8192).await,
        growing(1024),
    );
    assert_eq!(
        ask(&layer, &ollama, CHAT, 5000).await.verdict.processed,
        Some(5000)
    );
    let mut request = body(OWN, 9000, false);
    request["options"]["num_ctx"] = 16_384.into();
    assert_eq!(
        send(&layer, &ollama, OWN, &request).await.verdict.processed,
        Some(9000)
    );
    // The window that another request has left is not the server's own.
    assert_eq!(ask(&layer, &ollama, CHAT, 9000).await.status, 400);

    (request["options"], request["truncate"]) = (Value::Null, true.into());
    assert_eq!(
        send(&layer, &ollama, OWN, &request).await.verdict.processed,
        Some(8192)
    );
    assert_eq!(ollama.server.last().body, request.to_string());
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_requests_load_each_window_once() {
    for seed in 0..20 {
        let (ollama, layer) = (StandIn::start(|_| {}).await, growing(8192));
        let mut rng = fastrand::Rng::with_seed(seed);
        let requests =
            (0..16).map(|_| ask(&layer, &ollama, ROUTES[rng.usize(..6)], rng.usize(1..2500)));
        for reply in futures_util::future::join_all(requests).await {
            assert_eq!((reply.status, reply.verdict.outcome), (200, Outcome::Clear));
        }
        assert!(
            ollama.loads() == [DEFAULT_WINDOW, 8192] && ollama.cuts() == 0,
            "{:?}",
            ollama.loads()
        );
        let created = calls(&ollama)
            .iter()
            .filter(|path| *path == "/api/create")
            .count();
        assert_eq!(created + 1, ollama.state().models.len());
    }
}

#[tokio::test]
async fn past_the_limit_the_api_refuses_before_the_model_runs() {
    let refusing = PromptPressLayer::with_settings(Settings::new().prevent_cut(true));
    let refusing_first =
        PromptPressLayer::with_settings(Settings::new().prevent_cut(true).grow_window(1 << 15));
    for (layer, usual, trained) in [
        (growing(2048), DEFAULT_WINDOW, 1 << 15),
        (growing(1 << 15), DEFAULT_WINDOW, 2048),
        (refusing, 2048, 1 << 15),
        (refusing_first, 2048, 1 << 15),
        (growing(0), 2048, 1 << 15),
    ] {
        for (path, stream) in ROUTES
            .into_iter()
            .flat_map(|path| [(path, false), (path, true)])
        {
            let ollama =
                StandIn::start(|state| (state.default_window, state.trained) = (usual, trained))
                    .await;
            for text in [words(2100), words(9000), "字".repeat(2100)] {
                let reply = send(&layer, &ollama, path, &body_of(path, text, stream)).await;
                let is_in_stream = stream && path == "/v1/responses";
                assert_eq!(
                    (reply.status, reply.verdict.outcome),
                    (if is_in_stream { 200 } else { 400 }, Outcome::Overflow),
                    "{path}"
                );
            }
            assert_eq!(ollama.state().runs, []);
            assert_eq!(
                ask(&layer, &ollama, path, 2000).await.verdict.processed,
                Some(2000)
            );
        }
    }
}

#[tokio::test]
async fn where_no_probe_works_a_test_run_decides() {
    for rendering in [Rendering::Ignored, Rendering::Refused, Rendering::LastAlone] {
        let ollama = StandIn::start(|state| state.rendering = rendering).await;
        let layer = growing(8192);
        for (size, status, window) in [(412, 200, 512), (413, 200, 8192), (8193, 400, 8192)] {
            let request = body_of(CHAT, "字".repeat(size), true);
            let reply = send(&layer, &ollama, CHAT, &request).await;
            assert_eq!((reply.status, reply.verdict.window), (status, Some(window)));
            assert_eq!(reply.verdict.notices, []);
        }
        assert_eq!(ollama.cuts(), 0);
        // A server that runs the model for a probe gets no second one.
        let probes = crate::fit::probes(&ollama).len();
        assert_eq!(probes == 1, rendering == Rendering::Ignored);
    }
}

#[tokio::test]
async fn a_restart_and_a_model_that_is_made_anew_are_seen() {
    let (ollama, layer) = (
        StandIn::start(|state| state.default_window = 4096).await,
        growing(8192),
    );
    ask(&layer, &ollama, CHAT, 600).await;
    ollama.state().default_window = DEFAULT_WINDOW;
    ollama.state().loaded = None;
    assert_eq!(
        ask(&layer, &ollama, CHAT, 600).await.verdict.window,
        Some(8192)
    );

    ollama.state().models.insert(
        "m:latest".into(),
        Model {
            digest: 2,
            own_words: 700,
            ..Model::default()
        },
    );
    assert_eq!(
        ask(&layer, &ollama, CHAT, 600).await.verdict.processed,
        Some(1300)
    );
    assert_eq!(
        ollama.state().models.keys().collect::<Vec<_>>(),
        ["m:latest", "promptpress-8192-2/m:latest"]
    );

    ollama.state().models.remove("m:latest");
    assert_eq!(ask(&layer, &ollama, CHAT, 600).await.status, 404);
    assert!(ollama.state().models.is_empty());
    assert_eq!(ollama.cuts(), 0);
}

#[tokio::test]
async fn any_spelling_of_a_name_grows_and_the_model_stays_as_long_as_it_would_have() {
    for name in ["M", "m:latest:local", "library/m"] {
        for (before, after) in [(-1, -1), (86_400, 86_400), (10, 300)] {
            let ollama =
                StandIn::start(|state| state.loaded = Loaded::new(DEFAULT_WINDOW, before)).await;
            let mut request = body(CHAT, 700, false);
            request["model"] = name.into();
            let reply = send(&growing(4096), &ollama, CHAT, &request).await;
            assert_eq!(parse(&reply.text)["model"], name);
            assert_eq!(ollama.state().loaded, Loaded::new(4096, after));
        }
    }
}

#[tokio::test]
async fn while_it_cannot_be_asked_a_cut_is_an_error_and_that_is_not_remembered() {
    for status in [404, 503] {
        for (path, stream) in [(CHAT, false), ("/v1/messages", true)] {
            let (ollama, layer) = (
                StandIn::start(|state| state.outage = Some(status)).await,
                growing(4096),
            );
            let during = send(&layer, &ollama, path, &body(path, 1500, stream)).await;
            assert_eq!(during.status, if stream { 200 } else { 400 });
            assert!(
                during.text.contains("(promptpress: the server cut")
                    && !during.text.contains("message_stop"),
                "{}",
                during.text
            );
            assert_eq!(ask(&layer, &ollama, CHAT, 20).await.status, 200);
            ollama.state().outage = None;
            assert_eq!(
                ask(&layer, &ollama, CHAT, 1500).await.verdict.processed,
                Some(1500)
            );
        }
    }
}

#[tokio::test]
async fn a_failure_to_derive_is_named() {
    let (ollama, layer) = (
        StandIn::start(|state| state.can_create = false).await,
        growing(4096),
    );
    let reply = ask(&layer, &ollama, CHAT, 1500).await;
    assert!(
        reply.status == 400 && reply.text.contains("could be derived"),
        "{}",
        reply.text
    );
    assert_eq!(reply.verdict.notices, [Notice::CannotDerive]);
    // It leaves no room for the reply, but it fits.
    assert_eq!(
        ask(&layer, &ollama, CHAT, 450).await.verdict.processed,
        Some(450)
    );
}

#[tokio::test]
async fn cloud_and_mlx_models_get_their_requests_as_they_are() {
    for (name, format) in [
        ("big:120b-cloud", "gguf"),
        ("big:cloud", "gguf"),
        ("q:mlx", "safetensors"),
    ] {
        let ollama = StandIn::start(|state| {
            _ = state.models.insert(
                name.into(),
                Model {
                    digest: 2,
                    format,
                    ..Model::default()
                },
            )
        })
        .await;
        for path in [OWN, CHAT] {
            let mut request = body(path, 9000, true);
            request["model"] = name.into();
            assert_eq!(
                send(&growing(1024), &ollama, path, &request).await.status,
                200
            );
            assert_eq!(ollama.server.last().body, request.to_string());
        }
    }
}

#[tokio::test]
async fn another_server_is_asked_until_it_has_answered_and_its_requests_go_on_unchanged() {
    const ANSWER: &str = r#"{"usage":{"prompt_tokens":9}}"#;
    for (status, asked) in [(404, 2), (200, 2), (503, 3)] {
        let server = Server::start(move |received| {
            let status = if received.target == CHAT { 200 } else { status };
            Response::builder()
                .status(status)
                .body(full(ANSWER))
                .unwrap()
        })
        .await;
        let (layer, request) = (growing(1024), body(CHAT, 9000, true));
        for _ in 0..3 {
            assert_eq!(send!([layer], server, CHAT, request).text, ANSWER);
            assert_eq!(server.last().body, request.to_string());
        }
        assert_eq!(server.all().len(), 3 + asked);
    }
}

#[tokio::test]
async fn a_public_server_is_not_asked_unless_the_settings_name_it() {
    for (server, calls) in [(None, 1), (Some(promptpress::Server::Ollama), 2)] {
        let settings = server
            .into_iter()
            .fold(Settings::new().grow_window(4096), Settings::server);
        let count = std::cell::Cell::new(0);
        let service = ServiceBuilder::new()
            .layer(PromptPressLayer::with_settings(settings))
            .service_fn(|_| {
                count.set(count.get() + 1);
                std::future::ready(Ok::<_, std::convert::Infallible>(Response::new(full("{}"))))
            });
        let request = Request::post(format!("https://api.example.org{CHAT}"))
            .body(full(body(CHAT, 9, false).to_string()));
        service.oneshot(request.unwrap()).await.unwrap();
        assert_eq!(count.get(), calls);
    }
}

#[tokio::test]
async fn the_default_a_dry_run_and_a_bypass_make_no_call_and_change_nothing() {
    let ollama = StandIn::start(|_| {}).await;
    let request = body(OWN, 900, false).to_string();
    let (plain, growing) = (Settings::new, || Settings::new().grow_window(4096));
    for (outer, inner, options) in [
        (plain(), plain(), RequestOptions::new()),
        (plain(), growing().dry_run(true), RequestOptions::new()),
        (plain().dry_run(true), growing(), RequestOptions::new()),
        (
            plain().dry_run(true),
            plain(),
            RequestOptions::new().settings(growing()),
        ),
        (growing(), growing(), RequestOptions::new().dry_run()),
        (growing(), growing(), RequestOptions::new().bypass()),
    ] {
        let service = ServiceBuilder::new()
            .layer(PromptPressLayer::with_settings(outer))
            .layer(GrowWindowLayer::with_settings(inner))
            .service(client());
        let post = Request::post(ollama.server.at(OWN)).extension(options);
        service
            .oneshot(post.body(full(request.clone())).unwrap())
            .await
            .unwrap();
        assert_eq!(ollama.server.last().body, request);
    }
    assert_eq!(calls(&ollama), [OWN; 6]);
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
        .with(growing(4096))
        .with(GrowWindowLayer::new(4096))
        .build();
    for (size, status) in [(1900, 200), (9000, 400)] {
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
    let ollama = StandIn::start(|_| {}).await;
    ask(&growing(4096), &ollama, CHAT, 1500).await;
    for (flags, left) in [(&[][..], 2), (&["--remove"], 1)] {
        let url = ollama.server.url.clone();
        let run = move || crate::cli::run(&[&["derived", "--url", &url], flags].concat(), "");
        assert_eq!(
            tokio::task::spawn_blocking(run).await.unwrap().1,
            b"promptpress-4096-1/m:latest\n"
        );
        assert_eq!(ollama.state().models.len(), left);
    }
}

#[cfg(all(feature = "cli", unix))]
#[tokio::test(flavor = "multi_thread")]
async fn the_proxy_grows_with_no_flag_says_so_and_hides_and_removes_what_it_derives() {
    use crate::running::Proxy;
    for (flags, status, cuts, said) in [
        (&[][..], 200, 0, "grows up to 32768"),
        (&["--prevent-cut"], 400, 0, "is refused"),
        (&["--allow-cuts"], 200, 1, "the server cut the prompt"),
    ] {
        let ollama = StandIn::start(|_| {}).await;
        let proxy = Proxy::spawn(&mut Proxy::command("", &ollama.server.url, flags));
        let post = Request::post(proxy.at(CHAT)).body(full(body(CHAT, 1500, true).to_string()));
        let (head, text) = client().request(post.unwrap()).await.unwrap().into_parts();
        assert!(
            !String::from_utf8_lossy(&text.collect().await.unwrap().to_bytes())
                .contains("prompt_tokens")
        );
        assert_eq!((head.status.as_u16(), ollama.cuts()), (status, cuts));
        for (path, key) in [("/api/tags", "models"), ("/v1/models", "data")] {
            let list = client()
                .request(Request::get(proxy.at(path)).body(full("")).unwrap())
                .await
                .unwrap();
            let list: Value =
                serde_json::from_slice(&list.collect().await.unwrap().to_bytes()).unwrap();
            assert_eq!(list[key].as_array().unwrap().len(), 1);
        }
        let removal = Request::delete(proxy.at("/api/delete")).body(full(r#"{"model":"m"}"#));
        client().request(removal.unwrap()).await.unwrap();
        assert!(ollama.state().models.is_empty());
        assert!(proxy.stop().contains(said));
    }
}

#[tokio::test]
async fn ollama_is_not_asked_where_truncate_is_enough() {
    let refusing = PromptPressLayer::with_settings(Settings::new().prevent_cut(true));
    let mut allowing = body(OWN, 20, false);
    allowing["truncate"] = true.into();
    for (layer, path, request) in [
        (refusing.clone(), OWN, body(OWN, 20, false)),
        (refusing, "/api/embed", body("/api/embed", 20, false)),
        (growing(4096), OWN, allowing),
    ] {
        let ollama = StandIn::start(|_| {}).await;
        assert_eq!(send(&layer, &ollama, path, &request).await.status, 200);
        assert_eq!(calls(&ollama), [path]);
    }
}

#[tokio::test]
async fn a_client_that_asked_for_the_usage_itself_keeps_it() {
    let ollama = StandIn::start(|_| {}).await;
    let mut request = body(CHAT, 1500, true);
    request["stream_options"] = json!({"include_usage": true});
    let reply = send(&growing(4096), &ollama, CHAT, &request).await;
    assert!(
        reply.text.contains(r#""prompt_tokens":1500"#),
        "{}",
        reply.text
    );
}

#[tokio::test]
async fn an_outer_layer_takes_the_verdict_of_one_that_knows_more() {
    let ollama = StandIn::start(|_| {}).await;
    let outer = PromptPressLayer::with_settings(Settings::new().window(99_999).watch_cache(true));
    let refusing = GrowWindowLayer::with_settings(Settings::new().prevent_cut(true));
    let watching = promptpress::DetectCutLayer::new();
    let request = body(OWN, 20, false);
    let verdict = send!([outer, refusing], ollama.server, OWN, request).verdict;
    assert!(verdict.window.is_none() && verdict.cache.is_some());
    assert_eq!(
        send!([outer, watching], ollama.server, OWN, request)
            .verdict
            .window,
        Some(99_999)
    );
}

#[test]
fn a_detector_alone_says_where_it_cannot_prevent_a_cut() {
    let answer = json!({"system_fingerprint": "fp_ollama", "done": true, "prompt_eval_count": 20, "usage": {"prompt_tokens": 20}});
    let preventing = || Settings::new().prevent_cut(true);
    for (settings, path, is_told) in [
        (preventing(), CHAT, true),
        (preventing(), OWN, false),
        (preventing().dry_run(true), CHAT, false),
        (Settings::new(), CHAT, false),
    ] {
        let route = settings.admit("POST", path, []).unwrap();
        let mut watch =
            Detector::new(settings).begin(&route, body(path, 20, false).to_string().as_bytes());
        watch.feed(answer.to_string().as_bytes());
        assert_eq!(
            watch.finish().notices == [Notice::CannotPreventCut],
            is_told,
            "{path}"
        );
    }
}
