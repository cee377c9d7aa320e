//! Settings; after NULs, a URL and a header's name and value.

use promptpress::{JsonError, Rewriter, Settings, ToolCall};

pub fn check(data: &[u8]) {
    let Ok(data) = str::from_utf8(data) else {
        return;
    };
    let mut parts = data.splitn(4, '\0');
    let [json, url, name, value] = [(); 4].map(|()| parts.next().unwrap_or_default());
    let settings = Settings::from_json(json);
    assert!(settings.is_err() || JsonError::check(json.trim_start_matches('\u{feff}')).is_ok());
    let rewriter = Rewriter::new(settings.unwrap_or_default());
    if let Ok(route) = rewriter
        .settings()
        .admit("POST", url, [(name, value.as_bytes())])
    {
        let rewritten = rewriter.rewrite(
            &route,
            br#"{"tools":[{"name":"t","input_schema":{"$comment":""}}]}"#,
        );
        assert!(!route.is_signed() || !rewritten.report.changed);
    }
    rewriter.compact(value, ToolCall::new().name(name));
    assert!(rewriter.minify_tool(name, value, "{}").is_ok());
}
