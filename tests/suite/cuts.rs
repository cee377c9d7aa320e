//! The rule: what proves a cut, and what must not.

use crate::support::turn;
use promptpress::cut::{Bound, Detector, Doubt, Evidence, Outcome, Verdict};
use promptpress::{Format, Route, Server, Settings};
use serde_json::{Value, json};

pub fn words(count: usize) -> String {
    "word ".repeat(count)
}

fn says(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn chat(messages: &[Value]) -> Value {
    json!({"model": "m", "messages": messages})
}

fn with(mut body: Value, key: &str, value: Value) -> Value {
    body[key] = value;
    body
}

fn answer(detector: &Detector, route: &Route, body: &Value, response: Value) -> Verdict {
    let mut watch = detector.begin(route, body.to_string().as_bytes());
    watch.respond(200, []);
    watch.feed(response.to_string().as_bytes());
    watch.finish().clone()
}

fn ask(detector: &Detector, format: Format, body: &Value, size: u64) -> Verdict {
    let usage = json!({"usage": {"prompt_tokens": size, "input_tokens": size}, "done": true, "prompt_eval_count": size});
    answer(detector, &Route::new(format), body, usage)
}

/// The outcome of the second request, when the first had 3000 tokens.
fn after(format: Format, first: &Value, second: &Value, size: u64) -> Outcome {
    let detector = Detector::default();
    assert_eq!(ask(&detector, format, first, 3000).outcome, Outcome::Clear);
    ask(&detector, format, second, size).outcome
}

const CUT: Outcome = Outcome::Cut(Bound::Anchor);
const CHAT: Format = Format::OpenAiChat;

#[test]
fn own_text_proves_a_cut_beyond_the_slack() {
    let body = chat(&[says("system", &words(500)), says("user", &words(500))]);
    let verdict = |size| ask(&Detector::default(), CHAT, &body, size);
    assert_eq!(
        (verdict(867).outcome, verdict(867).held),
        (Outcome::Cut(Bound::OwnText), 900)
    );
    assert_eq!(verdict(868).outcome, Outcome::Clear);

    let own_floor = Detector::default().with_floor(|text: &str| text.len() as u64);
    assert_eq!(ask(&own_floor, CHAT, &body, 900).held, 5000);
}

#[test]
fn a_cut_request_still_anchors_and_a_shortened_one_passes() {
    let (detector, mut messages) = (Detector::default(), vec![says("user", &words(100))]);
    let mut grow = |size| {
        messages.push(says("user", &words(100)));
        let verdict = ask(&detector, CHAT, &chat(&messages), size);
        (verdict.outcome, verdict.held)
    };
    assert_eq!(
        [grow(1000), grow(900), grow(1100)],
        [(Outcome::Clear, 180), (CUT, 1090), (CUT, 1180)]
    );
    assert_eq!(
        ask(&detector, CHAT, &chat(&messages[..2]), 1000).outcome,
        Outcome::Clear
    );
}

#[test]
fn an_edit_costs_its_bytes_and_a_clock_the_middle() {
    let body = |clock: &str, last: &str| {
        chat(&[
            says("system", &format!("{0}{clock}{0}", words(300))),
            says("user", "Hi"),
            says("user", last),
        ])
    };
    let first = body("09:59", &"北".repeat(200));
    assert_eq!(
        after(CHAT, &first, &body("09:59", "No"), 2400),
        Outcome::Clear
    );
    assert_eq!(after(CHAT, &first, &body("09:59", "No"), 2300), CUT);
    assert_eq!(
        after(CHAT, &first, &body("10:00", &"北".repeat(200)), 2990),
        Outcome::Clear
    );
    assert_eq!(
        after(CHAT, &first, &body("10:00", &"北".repeat(200)), 2850),
        CUT
    );
}

#[test]
fn only_a_like_request_is_an_anchor() {
    let first = chat(&[says("user", "Hi")]);
    assert_eq!(
        after(
            CHAT,
            &first,
            &with(first.clone(), "temperature", json!(0)),
            50
        ),
        CUT
    );
    for (key, value) in [
        ("model", json!("other")),
        ("tools", json!([{}])),
        ("tool_choice", json!("none")),
        ("think", json!(false)),
    ] {
        assert_eq!(
            after(CHAT, &first, &with(first.clone(), key, value), 50),
            Outcome::Clear,
            "{key}"
        );
    }
    assert_eq!(
        after(
            CHAT,
            &first,
            &chat(&[says("system", "Be brief"), says("user", "Hi")]),
            50
        ),
        Outcome::Clear
    );
    let picture =
        json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": "u"}}]});
    assert_eq!(
        after(CHAT, &chat(&[says("user", "Hi"), picture]), &first, 50),
        Outcome::Clear
    );

    let detector = Detector::default();
    let at = |url| detector.settings().admit("POST", url, []).unwrap();
    let outcome = |route: Route, model, size| {
        answer(
            &detector,
            &route,
            &first,
            json!({"model": model, "usage": {"prompt_tokens": size}}),
        )
        .outcome
    };
    let url = "http://a.test/v1/chat/completions";
    outcome(at(url), "m", 3000);
    assert_eq!(
        outcome(at("http://b.test/v1/chat/completions"), "m", 50),
        Outcome::Clear
    );
    assert_eq!(outcome(at(url).scoped("tenant"), "m", 50), Outcome::Clear);
    assert_eq!(outcome(at(url), "a fallback", 50), Outcome::Clear);
    assert_eq!(outcome(at(url), "m", 50), CUT);
}

#[test]
fn reasoning_may_be_dropped_at_a_new_user_turn() {
    let thought = words(400);
    for (thinking, opaque) in [
        (
            json!({"role": "assistant", "content": "", "reasoning": thought}),
            false,
        ),
        (
            says("assistant", &format!("<think>{thought}</think>Yes")),
            false,
        ),
        (
            json!({"role": "assistant", "reasoning_details": [{"data": "x"}]}),
            true,
        ),
    ] {
        let first = [says("user", "Hi"), thinking];
        let grown = |more: &[Value], size| {
            after(CHAT, &chat(&first), &chat(&[&first, more].concat()), size)
        };
        assert_eq!(grown(&[says("user", "And?")], 1000), Outcome::Clear);
        assert_eq!(
            grown(&[says("user", "And?")], 20),
            if opaque { Outcome::Clear } else { CUT }
        );
        assert_eq!(grown(&turn("c", "t", "{}", "ok"), 1000), CUT);
    }
}

#[test]
fn what_the_server_hides_is_left_out_and_the_rest_is_judged() {
    let outcome =
        |format, body: Value, size| ask(&Detector::default(), format, &body, size).outcome;
    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": words(2000)}]});
    let plain = chat(&[says("user", &words(200)), result]);
    let edited = with(
        plain.clone(),
        "context_management",
        json!({"edits": [{"type": "clear_tool_uses_20250919"}]}),
    );
    assert_eq!(
        outcome(Format::Anthropic, plain, 250),
        Outcome::Cut(Bound::OwnText)
    );
    assert_eq!(
        outcome(Format::Anthropic, edited.clone(), 250),
        Outcome::Clear
    );
    assert_eq!(
        outcome(Format::Anthropic, edited, 50),
        Outcome::Cut(Bound::OwnText)
    );

    let compacted = json!({"input": [says("user", &words(2000)), {"type": "compaction"}, says("user", &words(200))]});
    assert_eq!(
        outcome(Format::OpenAiResponses, compacted.clone(), 250),
        Outcome::Clear
    );
    assert_eq!(
        outcome(Format::OpenAiResponses, compacted, 50),
        Outcome::Cut(Bound::OwnText)
    );

    let long = chat(&[says("user", &words(2000))]);
    for (format, key, value) in [
        (Format::OpenAiResponses, "truncation", json!("auto")),
        (CHAT, "truncate_prompt_tokens", json!(100)),
        (CHAT, "plugins", json!([{"id": "context-compression"}])),
    ] {
        assert_eq!(
            outcome(format, with(long.clone(), key, value), 100),
            Outcome::Unknown(Doubt::NoBound)
        );
    }
}

#[test]
fn sums_and_server_state_never_anchor() {
    let stateful = json!({"previous_response_id": "r", "input": "Hi"});
    assert_eq!(
        after(Format::OpenAiResponses, &stateful, &stateful, 50),
        Outcome::Clear
    );
    let searching = with(
        chat(&[says("user", "Hi")]),
        "tools",
        json!([{"type": "web_search_20250305", "name": "w"}]),
    );
    assert_eq!(
        after(Format::Anthropic, &searching, &searching, 50),
        Outcome::Clear
    );

    let (detector, body) = (Detector::default(), chat(&[says("user", "Hi")]));
    let summed =
        json!({"usage": {"input_tokens": 3000, "server_tool_use": {"web_search_requests": 1}}});
    answer(&detector, &Route::new(Format::Anthropic), &body, summed);
    assert_eq!(
        ask(&detector, Format::Anthropic, &body, 50).outcome,
        Outcome::Clear
    );

    let counting = detector
        .settings()
        .admit("POST", "/v1/messages/count_tokens", [])
        .unwrap();
    assert_eq!(
        answer(&detector, &counting, &body, json!({"input_tokens": 1})).outcome,
        Outcome::Unknown(Doubt::NotGeneration)
    );
}

#[test]
fn the_figures_that_ollamas_cut_leaves_are_suspected() {
    let long = chat(&[says("user", &"ü".repeat(9000))]);
    let told = |settings, format, body: &Value, size| {
        let verdict = ask(&Detector::new(settings), format, body, size);
        (verdict.outcome == Outcome::Suspected(Evidence::WindowFigure)).then_some(verdict.window)
    };
    for size in [4096, 4095, 2050, 2051] {
        assert_eq!(
            told(Settings::new(), Format::Ollama, &long, size),
            Some(Some(4096))
        );
        assert_eq!(
            told(Settings::new().server(Server::Ollama), CHAT, &long, size),
            Some(Some(4096))
        );
        assert_eq!(told(Settings::new(), CHAT, &long, size), None);
        assert_eq!(
            told(Settings::new().window(8192), Format::Ollama, &long, size),
            None
        );
    }
    assert_eq!(
        told(
            Settings::new(),
            Format::Ollama,
            &with(long, "options", json!({"num_ctx": 3000})),
            3000
        ),
        Some(Some(3000))
    );
    assert_eq!(
        told(
            Settings::new(),
            Format::Ollama,
            &chat(&[says("user", &words(1000))]),
            2050
        ),
        None
    );
}

#[test]
fn growth_far_under_the_conversations_own_is_suspected_unless_the_text_changed_its_kind() {
    let last = |text: &str, size| {
        let (detector, mut messages) = (Detector::default(), Vec::new());
        for size in [400, 800, 1200] {
            messages.push(says("user", &"поезд уходит в полдень ".repeat(25)));
            ask(&detector, Format::Ollama, &chat(&messages), size);
        }
        messages.push(says("user", text));
        ask(&detector, Format::Ollama, &chat(&messages), size).outcome
    };
    let russian = "поезд уходит в полдень ".repeat(25);
    assert_eq!(
        last(&russian, 1350),
        Outcome::Suspected(Evidence::UnderPrediction)
    );
    let chinese = "火车中午离开车站".repeat(50);
    for (text, size) in [(russian, 1550), (words(600), 1810), (chinese, 1400)] {
        let outcome = last(&text, size);
        assert!(
            matches!(outcome, Outcome::Clear | Outcome::Unknown(_)),
            "{outcome:?}"
        );
    }
}

#[test]
fn many_conversations_at_once_raise_no_alarm_even_in_a_small_store() {
    for bytes in [0, 20_000, 16 << 20] {
        let detector = Detector::new(Settings::new().max_anchor_bytes(bytes));
        let converse = |seed| {
            let (mut rng, mut sizes) = (fastrand::Rng::with_seed(seed), vec![3]);
            for _ in 0..150 {
                // A turn, a regeneration or an edit further back.
                sizes.truncate(sizes.len() - rng.usize(..sizes.len().min(3)));
                sizes.extend((0..rng.usize(..4)).map(|_| 10 * rng.usize(1..4)));
                let messages: Vec<_> = sizes
                    .iter()
                    .map(|&size| says("user", &words(size)))
                    .collect();
                let tokens = 500 + sizes.iter().map(|size| size + 5).sum::<usize>();
                assert_eq!(
                    ask(&detector, CHAT, &chat(&messages), tokens as u64).outcome,
                    Outcome::Clear
                );
            }
        };
        std::thread::scope(|scope| {
            (0..4).for_each(|seed| drop(scope.spawn(move || converse(seed))))
        });
    }
}

#[test]
fn a_request_inside_another_is_not_taken_for_an_empty_one() {
    let inner = json!({"contents": [{"parts": [{"text": words(1000)}]}]});
    let outcome = |body: Value| {
        let mut watch =
            Detector::default().begin(&Route::new(Format::Gemini), body.to_string().as_bytes());
        watch.respond(200, []);
        watch.feed(br#"{"usageMetadata":{"promptTokenCount":100}}"#);
        watch.finish().outcome
    };
    assert_eq!(
        outcome(json!({"generateContentRequest": inner})),
        Outcome::Unknown(Doubt::UnreadRequest)
    );
    assert_eq!(
        outcome(json!({"request": inner})),
        Outcome::Cut(Bound::OwnText)
    );
    assert_eq!(outcome(inner), Outcome::Cut(Bound::OwnText));
}
