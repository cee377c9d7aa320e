//! Drives a real Ollama through the layer, and takes the truth from its log.
//!
//! `.ci/run` starts one with the model `smol` and a window of 512 tokens, and sets the variables read here.

use crate::server::{client, full};
use crate::support::CHAT;
use http::Request;
use http_body_util::BodyExt;
use promptpress::cut::{Outcome, Verdict};
use promptpress::{PromptPressLayer, Settings, VerdictHandle};
use serde_json::{Value, json};
use tower::{Layer, ServiceExt};

fn variable(name: &str) -> String {
    std::env::var(format!("PROMPTPRESS_OLLAMA_{name}"))
        .unwrap_or_else(|_| panic!("PROMPTPRESS_OLLAMA_{name} is not set"))
}

/// The verdict, and which cut Ollama logged, if any.
async fn ask(
    layer: &PromptPressLayer,
    path: &str,
    stream: bool,
    texts: &[String],
) -> (Verdict, &'static str) {
    let roles = ["user", "assistant"].into_iter().cycle();
    let messages: Vec<Value> = texts
        .iter()
        .zip(roles)
        .map(|(text, role)| json!({"role": role, "content": text}))
        .collect();
    let body = json!({"model": "smol", "messages": messages, "stream": stream, "max_tokens": 1, "options": {"num_predict": 1}});
    let log = || std::fs::read_to_string(variable("LOG")).unwrap();
    let logged = log().len();

    let request = Request::post(variable("URL") + path)
        .body(full(body.to_string()))
        .unwrap();
    let response = layer.layer(client()).oneshot(request).await.unwrap();
    let handle = response
        .extensions()
        .get::<VerdictHandle>()
        .cloned()
        .unwrap();
    let answer = response.into_body().collect().await.unwrap().to_bytes();
    assert!(!String::from_utf8_lossy(&answer).contains(r#""choices":[]"#));

    let log = log().split_off(logged);
    let cut = ["prompt", "messages"]
        .into_iter()
        .find(|kind| log.contains(&format!("truncating input {kind}")));
    (handle.await, cut.unwrap_or("none"))
}

#[tokio::test]
#[ignore = "needs a real Ollama, which .ci/run starts"]
async fn cuts_are_told_on_a_real_ollama() {
    let words = |sentences: usize| "The train leaves the station at noon. ".repeat(sentences);
    let fits = [words(25)];
    let outgrown = [words(25), words(25), words(20)];
    let too_long = [words(100)];

    for (path, stream) in [
        ("/api/chat", true),
        ("/api/chat", false),
        (CHAT, true),
        (CHAT, false),
    ] {
        let layer = PromptPressLayer::with_settings(Settings::new().ask_for_usage(true));
        for (texts, truth, told) in [
            (&fits[..], "none", "clear"),
            (&outgrown, "messages", "cut"),
            (&too_long, "prompt", "cut"),
        ] {
            let (verdict, logged) = ask(&layer, path, stream, texts).await;
            assert_eq!(
                (logged, verdict.outcome.name()),
                (truth, told),
                "{path} {stream} {verdict:?}"
            );
        }
    }

    let preventing = PromptPressLayer::with_settings(Settings::new().prevent_cut(true));
    for stream in [true, false] {
        let (verdict, logged) = ask(&preventing, "/api/chat", stream, &outgrown).await;
        assert_eq!((logged, verdict.outcome), ("none", Outcome::Overflow));
    }

    #[cfg(feature = "tokenizer")]
    {
        // The built-in floor is too low to prove this one.
        let chinese = ["火车中午离开车站。".repeat(50)];
        assert!(
            !ask(&PromptPressLayer::new(), CHAT, false, &chinese)
                .await
                .0
                .is_cut()
        );
        let floor = promptpress::cut::TokenizerFloor::from_file(variable("TOKENIZER")).unwrap();
        let layer = PromptPressLayer::new().floor(floor);
        let (verdict, logged) = ask(&layer, CHAT, false, &chinese).await;
        assert_eq!((logged, verdict.is_cut()), ("prompt", true));
        assert_eq!(
            ask(&layer, CHAT, false, &fits).await.0.outcome,
            Outcome::Clear
        );
    }
}
