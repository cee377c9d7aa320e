//! `report`'s findings `shared_start` and `compaction`, and advice that fits what happened.

use crate::bill::assert_near;
use crate::claudes_cache::ClaudesCache;
use crate::logs::{CLAUDE_CODE, reply, result};
use crate::report::{exchange, report, tokens};
use crate::support::*;
use serde_json::{Value, json};

fn finding(lines: &[Value], kind: &str) -> Option<Value> {
    let findings = report(lines)["findings"].as_array().unwrap().clone();
    findings.into_iter().find(|finding| finding["kind"] == kind)
}

fn rules() -> String {
    let rule = |n| format!("Règle {n}: a ship that draws over {n} feet waits for the tide.\n");
    (0..200).map(rule).collect()
}

/// Ten single questions, each with the system text and the content that `ask` gives.
fn questions(model: &str, ask: impl Fn(usize) -> [Value; 2]) -> Vec<Value> {
    let mut cache = ClaudesCache::default();
    let question = |number| {
        let [system, content] = ask(number);
        let request = json!({"model": model, "system": system, "messages": [{"role": "user", "content": content}]});
        let response = cache.answer(&request);
        exchange("/v1/messages", request, response)
    };
    (0..10).map(question).collect()
}

#[test]
fn a_fixed_text_before_one_that_varies_comes_with_the_place_to_split_it() {
    let rules = rules();
    let joined = |number| json!(format!("{rules}May ship {number} enter?"));
    let in_message = questions("claude-sonnet-4-6", |number| {
        [json!("Help."), joined(number)]
    });
    let in_system = questions("claude-sonnet-4-6", |number| {
        [joined(number), json!("Well?")]
    });
    for (lines, block) in [
        (in_message, "text 1 of the messages"),
        (in_system, "text 1 of the system prompt"),
    ] {
        let finding = finding(&lines, "shared_start").unwrap();
        let fixed = tokens(&rules);
        assert_eq!(finding["tokens"], 9 * fixed);
        assert_near(
            &finding["dollars"],
            fixed as f64 * 3e-6 * (9.0 * 0.9 - 0.25),
        );
        assert_eq!(
            finding["details"],
            json!([format!("standard input:1: {block}")])
        );
        let advice = finding["advice"].as_str().unwrap().replace(',', "");
        let place = format!("after character {} in line 200.", rules.chars().count());
        assert!(advice.contains(&place), "{advice}");
    }
}

#[test]
fn no_split_is_advised_where_it_would_not_help() {
    let rules = rules();
    let claude = "claude-sonnet-4-6";
    let joined = |number| {
        [
            Value::Null,
            json!(format!("{rules}May ship {number} enter?")),
        ]
    };
    let mut slow = questions(claude, joined);
    for (hour, line) in slow.iter_mut().enumerate() {
        line["time"] = format!("2026-03-04T{hour:02}:00:00Z").into();
    }
    for lines in [
        slow,
        questions("kimi", joined),
        questions(claude, |number| {
            [Value::Null, json!(format!("Ship {number}: {rules}"))]
        }),
        questions(claude, |number| {
            [json!(rules), json!(format!("May ship {number} enter?"))]
        }),
        questions(claude, |number| {
            [
                json!(format!("{number}")),
                json!(format!("{rules}{number}")),
            ]
        }),
    ] {
        assert_eq!(finding(&lines, "shared_start"), None);
    }
}

/// A conversation that opens with so many tokens, and grows by 1,000 a turn.
fn growing(opening: u64, turns: u64) -> Vec<Value> {
    let turn = |turn: u64| match turn {
        0 => reply("0", 0, [0, opening, 100]),
        _ => reply(
            &turn.to_string(),
            0,
            [opening + 1000 * (turn - 1), 1000, 100],
        ),
    };
    (0..turns).map(turn).collect()
}

#[test]
fn a_compaction_is_advised_with_a_range_its_loss_and_the_agents_setting() {
    let finding = finding(&growing(15_000, 400), "compaction").unwrap();
    let [low, high] = ["share", "high_share"].map(|key| finding[key].as_f64().unwrap());
    // Without any cost, prompts of 35,000 to 100,000 tokens in place of up to 415,000 would save 62%.
    assert!(0.2 < low && low < high && high < 0.62, "{finding}");
    assert!(finding["details"].to_string().contains("lossy"));
    assert!(
        finding["advice"]
            .as_str()
            .unwrap()
            .contains("CLAUDE_CODE_AUTO_COMPACT_WINDOW=")
    );
}

#[test]
fn no_compaction_is_advised_that_would_not_have_paid() {
    // The first ends soon after the threshold, and nearly all of the second is its opening.
    for (opening, turns) in [(15_000, 95), (380_000, 60)] {
        assert_eq!(finding(&growing(opening, turns), "compaction"), None);
    }
}

#[test]
fn a_pause_for_a_tool_is_no_break_of_the_users() {
    let at = |mut row: Value, minute: u32| {
        row["timestamp"] = reply("", minute, [0; 3])["timestamp"].take();
        row
    };
    let claude = |result_minute| {
        vec![
            reply("a", 0, [0, 9000, 1]),
            at(result("a"), result_minute),
            reply("b", 91, [0, 9100, 1]),
        ]
    };
    let item = |kind: &str| json!({"type": "response_item", "payload": {"type": kind, "call_id": "c", "name": "t", "arguments": "{}", "output": "ok"}});
    let count = |input: u32, cached: u32| json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"last_token_usage": {"input_tokens": input, "cached_input_tokens": cached}}}});
    // Codex may state a request's count only after the result of its call.
    let codex = vec![
        at(item("function_call"), 0),
        at(item("function_call_output"), 90),
        at(count(9000, 100), 90),
        at(count(9100, 0), 91),
    ];
    for (rows, is_break) in [(claude(1), true), (claude(90), false), (codex, false)] {
        let finding = finding(&rows, "cache_miss").unwrap();
        let advice = finding["advice"].as_str().unwrap();
        assert_eq!(
            [
                advice.contains("before a long break"),
                advice.contains("in the background")
            ],
            [is_break, !is_break],
            "{finding}"
        );
    }
}

#[test]
fn a_tool_is_unused_only_after_ten_conversations() {
    let sessions = |count: usize| -> Vec<Value> {
        let row = |session: usize, line: &str| {
            let mut row = parse(line);
            row["sessionId"] = session.to_string().into();
            if row["type"] == "assistant" {
                row["message"]["usage"]["input_tokens"] = (9000 + session).into();
            }
            row
        };
        let end = json!({"type": "system", "subtype": "compact_boundary"});
        let log = |session| CLAUDE_CODE.lines().map(move |line| row(session, line));
        (0..count)
            .flat_map(|session| log(session).chain([end.clone()]))
            .collect()
    };
    assert_eq!(finding(&sessions(9), "unused_tools"), None);
    let finding = finding(&sessions(10), "unused_tools").unwrap();
    let advice = finding["advice"].as_str().unwrap();
    assert!(
        advice.ends_with("claude --disallowedTools Edit,Read")
            || advice.ends_with("Tools Read,Edit"),
        "{advice}"
    );
}
