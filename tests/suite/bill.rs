//! `report`'s bill, and the advice that goes by it.

use crate::logs::reply;
use crate::report::{exchange, report, tokens};
use crate::support::*;
use serde_json::{Value, json};

#[track_caller]
pub fn assert_near(figure: &Value, right: f64) {
    assert!(
        (figure.as_f64().unwrap() - right).abs() < 1e-9,
        "{figure} is not {right}"
    );
}

/// A first turn, a hit, a miss after the pause, and a miss without one.
fn conversation(pause: u32) -> Vec<Value> {
    vec![
        reply("a", 0, [0, 10_000, 100]),
        reply("b", 1, [10_000, 0, 100]),
        reply("c", 1 + pause, [0, 12_000, 100]),
        reply("d", 2 + pause, [8000, 4000, 100]),
    ]
}

#[test]
fn the_bill_is_split_by_what_it_paid_for() {
    let report = report(&conversation(20));
    let parts = [
        ("reads", 1800.0),
        ("after_pause", 12_500.0),
        ("after_change", 5000.0),
        ("other_input", 15_000.0),
        ("output", 2000.0),
    ];
    for (part, weight) in parts {
        assert_near(&report["bill"]["parts"][part]["share"], weight / 36_300.0);
    }
    assert_near(&report["findings"][0]["share"], 11_500.0 / 36_300.0);
    assert_near(&report["findings"][1]["share"], 4600.0 / 36_300.0);
    assert_near(&report["bill"]["dollars"], 36_300.0 * 3e-6);
}

#[test]
fn a_longer_cache_is_advised_only_where_it_would_have_paid() {
    let advises_it = |rows: &[Value]| report(rows)["findings"].to_string().contains("CACHING_1H");
    let paused_twice =
        |pause: u32| [0, 1, 2].map(|turn| reply(&turn.to_string(), turn * pause, [0, 10_000, 1]));
    assert!(advises_it(&paused_twice(20)));
    assert!(!advises_it(&paused_twice(90)));
    assert!(!advises_it(&conversation(20)));
}

#[test]
fn missing_markers_come_with_the_flag_and_its_modelled_saving() {
    let turn = |turn: usize| {
        let messages: Vec<Value> = ["user", "assistant", "user", "assistant", "user"]
            [..2 * turn - 1]
            .iter()
            .map(|role| json!({"role": role, "content": "Is the berth free?"}))
            .collect();
        let usage = json!({"input_tokens": 10_000 * turn, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0});
        exchange(
            "/v1/messages",
            json!({"model": "claude-sonnet-4-6", "messages": messages}),
            json!({"usage": usage}),
        )
    };
    let report = report(&[1, 2, 3].map(turn));
    let finding = &report["findings"][0];
    assert!(
        finding["advice"].as_str().unwrap().contains("--mark-cache"),
        "{finding}"
    );
    assert_near(
        &finding["share"],
        1.0 - (30_000.0 * 1.25 + 30_000.0 * 0.1) / 60_000.0,
    );
    assert_eq!(report["usage"]["input"], 60_000);
}

#[test]
fn a_conversations_turns_add_up_to_what_each_gives_alone() {
    let request = |model: &str, turns: usize| {
        let ids = ["a", "b", "c"][..turns].iter();
        let messages: Vec<Value> = ids
            .flat_map(|id| turn(id, "get_order", "{}", PRETTY))
            .collect();
        json!({"model": model, "messages": messages})
    };
    let requests = [
        request("m", 1),
        request("n", 2),
        request("m", 3),
        request("m", 2),
    ];
    let whole = report(&requests);
    assert_eq!(whole["tokens"]["results"], 8 * tokens(PRETTY));
    let alone = requests.map(|request| report(&[request]));
    for figure in [
        "/profiles/dense-2/saved/results",
        "/profiles/lean/by_rule/json_whitespace",
    ] {
        let of = |report: &Value| report.pointer(figure).unwrap().as_i64().unwrap();
        assert_eq!(of(&whole), alone.iter().map(of).sum::<i64>(), "{figure}");
    }
}
