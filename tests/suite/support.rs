use promptpress::{Format, Report, Rewriter, Route, Settings};
use serde_json::{Value, json};

pub const CHAT: &str = "/v1/chat/completions";
pub const PRETTY: &str = "{\n  \"id\": 7\n}";
pub const PADDING: &str = "        ";
pub const TIGHT: &str = "{\"id\":7}";

/// A call and its result, as Chat messages.
pub fn turn(id: &str, tool: &str, arguments: &str, result: &str) -> [Value; 2] {
    let call =
        json!({"id": id, "type": "function", "function": {"name": tool, "arguments": arguments}});
    [
        json!({"role": "assistant", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": id, "content": result}),
    ]
}

/// A Chat request with one tool and one result.
pub fn request(schema: Value, result: &str) -> String {
    let tool = json!({"type": "function", "function": {"name": "get_order", "parameters": schema}});
    json!({"model": "m", "messages": turn("c1", "get_order", "{}", result), "tools": [tool]})
        .to_string()
}

pub fn noisy() -> String {
    request(json!({"$comment": "c", "type": "object"}), PRETTY)
}

pub fn clean() -> String {
    request(json!({"type": "object"}), TIGHT)
}

pub fn rewrite_as(format: Format, settings: impl Into<Settings>, body: &str) -> (String, Report) {
    let rewritten = Rewriter::new(settings).rewrite(&Route::new(format), body.as_bytes());
    (
        String::from_utf8(rewritten.body.into_owned()).unwrap(),
        rewritten.report,
    )
}

pub fn rewrite(settings: impl Into<Settings>, body: &str) -> (String, Report) {
    rewrite_as(Format::OpenAiChat, settings, body)
}

pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}
