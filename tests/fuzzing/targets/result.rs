//! A tool result; after a NUL, the tool's name and arguments.

use promptpress::{Format, JsonError, Profile, Rewriter, Route, ToolCall};
use serde_json::{Value, json};

pub fn check(data: &[u8]) {
    let Ok(data) = str::from_utf8(data) else {
        return;
    };
    let mut parts = data.splitn(3, '\0');
    let [text, tool, arguments] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let call = ToolCall::new().name(tool).arguments(arguments);
    let value = serde_json::from_str::<Value>(text);
    assert!(value.is_err() || JsonError::check(text).is_ok());

    for &profile in Profile::ALL {
        let rewriter = Rewriter::new(profile);
        let once = rewriter.compact(text, call).text;
        // `indentation` adds a line, and may save tokens without saving bytes.
        assert!(once == text || once.len() < text.len() || once.contains("[one space of "));
        assert!(
            !once.trim_matches([' ', '\t', '\r', '\n']).is_empty() || once == text,
            "made blank"
        );
        assert_eq!(rewriter.compact(&once, call).text, once, "not idempotent");
        if let (Ok(value), true) = (&value, matches!(profile, Profile::Safe | Profile::Classic)) {
            assert_eq!(
                serde_json::from_str::<Value>(&once).ok().as_ref(),
                Some(value)
            );
        }

        let called = json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": tool, "arguments": arguments}}]});
        let body =
            json!({"messages": [called, {"role": "tool", "tool_call_id": "c", "content": text}]})
                .to_string();
        let sent: Value = serde_json::from_slice(
            &rewriter
                .rewrite(&Route::new(Format::OpenAiChat), body.as_bytes())
                .body,
        )
        .unwrap();
        assert_eq!(
            sent["messages"][1]["content"], *once,
            "differs in a request"
        );
    }
}
