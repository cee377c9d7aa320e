//! The growing window for embeddings.

use crate::cuts::words;
use crate::grow::{Reply, calls, growing, send};
use crate::stand_in::{DEFAULT_WINDOW, StandIn};
use crate::support::*;
use promptpress::cut::Outcome;
use promptpress::{PromptPressLayer, Settings};
use serde_json::{Value, json};

const OWN: &str = "/api/embed";
const V1: &str = "/v1/embeddings";

fn documents(sizes: &[usize]) -> Value {
    let inputs: Vec<String> = sizes.iter().map(|&size| words(size)).collect();
    json!({"model": "m", "input": inputs})
}

async fn embed(layer: &PromptPressLayer, ollama: &StandIn, path: &str, sizes: &[usize]) -> Reply {
    send(layer, ollama, path, &documents(sizes)).await
}

#[tokio::test]
async fn documents_are_embedded_once_and_v1_gets_its_own_form() {
    let (ollama, layer) = (StandIn::start(|_| {}).await, growing(4096));
    for (format, vectors) in [
        ("float", json!([[400, 0.5], [1, 0.5]])),
        ("BASE64", json!(["AADIQwAAAD8=", "AACAPwAAAD8="])),
    ] {
        let mut request = documents(&[400, 1]);
        (request["encoding_format"], request["dimensions"]) = (format.into(), 2.into());
        let reply = send(&layer, &ollama, V1, &request).await;
        let entry = |index: usize| json!({"object": "embedding", "embedding": vectors[index], "index": index});
        let usage = json!({"prompt_tokens": 401, "total_tokens": 401});
        assert_eq!(
            parse(&reply.text),
            json!({"object": "list", "data": [entry(0), entry(1)], "model": "m", "usage": usage})
        );
        assert_eq!(reply.verdict.outcome, Outcome::Clear);
    }
    assert_eq!(
        calls(&ollama),
        ["/api/tags", "/api/show", OWN, "/api/tags", OWN]
    );
    let sent: Value = serde_json::from_slice(&ollama.server.last().body).unwrap();
    assert_eq!(sent["dimensions"], 2);
}

#[tokio::test]
async fn a_long_document_gets_a_window_and_a_batch_that_stay() {
    // In the second case the window holds it, and only the batch is too small.
    for (default, size, window) in [(DEFAULT_WINDOW, 600, 4096), (32_768, 3000, 32_768)] {
        for path in [OWN, V1] {
            let ollama = StandIn::start(|state| state.default_window = default).await;
            let layer = growing(8192);
            for size in [size, 20, size] {
                let reply = embed(&layer, &ollama, path, &[size]).await;
                assert_eq!(reply.verdict.processed, Some(size as u64), "{}", reply.text);
            }
            assert_eq!((ollama.loads(), ollama.cuts()), (vec![default, window], 0));
        }
    }
}

#[tokio::test]
async fn a_refusal_names_the_document_the_cause_and_the_way_out() {
    let refusing = PromptPressLayer::with_settings(Settings::new().prevent_cut(true));
    for (layer, path, most, said) in [
        (growing(2048), OWN, 4096, "past 2048. Split"),
        (growing(2048), V1, 4096, "past 2048. Split"),
        (
            growing(2048),
            V1,
            1024,
            "past 512, since the model does not load with 2048",
        ),
        (refusing, V1, 4096, "past 512. Split"),
    ] {
        let ollama = StandIn::start(|state| state.largest_that_loads = most).await;
        let mut request = documents(&[20, 2049, 20]);
        // It is the longest in bytes, and it fits.
        request["input"][0] = "long ".repeat(9000).into();
        let reply = send(&layer, &ollama, path, &request).await;
        assert_eq!(
            (reply.status, reply.verdict.outcome),
            (400, Outcome::Overflow)
        );
        for words in ["input[1] is longer", said, "truncate: true or --allow-cuts"] {
            assert!(reply.text.contains(words), "{}", reply.text);
        }
        request["truncate"] = true.into();
        assert_eq!(send(&layer, &ollama, path, &request).await.status, 200);
        assert_eq!(ollama.server.last().body, request.to_string());
    }
}

#[tokio::test]
async fn what_ollama_may_refuse_for_another_cause_goes_to_its_own_route() {
    let (ollama, layer) = (StandIn::start(|_| {}).await, growing(4096));
    for request in [
        json!({"model": "m", "input": [[1, 2]]}),
        json!({"model": "m", "input": []}),
        json!({"model": "m", "input": ["a", null]}),
        json!({"model": "m", "input": "a", "encoding_format": "int8"}),
        json!({"model": "m", "input": "a", "dimensions": "few"}),
    ] {
        send(&layer, &ollama, V1, &request).await;
        assert_eq!(ollama.server.last().body, request.to_string());
    }
    assert!(!calls(&ollama).contains(&OWN.to_owned()));

    ollama.state().largest_that_loads = 0;
    ollama.state().loaded = None;
    assert_eq!(embed(&layer, &ollama, V1, &[20]).await.status, 500);
    assert_eq!(ollama.server.last().target, V1);
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_documents_share_one_change_of_window() {
    let (ollama, layer) = (StandIn::start(|_| {}).await, growing(4096));
    let requests = (0..12).map(|n| embed(&layer, &ollama, [OWN, V1][n % 2], &[20, 900]));
    for reply in futures_util::future::join_all(requests).await {
        assert_eq!(reply.verdict.processed, Some(920));
    }
    assert_eq!(ollama.loads(), [DEFAULT_WINDOW, 4096]);
}
