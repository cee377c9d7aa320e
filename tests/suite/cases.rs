//! The cases in tests/harm: small inputs on which a rule once lost a fact, each with its right result.

use crate::support::parse;
use promptpress::{Profile, Rewriter, Settings, ToolCall};
use serde_json::Value;

fn flag<'c>(case: &'c Value, name: &str) -> &'c str {
    let args = case["args"].as_array().unwrap();
    let at = args.iter().position(|arg| arg == name);
    at.map_or("", |at| args[at + 1].as_str().unwrap())
}

/// What the case's command line gives.
fn output(case: &Value) -> String {
    let input = case["input"].as_str().unwrap();
    let rewriter = Rewriter::new(match case.get("settings") {
        Some(settings) => Settings::from_json(&settings.to_string()).unwrap(),
        None => Profile::from_name(flag(case, "--profile")).unwrap().into(),
    });
    match case["args"][0].as_str().unwrap() {
        "compact" => {
            let call = ToolCall::new().name(flag(case, "--tool"));
            let call = call.arguments(flag(case, "--arguments"));
            rewriter.compact(input, call).text.into_owned()
        }
        "minify" => rewriter.minify_schema(input).unwrap().schema.into_owned(),
        _ => {
            let route = rewriter.settings().admit("POST", flag(case, "--path"), []);
            let body = rewriter.rewrite(&route.unwrap(), input.as_bytes()).body;
            String::from_utf8(body.into_owned()).unwrap()
        }
    }
}

fn is_right(case: &Value, out: &str) -> bool {
    let texts = |key: &str| {
        case[key]
            .as_array()
            .into_iter()
            .flatten()
            .map(|text| text.as_str().unwrap())
    };
    case["output"]
        .as_str()
        .is_none_or(|expected| out == expected)
        && texts("keeps").all(|text| out.contains(text))
        && !texts("drops").any(|text| out.contains(text))
}

#[test]
fn each_case_gives_its_right_result() {
    let files = [
        include_str!("../harm/harm.jsonl"),
        include_str!("../harm/guard.jsonl"),
    ];
    let cases: Vec<Value> = files
        .iter()
        .flat_map(|file| file.lines())
        .map(parse)
        .collect();
    assert_eq!(cases.len(), 62);
    for case in cases {
        let out = output(&case);
        assert!(is_right(&case, &out), "{}: {out}", case["name"]);
    }
}
