//! `report`'s prices: the built-in ones, and a user's list.

use crate::bill::assert_near;
use crate::cli::{file, run};
use crate::logs::reply;
use crate::report::{exchange, json_lines, output, report};
use crate::support::*;
use serde_json::{Value, json};

fn priced(name: &str, list: Value, rows: &[Value]) -> Value {
    let list = file(name, list.to_string());
    parse(&output(
        &["report", "--json", "--prices", &list, "-"],
        json_lines(rows),
    ))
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

/// A reply that reads 100,000 tokens from the cache.
fn reading(model: &str) -> Value {
    let mut row = reply(model, 0, [100_000, 0, 0]);
    row["message"]["model"] = model.into();
    row
}

#[test]
fn a_built_in_price_is_found_under_each_name_of_its_model() {
    for (model, dollars) in [
        ("claude-sonnet-4-6", 0.03),
        ("claude-sonnet-4-6[1m]", 0.03),
        ("anthropic/claude-sonnet-4.6", 0.03),
        ("claude-sonnet-4-5@20250929", 0.03),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.03),
        ("us.anthropic.claude-sonnet-4-6", 0.033),
        ("claude-opus-4-1-20250805", 0.15),
        ("claude-opus-5-5", 0.02),
        ("claude-fable-5-1", 0.025),
        ("openai/gpt-5.5-2027-01-31", 0.05),
        ("models/gemini-2.5-pro", 0.0125),
    ] {
        let bill = &report(&[reading(model)])["bill"];
        assert_eq!(bill["unlisted_models"], json!([]), "{model}");
        assert_near(&bill["dollars"], dollars);
    }
}

#[test]
fn a_users_list_goes_first_model_by_model() {
    let price =
        |read: f64| json!({"input_cost_per_token": 1e-5, "cache_read_input_token_cost": read});
    let tier = |start: u32, read: f64| json!({"range": [start, 1e6], "input_cost_per_token": 1e-5, "cache_read_input_token_cost": read});
    let list = json!({
        "vertex_ai/claude-opus-5-5": price(1e-5),
        "dashscope/qwen-x": {"tiered_pricing": [tier(0, 1e-6), tier(64_000, 1e-4)]},
    });
    let rows = ["claude-opus-5-5", "qwen-x", "claude-sonnet-4-6"].map(reading);
    assert_near(
        &priced("some-prices.json", list, &rows)["bill"]["dollars"],
        1.0 + 10.0 + 0.03,
    );
}

#[test]
fn a_model_without_a_price_is_named_beside_the_total() {
    let rows = ["claude-sonnet-4-6", "claude-opus-4-9", "kimi"].map(reading);
    let bill = &report(&rows)["bill"];
    assert_near(&bill["dollars"], 0.03);
    assert_near(&bill["modelled_dollars"], 0.05);
    assert_eq!(bill["unlisted_models"], json!(["claude-opus-4-9", "kimi"]));
    for flags in [&[][..], &["--by", "day"]] {
        let text = output(&[&["report", "-"], flags].concat(), json_lines(&rows));
        let lines: Vec<&str> = text.lines().collect();
        let named = r#""claude-opus-4-9" (about $0.05, modelled with claude-opus-4-8's), "kimi" (1 request, left out)"#;
        assert!(
            lines[1].starts_with("Bill: about $0.08") && lines[2].contains(named),
            "{text}"
        );
    }
}

#[test]
fn a_local_model_has_no_bill_but_claude_behind_a_gateway_with_ollamas_ids_has() {
    for (model, dollars) in [("gpt-5.5", Value::Null), ("claude-haiku-4-5", json!(1.0))] {
        let request = json!({"model": model, "messages": [{"role": "user", "content": "Hi"}]});
        let response =
            json!({"id": format!("msg_{}", "0a".repeat(12)), "usage": {"input_tokens": 1_000_000}});
        let bill = &report(&[exchange("/v1/messages", request, response)])["bill"];
        assert_eq!(
            [&bill["dollars"], &bill["unlisted_models"]],
            [&dollars, &json!([])]
        );
    }
}

#[test]
fn fast_regional_priority_and_batch_requests_have_their_own_prices() {
    let mut fast = reading("claude-opus-5-5");
    fast["message"]["usage"]["speed"] = "fast".into();
    fast["message"]["usage"]["inference_geo"] = "us".into();
    assert_near(&report(&[fast])["bill"]["dollars"], 0.02 * 2.0 * 1.1);

    let request = json!({"model": "gpt-6-sol", "input": "Hello"});
    let responses = |response| exchange("/v1/responses", request.clone(), response);
    let usage = json!({"input_tokens": 100_000});
    let long = json!({"cache_write_tokens": 100_000, "cache_write_tokens_details": {"ttl_12h_tokens": 100_000}});
    let batch = vec![
        json!({"custom_id": "a", "url": "/v1/responses", "body": request}),
        json!({"custom_id": "a", "response": {"status_code": 200, "body": {"usage": usage}}}),
    ];
    for (lines, dollars) in [
        (vec![responses(json!({"usage": usage}))], 0.2),
        (
            vec![responses(
                json!({"service_tier": "priority", "usage": usage}),
            )],
            0.4,
        ),
        (
            vec![responses(json!({"service_tier": "flex", "usage": usage}))],
            0.1,
        ),
        (
            vec![responses(
                json!({"usage": {"input_tokens": 100_000, "input_tokens_details": long}}),
            )],
            0.5,
        ),
        (batch, 0.1),
    ] {
        assert_near(&report(&lines)["bill"]["dollars"], dollars);
    }
}
