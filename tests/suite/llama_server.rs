//! llama-server as a server that we know: how it is told, its window, its errors and its advice.

use crate::support::*;
use crate::templates::*;
use promptpress::cut::{Bound, Outcome};
use promptpress::{FoldMessages, PromptPressLayer, Server, Settings};
use serde_json::{Value, json};

fn hello() -> Value {
    json!({"model": "org/m:Q4 &", "messages": [{"role": "user", "content": "Hi"}]})
}

/// It gives this answer to the client's request.
fn answering(status: u16, answer: Value) -> Local {
    let is_clients = |target: &str| target.starts_with("/v1/") || target == "/chat/completions";
    Local::llama(KEEPS).with(move |target, _| is_clients(target).then(|| (status, answer.clone())))
}

fn too_long() -> Value {
    json!({"error": {"code": 400, "type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": WINDOW}})
}

#[test]
fn it_is_asked_for_its_window_each_time_and_an_ollama_may_take_its_address() {
    const PROPS: &str = "/props?model=org%2Fm%3AQ4%20%26";
    let layer = folding(FoldMessages::Auto);
    let llama = Local {
        names_itself: false,
        ..Local::llama(KEEPS)
    };
    for calls in [&["/api/tags", PROPS, CHAT][..], &[PROPS, CHAT]] {
        let verdict = llama.send(&layer, CHAT, &hello()).verdict;
        assert_eq!(
            (verdict.outcome, verdict.window),
            (Outcome::Clear, Some(WINDOW))
        );
        assert_eq!(llama.targets(), calls);
    }
    let ollama = Local::ollama(KEEPS);
    for calls in [&[PROPS, "/api/tags", CHAT][..], &["/api/tags", CHAT]] {
        ollama.send(&layer, CHAT, &hello());
        assert_eq!(ollama.targets(), calls);
    }
}

#[test]
fn its_own_header_shows_that_it_has_taken_another_servers_address() {
    let (layer, llama) = (folding(FoldMessages::Auto), Local::llama(KEEPS));
    Local::other().send(&layer, CHAT, &hello());
    let windows = [(); 2].map(|()| llama.send(&layer, CHAT, &hello()).verdict.window);
    assert_eq!(windows, [None, Some(WINDOW)]);
}

#[test]
fn a_wrong_key_teaches_nothing_also_behind_a_gateway() {
    let layer = folding(FoldMessages::Auto);
    let behind_gateway = || Local {
        names_itself: false,
        ..Local::llama(KEEPS)
    };
    let refusing =
        behind_gateway().with(|_, _| Some((401, json!({"error": {"message": "Invalid API Key"}}))));
    assert_eq!(refusing.send(&layer, CHAT, &hello()).status, 401);
    assert_eq!(
        behind_gateway().send(&layer, CHAT, &hello()).verdict.window,
        Some(WINDOW)
    );
}

#[test]
fn its_refusal_of_a_long_prompt_comes_in_each_apis_words_and_names_its_flag() {
    let cases = [
        (CHAT, false, 400, "your messages resulted in 5000 tokens"),
        (
            "/chat/completions",
            true,
            400,
            r#""code":"context_length_exceeded""#,
        ),
        (
            MESSAGES,
            true,
            400,
            "prompt is too long: 5000 tokens > 4096 maximum",
        ),
        (RESPONSES, false, 400, r#""code":"context_length_exceeded""#),
        (RESPONSES, true, 200, "event: response.failed"),
    ];
    for settings in [
        Settings::new().grow_window(9),
        Settings::new().server(Server::LlamaServer),
    ] {
        for (path, stream, status, words) in cases {
            let mut body = hello();
            body["stream"] = stream.into();
            let got = answering(400, too_long()).send(
                &PromptPressLayer::with_settings(settings.clone()),
                path,
                &body,
            );
            assert!(
                got.status == status && got.text.contains(words),
                "{path}: {}",
                got.text
            );
            assert_eq!(
                (got.verdict.outcome, got.verdict.expected),
                (Outcome::Overflow, Some(5000))
            );
            for text in [got.text, got.verdict.to_string()] {
                assert!(
                    text.contains("--ctx-size") && !text.to_lowercase().contains("ollama"),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn its_other_errors_stay_and_so_do_all_in_a_dry_run_or_without_a_setting() {
    let auto = || Settings::new().fold_messages(FoldMessages::Auto);
    let cases = [
        (
            auto(),
            500,
            json!({"error": {"message": "Context size has been exceeded."}}),
        ),
        (
            auto(),
            400,
            json!({"error": {"message": "'input' is required"}}),
        ),
        (
            auto().server(Server::LlamaServer).dry_run(true),
            400,
            too_long(),
        ),
        (Settings::new(), 400, too_long()),
    ];
    for (settings, status, error) in cases {
        let got = answering(status, error.clone()).send(
            &PromptPressLayer::with_settings(settings),
            CHAT,
            &hello(),
        );
        assert_eq!((got.status, got.text), (status, error.to_string()));
    }
}

#[test]
fn a_count_that_ollamas_cut_would_leave_is_clear_and_a_reply_that_overran_is_a_cut() {
    let mut body = hello();
    body["messages"][0]["content"] = "a".repeat(20_000).into();
    for (prompt, reply, outcome) in [
        (WINDOW - 1, 1, Outcome::Clear),
        (2050, 1, Outcome::Clear),
        (4000, 200, Outcome::Cut(Bound::Reply)),
    ] {
        let server = answering(
            200,
            json!({"usage": {"prompt_tokens": prompt, "completion_tokens": reply}}),
        );
        assert_eq!(
            server
                .send(&folding(FoldMessages::Auto), CHAT, &body)
                .verdict
                .outcome,
            outcome
        );
    }
}
