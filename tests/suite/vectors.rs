//! Runs tests/vectors, which pin each profile's output. The C, Go and Swift tests run the same files.

use crate::support::parse;
use promptpress::{Rewriter, Settings, ToolCall};

#[test]
fn every_vector_gives_its_output() {
    let mut count = 0;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "jsonl") {
            continue;
        }
        for vector in std::fs::read_to_string(&path).unwrap().lines().map(parse) {
            let field = |name: &str| vector[name].as_str().unwrap_or_default();
            let settings = Settings::from_json(field("settings")).unwrap();
            let (rewriter, input) = (Rewriter::new(settings.clone()), field("input"));
            let output = match field("op") {
                "compact" => rewriter
                    .compact(input, ToolCall::new().name(field("tool")).arguments(field("arguments")))
                    .text
                    .into_owned(),
                "minify" => {
                    let tool = rewriter.minify_tool(field("tool"), field("description"), input).unwrap();
                    assert_eq!(tool.description, field("output_description"), "{}", field("name"));
                    tool.schema.into_owned()
                }
                "rewrite" => match settings.admit("POST", field("path"), []) {
                    Ok(route) => {
                        String::from_utf8(rewriter.rewrite(&route, input.as_bytes()).body.into_owned())
                            .unwrap()
                    }
                    Err(_) => input.to_owned(),
                },
                other => panic!("unknown op {other}"),
            };
            assert_eq!(output, field("output"), "{}", field("name"));
            count += 1;
        }
    }
    assert!(count > 70, "{count}");
}
