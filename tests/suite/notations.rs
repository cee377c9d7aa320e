//! The proof that `lean` and `dense-2` lose nothing: each layout that they add is undone from the
//! text alone, as docs/rules.md describes it.

use crate::dense::{only, sent_results};
use crate::generate::{self, pick};
use crate::inverse::{expand, round_trips, untabulate};
use crate::properties::seeds;
use crate::support::parse;
use fastrand::Rng;
use promptpress::{Profile, Rewriter, Rule, ToolCall};
use serde_json::{Value, json};

const NOTE_RULES: [Rule; 5] = [
    Rule::Indentation,
    Rule::GroupedLines,
    Rule::LinePrefixes,
    Rule::RepeatedResults,
    Rule::ChangesOnly,
];

fn note(line: &str) -> &str {
    let within = line
        .strip_prefix('[')
        .and_then(|line| line.strip_suffix(']'));
    within.unwrap_or_default()
}

fn number(text: &str) -> usize {
    let digits = text.split(|c: char| !c.is_ascii_digit()).next();
    digits.unwrap().parse().unwrap()
}

/// `earlier` are the results of the calls of `get`, as they were sent.
fn undo_references(text: &str, earlier: &[String]) -> String {
    if let Some(call) = text.strip_prefix("[same as the result of get call ") {
        return earlier[number(call) - 1].clone();
    }
    let mut source = "";
    let undo = |line: &str| {
        let note = note(line);
        if let Some((_, call)) = note.split_once(" lines as in the result of get call ") {
            source = &earlier[number(call) - 1];
        } else if !note.contains(" more lines from there") {
            return line.to_owned();
        }
        let from = number(note.split_once(", from line ").unwrap().1);
        let lines: Vec<_> = source.split('\n').collect();
        lines[from - 1..][..number(note)].join("\n")
    };
    text.split('\n').map(undo).collect::<Vec<_>>().join("\n")
}

fn undo_groups(text: &str) -> String {
    let (mut lines, mut out) = (text.split('\n'), Vec::new());
    while let Some(line) = lines.next() {
        let Some((count, rest)) = note(line).split_once(" lines are grouped by ") else {
            out.push(line.to_owned());
            continue;
        };
        let parts: Vec<&str> = rest.split("; §").collect();
        let (kind, root) = parts[0].split_once(", under ").unwrap_or((parts[0], ""));
        let mut heading = String::new();
        for line in lines.by_ref().take(number(&count["the next ".len()..])) {
            let is_heading = match kind {
                "file" => !line
                    .trim_start_matches(|c: char| c.is_ascii_digit())
                    .starts_with([':', '-']),
                _ => line.ends_with(['/', '\\']),
            };
            if is_heading {
                heading = match line.strip_prefix('§').filter(|_| parts.len() > 1) {
                    Some(short) => [
                        root,
                        parts[number(short)].split_once(" is ").unwrap().1,
                        &short[1..],
                    ]
                    .concat(),
                    None => [root, line].concat(),
                };
            } else if kind == "folder" {
                out.push([&heading, line].concat());
            } else if line == "--" {
                out.push(line.to_owned());
            } else {
                let sign = &line.trim_start_matches(|c: char| c.is_ascii_digit())[..1];
                out.push([&heading, sign, line].concat());
            }
        }
    }
    out.join("\n")
}

fn undo_indentation(text: &str) -> String {
    let Some(rest) = text.strip_prefix("[one space of indentation stands for ") else {
        return text.to_owned();
    };
    let (unit, tree) = rest.split_once("]\n").unwrap();
    let unit = match unit {
        "one tab" => "\t".to_owned(),
        spaces => " ".repeat(number(spaces)),
    };
    let indent = |line: &str| {
        let rest = line.trim_start_matches(' ');
        unit.repeat(line.len() - rest.len()) + rest
    };
    tree.split('\n').map(indent).collect::<Vec<_>>().join("\n")
}

fn undo_notes(text: &str, earlier: &[String]) -> String {
    let text = undo_references(text, earlier);
    undo_indentation(&expand(&undo_groups(&text)))
}

#[test]
fn line_prefixes_and_groups() {
    let undo = |text: &str| undo_notes(text, &[]);
    round_trips(Rule::LinePrefixes, generate::listing, undo);
    round_trips(Rule::GroupedLines, generate::listing, undo);
}

#[test]
fn indentation() {
    let (rewriter, mut changed) = (Rewriter::new(only(&[Rule::Indentation])), 0);
    for mut rng in seeds(1500) {
        let tree = generate::tree(&mut rng);
        let compacted = rewriter.compact(&tree, ToolCall::new()).text;
        assert_eq!(undo_indentation(&compacted), tree);
        changed += usize::from(compacted != tree);
    }
    assert!(changed > 200, "{changed}");
}

#[test]
fn changes_alone_and_among_the_other_notes() {
    let notes = [
        " lines as in ",
        " more lines from ",
        " grouped ",
        " start with ",
        "indentation",
    ];
    let mut seen = notes.map(|_| 0);
    for (index, mut rng) in seeds(1500).enumerate() {
        let kinds = [generate::page, generate::listing, generate::tree];
        let pages = [0, 1].map(|_| pick(&mut rng, &kinds)(&mut rng));
        let results: Vec<String> = (0..5)
            .map(|turn| generate::revision(&mut rng, &pages[turn % 2]))
            .collect();
        let calls: Vec<_> = results.iter().map(|result| ("get", &**result)).collect();
        let sent = sent_results(
            only([&[Rule::ChangesOnly][..], &NOTE_RULES][index % 2]),
            &calls,
        );
        for (at, result) in results.iter().enumerate() {
            assert_eq!(undo_notes(&sent[at], &sent[..at]), *result, "{}", sent[at]);
            for (count, note) in seen.iter_mut().zip(notes) {
                *count += usize::from(sent[at].contains(note));
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 100), "{seen:?}");
}

#[test]
fn a_text_that_looks_like_a_note_gets_none() {
    let rewriter = Rewriter::new(Profile::Dense2);
    for own in [
        "[the next 2 lines are grouped by file]",
        "[the next 2 lines start with x]",
        "[3 more lines from there, from line 2]",
        "[one space of indentation stands for one tab]",
    ] {
        for mut rng in seeds(100) {
            let text = format!(
                "{}\n{own}\n{}",
                generate::page(&mut rng),
                generate::listing(&mut rng)
            );
            assert_eq!(rewriter.compact(&text, ToolCall::new()).text, text);
        }
    }
    let records = generate::linked_records(&mut Rng::with_seed(1));
    let compact = |text: &str| rewriter.compact(text, ToolCall::new()).text.into_owned();
    let with_own_key = json!({"$derived": {}, "items": records}).to_string();
    assert_eq!(compact(&with_own_key).matches("$derived").count(), 1);
}

/// Fills in the templates of one record, and of the records within it.
fn fill(record: &mut Value, templates: &Value) {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let mut open: Vec<(&String, &Value)> = templates.as_object().unwrap().iter().collect();
    while !open.is_empty() {
        let waits = |key: &str, template: &Value| {
            open.iter()
                .any(|(other, _)| *other != key && text(template).contains(&format!("<{other}>")))
        };
        let ready = open
            .iter()
            .position(|(key, template)| template.is_object() || !waits(key, template));
        let (key, template) = open.remove(ready.unwrap());
        if template.is_object() {
            fill(&mut record[key], template);
        } else {
            let parts = template.as_str().unwrap().split(['<', '>']).enumerate();
            let whole: String = parts
                .map(|(at, part)| {
                    if at % 2 == 0 {
                        part.to_owned()
                    } else {
                        text(&record[part])
                    }
                })
                .collect();
            record[key] = whole.into();
        }
    }
}

#[test]
fn derived_columns() {
    let undo = |text: &str| {
        let table = parse(text);
        let mut records = untabulate(&table);
        if let Some(templates) = table.get("$derived") {
            for record in records.as_array_mut().unwrap() {
                fill(record, templates);
            }
        }
        records
    };
    round_trips(
        Rule::DerivedColumns,
        |rng| generate::linked_records(rng).to_string(),
        undo,
    );
}

#[test]
fn gutter_padding_leaves_each_line_of_the_file() {
    let rewriter = Rewriter::new(only(&[Rule::FileGuard, Rule::GutterPadding]));
    for mut rng in seeds(1500) {
        let (text, start) = (generate::text(&mut rng), rng.usize(1..2000));
        let view = |width: usize| {
            let lines = (start..).zip(text.split('\n'));
            let lines = lines.map(|(number, line)| format!("{number:width$}\t{line}\n"));
            lines.collect::<String>()
        };
        assert_eq!(
            rewriter
                .compact(&view(6), ToolCall::new().name("Read"))
                .text,
            view(1)
        );
    }
}

#[test]
fn lifted_output() {
    let input = |rng: &mut Rng| json!({"code": 0, "output": generate::result(rng)}).to_string();
    round_trips(Rule::LiftedOutput, input, |text| {
        match text.split_once('\n') {
            Some((wrapper, below)) => {
                wrapper.replacen("\"(text below)\"", &json!(below).to_string(), 1)
            }
            None => text.to_owned(),
        }
    });
}
