//! Whether a prompt fits: when the growing window asks Ollama, and what may get a prompt refused.

use crate::cuts::words;
use crate::grow::{OWN, body, body_of, growing, send};
use crate::retries::{answer, before, post};
use crate::server::*;
use crate::stand_in::StandIn;
use crate::support::*;
use http::Response;
use promptpress::cut::{Notice, Outcome};
use serde_json::{Value, json};

/// The bodies of the calls that had Ollama render a prompt.
pub fn probes(ollama: &StandIn) -> Vec<Value> {
    let bodies = ollama.server.all().into_iter().map(|sent| sent.body);
    bodies
        .filter_map(|body| serde_json::from_slice::<Value>(&body).ok())
        .filter(|body| body["_debug_render_only"] == true)
        .collect()
}

fn says(role: &str, size: usize) -> Value {
    json!({"role": role, "content": words(size)})
}

/// Whether each turn needed a probe, in a window of 4,096. A turn adds a reply, and a message of this role and size.
async fn probed(tool_words: usize, turns: &[(&str, usize)]) -> Vec<bool> {
    let ollama = StandIn::start(|state| state.default_window = 4096).await;
    let (layer, mut messages, mut probed) = (growing(4096), Vec::new(), Vec::new());
    let tools = json!([{"function": {"name": "t", "description": words(tool_words)}}]);
    for &(role, size) in turns {
        messages.extend([says("assistant", 1), says(role, size)]);
        let before = probes(&ollama).len();
        let request = json!({"model": "m", "messages": messages, "tools": tools});
        let reply = send(&layer, &ollama, CHAT, &request).await;
        assert_eq!(reply.verdict.outcome, Outcome::Clear);
        probed.push(probes(&ollama).len() > before);
    }
    probed
}

#[tokio::test]
async fn the_last_count_spares_a_probe_until_the_new_bytes_may_not_fit() {
    let turns = [1000, 100, 100, 600, 100, 400].map(|size| ("user", size));
    assert_eq!(
        probed(0, &turns).await,
        [true, false, false, true, false, true]
    );
}

#[tokio::test]
async fn a_count_that_may_lack_the_tools_spares_no_probe_for_a_turn_that_shows_them() {
    let turns = [
        ("tool", 10),
        ("tool", 10),
        ("user", 10),
        ("tool", 10),
        ("user", 10),
    ];
    assert_eq!(
        probed(1000, &turns).await,
        [true, false, true, false, false]
    );
}

#[tokio::test]
async fn a_count_holds_only_for_the_same_messages_and_tools() {
    for changed in ["/messages/0/content", "/tools/0/function/description"] {
        let ollama = StandIn::start(|state| state.default_window = 4096).await;
        let layer = growing(4096);
        let tools = json!([{"function": {"name": "t", "description": ""}}]);
        let messages = [says("user", 10), says("assistant", 1000), says("user", 1)];
        let mut request = json!({"model": "m", "messages": messages, "tools": tools});
        assert_eq!(send(&layer, &ollama, CHAT, &request).await.status, 200);
        *request.pointer_mut(changed).unwrap() = words(3500).into();
        assert_eq!(send(&layer, &ollama, CHAT, &request).await.status, 400);
    }
}

#[tokio::test]
async fn a_prompt_that_no_chat_can_express_gets_a_test_run_and_no_probe() {
    for (path, field, value) in [
        ("/api/generate", "raw", json!(true)),
        ("/api/generate", "context", json!([1, 2])),
        ("/v1/completions", "suffix", json!("end")),
    ] {
        for (size, window) in [(412, 512), (413, 4096)] {
            let ollama = StandIn::start(|_| {}).await;
            let mut request = body(path, size, false);
            request[field] = value.clone();
            let reply = send(&growing(4096), &ollama, path, &request).await;
            assert_eq!(reply.verdict.window, Some(window));
            assert_eq!(ollama.state().runs[0], (size as u64, Some(1)));
            assert_eq!(probes(&ollama), [] as [Value; 0]);
        }
    }
}

#[tokio::test]
async fn a_prompt_that_is_far_too_long_gets_no_probe_and_is_refused_only_on_ollamas_word() {
    // The stand-in counts no token for these words, as if its template left them out.
    for (text, status) in [(words(9000), 400), ("other ".repeat(9000), 200)] {
        let ollama = StandIn::start(|_| {}).await;
        let reply = send(&growing(4096), &ollama, CHAT, &body_of(CHAT, text, false)).await;
        assert_eq!((reply.status, probes(&ollama).len()), (status, 0));
    }
}

#[tokio::test]
async fn a_failed_probe_makes_the_window_grow_though_the_test_run_fails_too() {
    let ollama = StandIn::start(|_| {}).await;
    let inner = before(&ollama, |path, body| {
        let busy = Response::builder().status(503).body(full(""));
        (path == OWN && body["_debug_render_only"].is_null()).then(|| Ok(busy.unwrap()))
    });
    let mut request = body_of(CHAT, "字".repeat(513), false);
    request["max_tokens"] = 1.into();
    answer(
        &growing(4096),
        inner,
        post(&ollama.server.at(CHAT), &request),
    )
    .await;
    assert_eq!((ollama.loads(), ollama.cuts()), (vec![512, 4096], 0));
}

#[tokio::test]
async fn a_body_that_has_no_form_of_ollamas_goes_as_it_is_with_a_reason_and_a_verdict() {
    let ollama = StandIn::start(|_| {}).await;
    let parts = json!([{"type": "text", "text": words(20)}, {"type": "hologram"}]);
    let request = json!({"model": "m", "messages": [{"role": "user", "content": parts}]});
    let reply = send(&growing(4096), &ollama, CHAT, &request).await;
    assert_eq!(ollama.server.last().body, request.to_string());
    assert_eq!((reply.status, reply.verdict.processed), (200, Some(20)));
    assert_eq!(reply.verdict.notices, [Notice::UnknownPrompt]);
}

#[tokio::test]
async fn where_ollama_does_not_tell_only_a_proven_cut_becomes_an_error() {
    // A count of exactly the window raises a suspicion, and a long reply is no fault of the prompt's.
    for (size, reply, status) in [(512, 0, 200), (400, 200, 200), (1500, 0, 400)] {
        let ollama = StandIn::start(|state| state.reply = reply).await;
        let inner = before(&ollama, |path, _| {
            let forbidden = Response::builder().status(403).body(full(""));
            (path == OWN).then(|| Ok(forbidden.unwrap()))
        });
        let request = post(&ollama.server.at(CHAT), &body(CHAT, size, false));
        let (got, text) = answer(&growing(4096), inner, request).await;
        assert_eq!(got, status, "{text}");
        assert_eq!(text.contains("Let /api/chat"), status == 400);
    }
}
