//! `report`'s bill, its prices and its advice.

use crate::cli::{file, run};
use crate::logs::reply;
use crate::report::{exchange, json_lines, output, report, tokens};
use crate::support::*;
use serde_json::{Value, json};

#[track_caller]
fn assert_near(figure: &Value, right: f64) {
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

fn priced(name: &str, list: Value, rows: &[Value]) -> Value {
    let list = file(name, list.to_string());
    parse(&output(
        &["report", "--json", "--prices", &list, "-"],
        json_lines(rows),
    ))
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
    assert_eq!(report["bill"]["dollars"], Value::Null);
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
fn prices_give_money_by_the_model_the_kind_and_the_prompts_size() {
    let prices = json!({
        "input_cost_per_token": 3e-6, "cache_read_input_token_cost": 3e-7, "cache_creation_input_token_cost": 4e-6,
        "cache_creation_input_token_cost_above_1hr": 6e-6, "output_cost_per_token": 1e-5,
        "input_cost_per_token_above_200k_tokens": 6e-6, "cache_read_input_token_cost_above_200k_tokens": 6e-7,
    });
    let mut rows = [
        reply("a", 0, [10_000, 3000, 100]),
        reply("b", 1, [300_000, 0, 0]),
    ];
    rows[0]["message"]["usage"]["cache_creation"] = json!({"ephemeral_1h_input_tokens": 1000});
    rows[1]["message"]["model"] = "anthropic/claude-sonnet-4-6-20260217".into();
    let list = json!({"claude-sonnet-4-6": prices, "painter": {"output_cost_per_image": 1}});
    let first = 0.003 + 0.008 + 0.006 + 0.001;
    assert_near(
        &priced("prices.json", list.clone(), &rows)["bill"]["dollars"],
        first + 0.18,
    );

    rows[1]["message"]["model"] = "other".into();
    let bill = &priced("prices.json", list, &rows)["bill"];
    assert_near(&bill["dollars"], first);
    assert_eq!(bill["unlisted_models"], json!(["other"]));
}

#[test]
fn a_bad_price_list_names_its_fault() {
    let cases = [
        (
            r#"{"m": {"input_cost_per_token": "3,0"}}"#,
            "\"m\": `input_cost_per_token` must be a number",
        ),
        (r#"{"m": {"input_cost_per_token": -1}}"#, "0 or more"),
        ("[]", "no model has"),
        ("{,}", "line 1"),
    ];
    for (list, cause) in cases {
        let (status, _, message) = run(
            &["report", "--prices", &file("bad-prices.json", list), "-"],
            "",
        );
        assert!(status == 1 && message.contains(cause), "{message}");
    }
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
