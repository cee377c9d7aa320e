//! A host with no HTTP stack: it has a request's bytes, and later its response's.

use promptpress::cut::Detector;
use promptpress::{Profile, Rewriter, Settings};
use serde_json::json;

/// Stands for the host's own way to a model. This one reads 512 tokens, whatever it gets.
fn call_model(_body: &[u8]) -> (u16, Vec<&'static [u8]>) {
    (
        200,
        vec![br#"{"choices":[],"usage":"#, br#"{"prompt_tokens":512}}"#],
    )
}

fn main() {
    // Make these once. They are cheap to clone, and can be shared between threads.
    let settings = Settings::from(Profile::Lean);
    let (rewriter, detector) = (Rewriter::new(settings.clone()), Detector::new(settings));

    let call = json!({"id": "c1", "function": {"name": "get_order", "arguments": "{}"}});
    let request = json!({"model": "m", "messages": [
        {"role": "user", "content": "Where is my order? ".repeat(400)},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "{\n  \"state\": \"shipped\"\n}"},
    ]});
    let request = request.to_string();

    let route = rewriter
        .settings()
        .admit("POST", "http://localhost:11434/v1/chat/completions", [])
        .expect("a known route");
    let rewritten = rewriter.rewrite(&route, request.as_bytes());
    let mut watch = detector.begin(&route, &rewritten.body);

    let (status, chunks) = call_model(&rewritten.body);
    watch.respond(status, []);
    for chunk in chunks {
        watch.feed(chunk);
    }
    let verdict = watch.finish();

    println!(
        "saved {} bytes; {verdict}",
        rewritten.report.results.saved()
    );
    assert!(rewritten.report.changed && verdict.is_cut());
}
