//! A reference never misleads.

use crate::support::*;
use promptpress::{Format, Profile, Rule, Settings};
use serde_json::{Value, json};

fn log(name: &str) -> String {
    (0..8)
        .map(|line| format!("the worker has started and now waits, as {name} number {line}\n"))
        .collect()
}

fn contents(messages: &[Value]) -> Vec<String> {
    let body = json!({"messages": messages}).to_string();
    // This would shorten the logs first.
    let settings = Settings::from(Profile::Dense2).rule(Rule::LinePrefixes, false);
    let (once, _) = rewrite(settings.clone(), &body);
    assert_eq!(rewrite(settings, &once).0, once);
    let sent = parse(&once);
    let results = sent["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "tool");
    results
        .map(|result| result["content"].as_str().unwrap_or_default().to_owned())
        .collect()
}

fn sent(calls: &[(&str, &str, &str)]) -> Vec<String> {
    let turns = calls
        .iter()
        .flat_map(|(tool, arguments, result)| turn("c", tool, arguments, result));
    contents(&turns.collect::<Vec<_>>())
}

#[test]
fn the_quote_grows_until_it_fits_one_place() {
    let (alfa, bravo) = (log("alfa"), log("bravo"));
    let out = sent(&[
        ("logs", "1", &alfa),
        ("logs", "2", &bravo),
        ("logs", "3", &bravo),
    ]);
    assert_eq!(
        out[2],
        "[same as the result of logs call 2: the worker has started and now waits, as bravo number 0…]"
    );

    // A file that was read is a place too.
    let first_line = bravo.lines().next().unwrap();
    let out = sent(&[
        ("read", "{}", first_line),
        ("logs", "2", &bravo),
        ("logs", "3", &bravo),
    ]);
    assert_eq!(
        out[2],
        "[9 lines as in the result of logs call 1, from line 1; that result has: the worker has started and now waits, as bravo number 1…]"
    );
}

#[test]
fn every_quote_fits_one_place_in_random_conversations() {
    let mut references = 0;
    for mut rng in crate::properties::seeds(300) {
        let pieces: Vec<_> = (0..4)
            .map(|_| log(&format!("crew {}", rng.u8(..5))))
            .collect();
        let results: Vec<String> = (0..6)
            .map(|_| {
                (0..rng.usize(1..3))
                    .map(|_| &*pieces[rng.usize(..4)])
                    .collect()
            })
            .collect();
        let numbers: Vec<_> = (0..6).map(|number| number.to_string()).collect();
        let out = sent(
            &numbers
                .iter()
                .zip(&results)
                .map(|(number, result)| ("logs", &**number, &**result))
                .collect::<Vec<_>>(),
        );
        for (at, text) in out.iter().enumerate() {
            for quote in text
                .lines()
                .filter_map(|line| Some(line.strip_suffix("…]")?.split_once(": ")?.1))
            {
                let lines = out[..at]
                    .iter()
                    .flat_map(|text| text.lines())
                    .filter(|line| !line.ends_with("…]"));
                assert_eq!(
                    lines.filter(|line| line.contains(quote)).count(),
                    1,
                    "{quote}"
                );
                references += 1;
            }
        }
    }
    assert!(references > 500, "{references}");
}

#[test]
fn a_call_that_is_repeated_after_a_reference_gets_the_text() {
    let text = log("alfa");
    let longer = format!("{text}and one more line\n");
    for (arguments, result) in [("2", &text), ("2", &longer), ("in other words", &text)] {
        let out = sent(&[
            ("logs", "1", &text),
            ("logs", "2", &text),
            ("logs", arguments, result),
        ]);
        assert!(out[1].starts_with("[same as"));
        assert_eq!(out[2], *result);
    }
    let out = sent(&[
        ("logs", "1", &text),
        ("logs", "2", &text),
        ("ping", "", "ok"),
        ("logs", "2", &text),
    ]);
    assert_eq!(out[3], out[1]);
}

#[test]
fn a_part_is_named_as_one() {
    let text = log("alfa");
    let block = json!({"type": "text", "text": text});
    for (other, first) in [
        (json!({"type": "text", "text": "more"}), true),
        (json!({"type": "image_url"}), true),
        (json!({"type": "image_url"}), false),
    ] {
        let mut messages = [turn("a", "logs", "1", ""), turn("b", "logs", "2", &text)].concat();
        messages[1]["content"] = if first {
            json!([block, other])
        } else {
            json!([other, block])
        };
        assert!(contents(&messages)[1].starts_with("[same as the result of logs call 1, part 1: "));
    }
}

#[test]
fn calls_that_share_an_id_pair_in_order() {
    let call = |name: &str| json!({"type": "function_call", "call_id": "c", "name": name, "arguments": "{}"});
    let output =
        |text: &str| json!({"type": "function_call_output", "call_id": "c", "output": text});
    for count in [1, 30] {
        let body = |data: &str| {
            let calls = (0..count).flat_map(|_| [call("read_file"), call("get_order")]);
            json!({"input": calls.chain((0..count).flat_map(|_| [output(PRETTY), output(data)])).collect::<Vec<_>>()}).to_string()
        };
        assert_eq!(
            rewrite_as(Format::OpenAiResponses, Profile::Safe, &body(PRETTY)).0,
            body(TIGHT)
        );
    }
}
