//! The proof that tables and envelopes lose nothing: each is undone from the text alone, as docs/rules.md describes
//! it, and must give back what went in.

use crate::dense::only;
use crate::generate::{self};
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
fn envelopes() {
    let rewriter = Rewriter::new(only(&[Rule::TextWrappers]));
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

/// Undoes `line_prefixes`.
pub fn expand(text: &str) -> String {
    let (mut lines, mut out) = (text.split('\n'), Vec::<String>::new());
    while let Some(line) = lines.next() {
        let note = line
            .strip_prefix("[the next ")
            .and_then(|line| line.strip_suffix(']'));
        match note.and_then(|note| note.split_once(" lines start with ")) {
            Some((count, prefix)) => {
                let noted = lines.by_ref().take(count.parse().unwrap());
                out.extend(noted.map(|line| format!("{prefix}{line}")));
            }
            None => out.push(line.to_owned()),
        }
    }
    out.join("\n")
}
