//! How often the growing window loads a model: where a request starts, and little memory.

use crate::grow::{OWN, ask, body, calls, growing, send};
use crate::retries::{answer, before, post};
use crate::server::*;
use crate::stand_in::{DEFAULT_WINDOW, Loaded, Model, StandIn};
use crate::support::*;
use futures_util::FutureExt;
use http::Response;
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::sync::Notify;
use tower::{Layer, ServiceExt, service_fn};

const LARGE: u64 = 32_768;

fn new_loads(ollama: &StandIn) -> Vec<u64> {
    std::mem::take(&mut ollama.state().loads)
}

fn names(ollama: &StandIn) -> Vec<String> {
    ollama.state().models.keys().cloned().collect()
}

#[tokio::test]
async fn a_new_process_keeps_the_window_that_it_finds() {
    for (first, second, trained) in [
        (CHAT, CHAT, LARGE),
        (CHAT, OWN, LARGE),
        (OWN, OWN, LARGE),
        (OWN, OWN, 2 * LARGE),
    ] {
        let ollama = StandIn::start(|state| state.trained = trained).await;
        ask(&growing(LARGE), &ollama, first, 900).await;
        assert_eq!(new_loads(&ollama), [DEFAULT_WINDOW, LARGE]);
        let reply = ask(&growing(LARGE), &ollama, second, 20).await;
        assert_eq!((reply.status, new_loads(&ollama)), (200, vec![]));
        assert_eq!(names(&ollama).len(), if trained > LARGE { 1 } else { 2 });
    }
}

#[tokio::test]
async fn a_default_that_ollama_has_lowered_to_the_trained_length_is_not_stated() {
    let ollama = StandIn::start(|state| {
        state.default_window = 8 * LARGE;
        state.loaded = Loaded::new(LARGE, 300);
    });
    let ollama = ollama.await;
    ask(&growing(LARGE), &ollama, OWN, 900).await;
    let states_window = |sent: &Received| str::from_utf8(&sent.body).unwrap().contains("num_ctx");
    assert!(!ollama.server.all().iter().any(states_window));
}

#[tokio::test]
async fn after_a_pause_only_a_large_body_starts_in_the_grown_window() {
    for is_new_process in [false, true] {
        for (size, loads) in [(20, [DEFAULT_WINDOW]), (2000, [LARGE])] {
            let (ollama, mut layer) = (StandIn::start(|_| {}).await, growing(LARGE));
            ask(&layer, &ollama, CHAT, 900).await;
            ollama.state().loaded = None;
            new_loads(&ollama);
            if is_new_process {
                layer = growing(LARGE);
            }
            ask(&layer, &ollama, CHAT, size).await;
            assert_eq!(new_loads(&ollama), loads);
        }
    }
}

#[tokio::test]
async fn models_share_a_window_only_if_they_share_their_weights() {
    for (weights, window) in [(0, LARGE), (7, DEFAULT_WINDOW)] {
        let other = Model {
            digest: 2,
            weights,
            ..Model::default()
        };
        let ollama = StandIn::start(|state| _ = state.models.insert("n:latest".into(), other));
        let ollama = ollama.await;
        ask(&growing(LARGE), &ollama, CHAT, 900).await;
        let mut request = body(CHAT, 20, false);
        request["model"] = "n".into();
        let reply = send(&growing(LARGE), &ollama, CHAT, &request).await;
        assert_eq!(reply.verdict.window, Some(window));
    }
}

#[tokio::test]
async fn a_runner_that_has_outlived_the_model_that_started_it_is_found() {
    let ollama = StandIn::start(|state| {
        state.loaded = Loaded::new(DEFAULT_WINDOW, 300);
        state.loaded.as_mut().unwrap().name = "gone:latest".into();
    });
    let ollama = ollama.await;
    let reply = ask(&growing(LARGE), &ollama, CHAT, 900).await;
    assert_eq!(reply.verdict.processed, Some(900));
    assert_eq!(ollama.state().loaded, Loaded::new(LARGE, 300));
}

#[tokio::test]
async fn a_num_ctx_that_creeps_up_costs_one_load_and_one_that_doubles_is_kept() {
    for (asked, loads) in [
        ([2200, 2500, 2800], &[2200, LARGE][..]),
        ([2048, 4096, 2048], &[2048, 4096]),
    ] {
        let (ollama, layer) = (StandIn::start(|_| {}).await, growing(LARGE));
        for window in asked {
            let mut request = body(OWN, 20, false);
            request["options"]["num_ctx"] = window.into();
            send(&layer, &ollama, OWN, &request).await;
        }
        assert_eq!(ollama.loads(), loads);
    }
}

#[tokio::test]
async fn a_request_that_only_loads_the_model_keeps_a_grown_window() {
    let (ollama, layer) = (StandIn::start(|_| {}).await, growing(LARGE));
    let warm_up = json!({"model": "m", "keep_alive": 600});
    send(&layer, &ollama, "/api/generate", &warm_up).await;
    assert_eq!(ollama.server.last().body, warm_up.to_string());
    ask(&layer, &ollama, CHAT, 900).await;
    send(&layer, &ollama, "/api/generate", &warm_up).await;
    assert_eq!(ollama.loads(), [DEFAULT_WINDOW, LARGE]);
}

#[tokio::test]
async fn a_server_that_keeps_no_model_costs_one_load_to_learn_that() {
    let ollama = StandIn::start(|state| state.default_keep_alive = 0).await;
    let layer = growing(LARGE);
    for _ in 0..3 {
        assert_eq!(ask(&layer, &ollama, CHAT, 300).await.status, 200);
        ollama.state().loaded = None;
    }
    assert_eq!(ollama.loads(), [DEFAULT_WINDOW; 4]);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_models_that_push_each_other_out_are_loaded_once_each() {
    let other = Model {
        digest: 2,
        weights: 7,
        ..Model::default()
    };
    for _ in 0..10 {
        let ollama =
            StandIn::start(|state| _ = state.models.insert("n:latest".into(), other.clone()));
        let (ollama, layer) = (ollama.await, growing(LARGE));
        let (first, mut second) = (body(CHAT, 300, true), body(CHAT, 300, true));
        second["model"] = "n".into();
        tokio::join!(
            send(&layer, &ollama, CHAT, &first),
            send(&layer, &ollama, CHAT, &second)
        );
        assert_eq!(ollama.loads(), [DEFAULT_WINDOW; 2]);
    }
}

#[tokio::test]
async fn a_model_that_another_has_pushed_out_is_still_kept_as_long_as_ever() {
    let other = Model {
        digest: 2,
        weights: 7,
        ..Model::default()
    };
    let ollama = StandIn::start(|state| _ = state.models.insert("n:latest".into(), other)).await;
    let (layer, url) = (growing(LARGE), ollama.server.at(CHAT));
    let has_left = Arc::new(Notify::new());
    let (forward, signal) = (before(&ollama, |_, _| None), Arc::clone(&has_left));
    let stalling = service_fn(move |request: http::Request<_>| {
        if request.uri().path() == CHAT {
            signal.notify_one();
            return std::future::pending().boxed();
        }
        forward.clone().oneshot(request).boxed()
    });
    let mut request = body(CHAT, 20, false);
    request["model"] = "n".into();
    tokio::spawn(layer.layer(stalling).oneshot(post(&url, &request)));
    soon(has_left.notified()).await;

    let looks = AtomicUsize::new(0);
    let inner = before(&ollama, move |path, _| {
        let follows_load = path == "/api/ps" && looks.fetch_add(1, Ordering::Relaxed) == 1;
        follows_load.then(|| Ok(Response::new(full(r#"{"models":[]}"#))))
    });
    answer(&layer, inner, post(&url, &body(CHAT, 20, false))).await;
    assert_eq!(ollama.state().loaded, Loaded::new(DEFAULT_WINDOW, 300));
}

#[tokio::test]
async fn a_requests_own_keep_alive_does_not_go_into_our_calls() {
    let ollama = StandIn::start(|_| {}).await;
    let mut request = body(OWN, 300, false);
    request["keep_alive"] = 0.into();
    send(&growing(LARGE), &ollama, OWN, &request).await;
    assert_eq!(ollama.loads(), [DEFAULT_WINDOW]);
    assert_eq!(ollama.state().loaded, Loaded::new(DEFAULT_WINDOW, 0));
}

#[tokio::test]
async fn before_a_refusal_the_servers_own_window_is_tried() {
    for path in [OWN, CHAT] {
        let (ollama, layer) = (StandIn::start(|_| {}).await, growing(2048));
        ask(&layer, &ollama, path, 900).await;
        ollama.state().loaded = None;
        ollama.state().default_window = 8192;
        let reply = ask(&layer, &ollama, path, 5000).await;
        assert_eq!((reply.status, reply.verdict.processed), (200, Some(5000)));
        assert_eq!(names(&ollama), ["m:latest"]);
    }
}

#[tokio::test]
async fn after_a_reply_has_outrun_its_window_the_next_request_grows() {
    for (reply, window) in [(492, DEFAULT_WINDOW), (493, LARGE)] {
        let ollama = StandIn::start(|state| state.reply = reply).await;
        let layer = growing(LARGE);
        ask(&layer, &ollama, CHAT, 20).await;
        let next = ask(&layer, &ollama, CHAT, 20).await;
        assert_eq!(next.verdict.window, Some(window));
    }
}

#[tokio::test]
async fn where_the_large_window_does_not_load_it_doubles_and_a_refusal_names_the_cause() {
    for path in [OWN, CHAT] {
        let ollama = StandIn::start(|state| {
            state.largest_that_loads = 2048;
            state.loaded = Loaded::new(DEFAULT_WINDOW, -1);
        });
        let (ollama, layer) = (ollama.await, growing(LARGE));
        for (size, status, loads) in [
            (600, 200, &[LARGE, 1024][..]),
            (1500, 200, &[2048]),
            // It fits, and lacks room.
            (2000, 200, &[4096, 2048]),
            (2000, 200, &[]),
            (2049, 400, &[4096]),
        ] {
            let reply = ask(&layer, &ollama, path, size).await;
            assert_eq!((reply.status, &new_loads(&ollama)[..]), (status, loads));
            let cause = "does not load with 4096: model requires more system memory";
            assert_eq!(reply.text.contains(cause), status == 400, "{}", reply.text);
            if status == 200 {
                assert_eq!(ollama.state().loaded.as_ref().unwrap().keep_alive, -1);
            }
        }
        assert_eq!(ask(&layer, &ollama, path, 20).await.status, 200);
        assert!(!names(&ollama).iter().any(|name| name.contains("-4096-")));
        assert_eq!(ollama.cuts(), 0);
    }
}

#[tokio::test]
async fn a_window_that_pushes_the_model_off_the_gpu_is_given_up_until_a_prompt_needs_it() {
    for path in [OWN, CHAT] {
        let ollama = StandIn::start(|state| state.largest_on_gpu = 1024).await;
        ask(&growing(LARGE), &ollama, path, 600).await;
        assert_eq!(new_loads(&ollama), [DEFAULT_WINDOW, LARGE, 1024]);
        assert_eq!(names(&ollama), ["m:latest", "promptpress-1024-1/m:latest"]);
        // That derived model tells the next process.
        ask(&growing(LARGE), &ollama, path, 1500).await;
        assert_eq!(new_loads(&ollama), [2048]);
    }

    let without_gpu = StandIn::start(|state| state.largest_on_gpu = 0).await;
    ask(&growing(LARGE), &without_gpu, CHAT, 600).await;
    assert_eq!(without_gpu.loads(), [DEFAULT_WINDOW, LARGE]);
}

#[tokio::test]
async fn a_call_that_fails_for_a_while_costs_neither_the_window_nor_a_load() {
    for failing in ["/api/tags", "/api/ps", "/api/", "/api/generate"] {
        let (ollama, layer) = (StandIn::start(|_| {}).await, growing(LARGE));
        // A load that a busy server turns away says nothing of its memory.
        let first = if failing == "/api/generate" { 20 } else { 900 };
        ask(&layer, &ollama, CHAT, first).await;
        let inner = before(&ollama, move |path, _| {
            let busy = Response::builder().status(503).body(full("not now"));
            path.starts_with(failing).then(|| Ok(busy.unwrap()))
        });
        let request = post(&ollama.server.at(CHAT), &body(CHAT, 9000, false));
        assert_eq!(answer(&layer, inner, request).await.0, 200, "{failing}");
        assert_eq!(
            (ollama.loads(), ollama.cuts()),
            (vec![DEFAULT_WINDOW, LARGE], 0),
            "{failing}"
        );
    }
}

#[tokio::test]
async fn a_derived_model_keeps_its_bases_name_and_stop_list_and_the_last_releases_go() {
    let ollama = StandIn::start(|state| {
        let model = |digest| Model {
            digest,
            ..Model::default()
        };
        state
            .models
            .insert("hf.co/a/gemma:e2b".into(), model(0x12b));
        state
            .models
            .insert("promptpress/000000000001:2048".into(), model(9));
        state.models.insert("promptpress/mine:1".into(), model(8));
    });
    let ollama = ollama.await;
    let mut request = body(CHAT, 900, false);
    request["model"] = "hf.co/a/gemma:e2b".into();
    send(&growing(4096), &ollama, CHAT, &request).await;
    let derived = "promptpress-4096-299/gemma:e2b";
    assert_eq!(
        names(&ollama)[1..],
        ["m:latest", derived, "promptpress/mine:1"]
    );
    let all = ollama.server.all();
    let created = all.iter().find(|sent| sent.target == "/api/create");
    let created: serde_json::Value = serde_json::from_slice(&created.unwrap().body).unwrap();
    assert_eq!(
        created["parameters"],
        json!({"num_ctx": 4096, "stop": ["<end>"]})
    );
}

#[tokio::test]
async fn of_several_variants_under_one_name_the_one_that_runs_counts() {
    let digest = |number: u64| format!("{number:012x}{}", "0".repeat(52));
    for (selected, runner, window) in [(1, None, LARGE), (2, None, 0), (1, Some("mlx"), 0)] {
        let ollama = StandIn::start(|_| {}).await;
        let inner = before(&ollama, move |path, asked| {
            let row = |number, format, runner| json!({"name": "m:latest", "digest": digest(number), "details": {"format": format, "runner": runner}});
            let answer = match path {
                "/api/tags" => {
                    json!({"models": [row(2, "safetensors", "mlx"), row(1, "gguf", "llamacpp")]})
                }
                "/api/show" if asked["runner"].is_null() => {
                    json!({"modelfile": "", "manifests": [{"digest": digest(3 - selected)}, {"digest": digest(selected), "selected": true}]})
                }
                _ => return None,
            };
            Some(Ok(Response::new(full(answer.to_string()))))
        });
        let mut request = body(OWN, 900, false);
        request["runner"] = json!(runner);
        answer(
            &growing(LARGE),
            inner,
            post(&ollama.server.at(OWN), &request),
        )
        .await;
        let sent: serde_json::Value = serde_json::from_slice(&ollama.server.last().body).unwrap();
        assert_eq!(sent["options"]["num_ctx"].as_u64().unwrap_or(0), window);
    }
}

#[tokio::test]
async fn a_model_with_no_trained_length_gets_its_requests_as_they_are() {
    let ollama = StandIn::start(|state| state.trained = 0).await;
    let layer = growing(LARGE);
    for path in [OWN, CHAT] {
        let request = body(path, 900, true);
        send(&layer, &ollama, path, &request).await;
        assert_eq!(ollama.server.last().body, request.to_string());
    }
    assert_eq!(
        calls(&ollama),
        ["/api/tags", "/api/show", OWN, "/api/tags", CHAT]
    );
}
