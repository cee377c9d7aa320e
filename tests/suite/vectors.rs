//! Runs tests/vectors, which pin each profile's output. The C, Go and Swift tests run the same files.

use crate::support::parse;
use promptpress::{Format, Rewriter, Rule, Settings, ToolCall};
use serde_json::Value;

fn vectors() -> Vec<Value> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors");
    let mut vectors = Vec::new();
    for file in std::fs::read_dir(folder).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            vectors.extend(std::fs::read_to_string(&path).unwrap().lines().map(parse));
        }
    }
    vectors
}

fn field<'v>(vector: &'v Value, name: &str) -> &'v str {
    vector[name].as_str().unwrap_or_default()
}

fn settings(vector: &Value) -> Settings {
    Settings::from_json(field(vector, "settings")).unwrap()
}

fn output(vector: &Value, settings: Settings) -> String {
    let field = |name| field(vector, name);
    let rewriter = Rewriter::new(settings);
    let input = field("input");
    match field("op") {
        "compact" => {
            let call = ToolCall::new()
                .name(field("tool"))
                .arguments(field("arguments"));
            rewriter.compact(input, call).text.into_owned()
        }
        "minify" => {
            let tool = rewriter
                .minify_tool(field("tool"), field("description"), input)
                .unwrap();
            assert_eq!(
                tool.description,
                field("output_description"),
                "{}",
                field("name")
            );
            tool.schema.into_owned()
        }
        "rewrite" => match rewriter.settings().admit("POST", field("path"), []) {
            Ok(route) => {
                let body = rewriter.rewrite(&route, input.as_bytes()).body;
                String::from_utf8(body.into_owned()).unwrap()
            }
            Err(_) => input.to_owned(),
        },
        other => panic!("unknown op {other}"),
    }
}

#[test]
fn every_vector_gives_its_output() {
    let vectors = vectors();
    assert!(vectors.len() > 250, "{}", vectors.len());
    for vector in &vectors {
        let name = field(vector, "name");
        assert_eq!(
            output(vector, settings(vector)),
            field(vector, "output"),
            "{name}"
        );
    }
}

#[test]
fn each_rule_has_a_vector_on_each_format_that_fails_without_it() {
    let vectors = vectors();
    let mut without_effect = Vec::new();
    for &rule in Rule::ALL {
        for format in Format::ALL {
            let name = format!("{rule} on {format}");
            let vector = vectors
                .iter()
                .find(|vector| vector["name"] == *name)
                .expect(&name);
            if output(vector, settings(vector).rule(rule, false)) == field(vector, "output") {
                without_effect.push(name);
            }
        }
    }
    // Ollama drops old messages, so it gets no references. Gemini's models take one `type`.
    assert_eq!(
        without_effect,
        [
            "nullable_types on gemini_interactions",
            "repeated_results on ollama",
            "changes_only on ollama"
        ]
    );
}
