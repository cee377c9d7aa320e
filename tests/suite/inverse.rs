//! The proof that `dense` loses nothing: each layout is undone from the text alone, as docs/rules.md describes
//! it, and must give back what went in.

use crate::dense::{only, sent_results};
use crate::generate::{self, pick};
use crate::properties::seeds;
use crate::support::parse;
use fastrand::Rng;
use promptpress::{Rewriter, Rule, ToolCall};
use serde_json::{Map, Value, json};

/// Checks many inputs, and that the rule changed enough of them to make that mean something.
pub fn round_trips<T: PartialEq + std::fmt::Debug>(
    rule: Rule,
    input: impl Fn(&mut Rng) -> String,
    undo: impl Fn(&str) -> T,
) {
    let (rewriter, mut changed) = (Rewriter::new(only(&[rule])), 0);
    for mut rng in seeds(1500) {
        let text = input(&mut rng);
        let compacted = rewriter.compact(&text, ToolCall::new()).text;
        // The inputs hold none of our notation, so undoing leaves them as they are.
        assert_eq!(undo(&compacted), undo(&text), "{text}\n{compacted}");
        assert!(compacted == text || compacted.len() < text.len());
        changed += usize::from(compacted != text);
    }
    assert!(changed > 200, "{rule} changed only {changed}");
}

fn map_values(value: &Value, each: fn(&Value) -> Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(each).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key.clone(), each(value)))
            .collect(),
        other => other.clone(),
    }
}

fn fields(columns: &Value, row: &Value) -> Map<String, Value> {
    let (columns, row) = (columns.as_array().unwrap(), row.as_array().unwrap());
    assert_eq!(columns.len(), row.len());
    let field = |(column, cell): (&Value, &Value)| match column
        .as_object()
        .and_then(|nested| nested.iter().next())
    {
        Some((key, inner)) => (key.clone(), fields(inner, cell).into()),
        None => (column.as_str().unwrap().to_owned(), untabulate(cell)),
    };
    columns.iter().zip(row).map(field).collect()
}

pub fn untabulate(value: &Value) -> Value {
    let Some(columns) = value.get("$columns") else {
        return map_values(value, untabulate);
    };
    let record = |row: &Value| {
        if row.is_object() {
            return untabulate(row);
        }
        let shared = value["$shared"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.clone(), untabulate(value)));
        fields(columns, row).into_iter().chain(shared).collect()
    };
    match (&value["$rows"], value["$key"].as_str()) {
        (Value::Object(rows), _) => rows
            .iter()
            .map(|(key, row)| (key.clone(), record(row)))
            .collect(),
        (rows, None) => rows.as_array().unwrap().iter().map(record).collect(),
        (rows, Some(key)) => rows
            .as_array()
            .unwrap()
            .iter()
            .map(record)
            .map(|record| (record[key].as_str().unwrap().to_owned(), record))
            .collect(),
    }
}

#[test]
fn tables() {
    round_trips(
        Rule::Tables,
        |rng| json!([generate::value(rng, 3)]).to_string(),
        |text| untabulate(&parse(text)),
    );
}

#[test]
fn nested_json() {
    fn requote(value: &Value) -> Value {
        value.get("$json").map_or_else(
            || map_values(value, requote),
            |inner| requote(inner).to_string().into(),
        )
    }
    let holding = |rng: &mut Rng, inner: Value| json!({"a": generate::value(rng, 1), "b": json!([inner]).to_string()});
    let input = |rng: &mut Rng| {
        (0..rng.usize(1..6))
            .fold(generate::value(rng, 2), |inner, _| holding(rng, inner))
            .to_string()
    };
    round_trips(Rule::NestedJson, input, |text| requote(&parse(text)));
}

#[test]
fn lifted_text() {
    let input =
        |rng: &mut Rng| json!({"a": [generate::text(rng)], "b": generate::result(rng)}).to_string();
    round_trips(Rule::LiftedText, input, |text| {
        match text.split_once('\n') {
            Some((wrapper, below)) => {
                wrapper.replacen("\"(text below)\"", &json!(below).to_string(), 1)
            }
            None => text.to_owned(),
        }
    });
}

#[test]
fn envelopes() {
    let rewriter = Rewriter::new(only(&[Rule::Envelopes]));
    for mut rng in seeds(1500) {
        let text = format!("it's {}", generate::text(&mut rng)).replace(['\u{1b}', '\u{feff}'], "");
        let escaped = text
            .replace('\\', "\\\\")
            .replace('\'', "\\'")
            .replace('\n', "\\n")
            .replace('\r', "\\r")
            .replace('\t', "\\t");
        for envelope in [
            json!({"content": [{"type": "text", "text": text}], "structuredContent": {"result": text}, "isError": false}).to_string(),
            format!("meta=None content=[TextContent(type='text', text='{escaped}', annotations=None)] isError=False"),
        ] {
            assert_eq!(rewriter.compact(&envelope, ToolCall::new()).text, text);
        }
    }
}

fn log(rng: &mut Rng) -> String {
    let line = |rng: &mut Rng| {
        let folder = pick(
            rng,
            &[
                "",
                "packages/agent/src/",
                "packages/agent/src/",
                "packages/agent/tests/é/",
                "C:\\Users\\someone\\",
            ],
        );
        let names = [
            "a.rs:1: let x = 1;",
            "a.rs:20:",
            "b]",
            "",
            "waiting for the server",
            "\r",
        ];
        (0..rng.usize(1..7))
            .map(|_| format!("{folder}{}\n", pick(rng, &names)).repeat(pick(rng, &[1, 1, 1, 9])))
            .collect::<String>()
    };
    (0..rng.usize(..6)).map(|_| line(rng)).collect::<String>() + pick(rng, &["", "end"])
}

/// `earlier` are the results of the calls of `get`, as they were sent.
pub fn expand(text: &str, earlier: &[String]) -> String {
    let number = |text: &str| text.parse::<usize>().unwrap();
    let (mut lines, mut out) = (text.split('\n'), Vec::<String>::new());
    while let Some(line) = lines.next() {
        let note = line
            .strip_prefix('[')
            .and_then(|line| line.strip_suffix(']'))
            .unwrap_or_default();
        if let Some(rest) = note.strip_prefix("same as the result of get call ") {
            out.push(expand(
                &earlier[number(rest.split(':').next().unwrap()) - 1],
                &[],
            ));
        } else if let Some((count, rest)) = note.split_once(" lines as in the result of get call ")
        {
            let (call, from) = rest
                .split(':')
                .next()
                .unwrap()
                .split_once(", from line ")
                .unwrap();
            let passage: Vec<_> = earlier[number(call) - 1]
                .split('\n')
                .skip(number(from) - 1)
                .take(number(count))
                .collect();
            out.push(expand(&passage.join("\n"), &[]));
        } else if let Some(rest) = note.strip_prefix("the line above, ") {
            out.extend(vec![
                out[out.len() - 1].clone();
                number(rest.strip_suffix(" more times").unwrap())
            ]);
        } else if let Some((count, prefix)) = note
            .strip_prefix("the next ")
            .and_then(|rest| rest.split_once(" lines start with "))
        {
            out.extend(
                lines
                    .by_ref()
                    .take(number(count))
                    .map(|line| format!("{prefix}{line}")),
            );
        } else {
            out.push(line.to_owned());
        }
    }
    out.join("\n")
}

#[test]
fn repeated_lines_and_path_prefixes() {
    round_trips(Rule::RepeatedLines, log, |text| expand(text, &[]));
    round_trips(Rule::PathPrefixes, log, |text| expand(text, &[]));
}

#[test]
fn references_alone_and_among_the_other_notes() {
    let rules = [
        Rule::RepeatedResults,
        Rule::RepeatedPassages,
        Rule::RepeatedLines,
        Rule::PathPrefixes,
    ];
    let mut seen = [0; 2];
    for (index, mut rng) in seeds(1500).enumerate() {
        let pieces = [log(&mut rng), log(&mut rng), generate::result(&mut rng)];
        let results: Vec<String> = (0..6)
            .map(|_| {
                (0..rng.usize(1..3))
                    .map(|_| &*pieces[rng.usize(..3)])
                    .collect()
            })
            .collect();
        let calls: Vec<_> = results.iter().map(|result| ("get", &**result)).collect();
        let sent = sent_results(only([&rules[..1], &rules[1..2], &rules][index % 3]), &calls);
        for (at, result) in results.iter().enumerate() {
            assert_eq!(expand(&sent[at], &sent[..at]), *result);
            seen[0] += usize::from(sent[at].starts_with("[same as"));
            seen[1] += usize::from(sent[at].contains(" lines as in "));
        }
    }
    assert!(seen.iter().all(|&count| count > 200), "{seen:?}");
}
