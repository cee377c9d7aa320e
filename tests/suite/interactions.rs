//! What is particular to Gemini's Interactions API. The vectors have its schemas and results.

use crate::support::*;
use promptpress::cache::{Miss, PrefixState};
use promptpress::cut::{Detector, Doubt, Outcome, Verdict};
use promptpress::{Format, Profile, Route, Settings};
use serde_json::{Value, json};

const FORMAT: Format = Format::GeminiInteractions;

fn said(kind: &str, text: &str) -> Value {
    json!({"type": kind, "content": [{"type": "text", "text": text}]})
}

/// Turn `turn` of one conversation, from 0.
fn conversation(turn: usize) -> Value {
    let mut steps = vec![said("user_input", "question 0")];
    for number in 1..=turn {
        steps.push(json!({"type": "thought", "signature": format!("s{number}")}));
        steps.push(said("model_output", &format!("answer {number}")));
        steps.push(said("user_input", &format!("question {number}")));
    }
    let tool = |name| json!({"type": "function", "name": name});
    json!({"model": "gemini-x", "system_instruction": "Be brief.", "tools": [tool("a"), tool("b")], "input": steps})
}

fn with(mut request: Value, key: &str, value: Value) -> Value {
    request[key] = value;
    request
}

fn usage(input: u64, cached: u64) -> Value {
    json!({"total_input_tokens": input, "total_cached_tokens": cached})
}

fn judge(detector: &Detector, request: &Value, usage: Value) -> Verdict {
    let mut watch = detector.begin(&Route::new(FORMAT), request.to_string().as_bytes());
    watch.respond(200, []);
    watch.feed(json!({"usage": usage}).to_string().as_bytes());
    watch.finish().clone()
}

/// A detector that has seen two turns, and the cache at work.
fn after_two_turns() -> Detector {
    let detector = Detector::new(Settings::new().watch_cache(true));
    judge(&detector, &conversation(0), usage(9000, 0));
    judge(&detector, &conversation(1), usage(9100, 9000));
    detector
}

#[test]
fn it_is_told_from_its_path_or_its_body() {
    for path in ["/v1/interactions", "/v1beta/interactions?alt=sse"] {
        let route = Settings::new().admit("POST", path, []).unwrap();
        assert_eq!(route.format(), FORMAT);
    }
    assert!(
        Settings::new()
            .admit("POST", "/v1/interactions/7/cancel", [])
            .is_err()
    );
    let call = json!({"type": "function_call", "name": "a"});
    for (body, format) in [
        (
            json!({"input": [call, {"type": "function_result"}]}),
            FORMAT,
        ),
        (json!({"input": [{"type": "text", "text": "Hi"}]}), FORMAT),
        (json!({"input": "Hi", "system_instruction": "S"}), FORMAT),
        (
            json!({"input": "Hi", "previous_interaction_id": "7"}),
            FORMAT,
        ),
        (json!({"input": [call]}), Format::OpenAiResponses),
        (
            json!({"contents": [{}], "system_instruction": {}}),
            Format::Gemini,
        ),
    ] {
        let route = Route::guess(body.to_string().as_bytes()).unwrap();
        assert_eq!(route.format(), format, "{body}");
    }
}

#[test]
fn each_form_of_input_counts_toward_a_cut_and_starts_the_same_conversation() {
    let text = "word ".repeat(500);
    let content = json!({"type": "text", "text": text});
    let step = said("user_input", &text);
    let next = json!({"input": [step, said("model_output", "Yes"), said("user_input", "Go on")]});
    for input in [json!(text), json!([content]), content, json!([step])] {
        let detector = Detector::new(Settings::new().watch_cache(true));
        let first = judge(&detector, &json!({"input": input}), usage(100, 0));
        assert!(matches!(first.outcome, Outcome::Cut(_)), "{input}");
        let second = judge(&detector, &next, usage(600, 0));
        assert_eq!(second.outcome, Outcome::Clear);
        assert_eq!(second.cache.unwrap().prefix, PrefixState::Kept);
    }
}

#[test]
fn a_miss_is_named_by_the_requests_own_keys() {
    let mut swapped = conversation(2);
    swapped["tools"].as_array_mut().unwrap().reverse();
    let mut edited = conversation(2);
    edited["input"][0] = said("user_input", "another question");
    let timed = with(conversation(2), "system_instruction", json!("It is noon."));
    for (request, place) in [
        (swapped, "tools[0]"),
        (timed, "system_instruction"),
        (edited, "input[0]"),
    ] {
        // The response leaves a cached count of 0 out.
        let usage = json!({"total_input_tokens": 9200});
        let cache = judge(&after_two_turns(), &request, usage).cache.unwrap();
        assert_eq!(
            (cache.miss, cache.changed_at(), cache.lost),
            (Some(Miss::Changed), Some(place), Some(9100))
        );
    }
}

#[test]
fn a_request_that_turns_the_cache_off_misses_nothing() {
    let detector = after_two_turns();
    let off = with(conversation(2), "cache_control", json!({"mode": "off"}));
    assert_eq!(judge(&detector, &off, usage(9200, 0)).cache, None);
    let next = judge(&detector, &conversation(3), usage(9300, 9100));
    assert_eq!(next.cache.unwrap().miss, None);
}

#[test]
fn the_sum_of_several_passes_is_no_size_of_a_prompt() {
    for (first_pass, miss) in [(9200, None), (30_000, Some(Miss::Unexplained))] {
        let usage = with(usage(30_000, 0), "initial_input_tokens", json!(first_pass));
        let verdict = judge(&after_two_turns(), &conversation(2), usage);
        assert_eq!(verdict.cache.unwrap().miss, miss);
    }
}

#[test]
fn an_agent_is_named_and_not_judged() {
    let request = json!({"agent": "researcher", "input": "word ".repeat(500)});
    let verdict = judge(&Detector::default(), &request, usage(100, 0));
    assert_eq!(verdict.outcome, Outcome::Unknown(Doubt::NoBound));
    assert_eq!(verdict.model.as_deref(), Some("researcher"));
}

#[test]
fn a_request_that_resumes_a_reply_is_rewritten_like_the_first() {
    let text = "the worker has started and is waiting for jobs\n".repeat(9);
    let steps = ["a", "b"].map(|id| {
        [
            json!({"type": "function_call", "id": id, "name": "ask", "arguments": {"id": id}}),
            json!({"type": "function_result", "call_id": id, "result": text}),
        ]
    });
    let first = json!({"input": steps.as_flattened()});
    let resumed = with(first.clone(), "continuation_token", json!("t"));
    let [first_sent, resumed_sent] = [&first, &resumed]
        .map(|request| parse(&rewrite_as(FORMAT, Profile::Dense2, &request.to_string()).0));
    assert_ne!(first_sent, first);
    assert_eq!(resumed_sent["input"], first_sent["input"]);
}
