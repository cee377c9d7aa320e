//! The first byte picks the format and the profile; the rest is a request body.

use promptpress::cut::Detector;
use promptpress::{Format, JsonError, Profile, Reason, Rewriter, Route, Settings};
use serde_json::Value;

pub fn check(data: &[u8]) {
    let Some((&choice, body)) = data.split_first() else {
        return;
    };
    let route = Route::new(Format::ALL[usize::from(choice) % Format::ALL.len()]);
    let profile = Profile::ALL[usize::from(choice) / Format::ALL.len() % Profile::ALL.len()];
    let rewriter = Rewriter::new(Settings::from(profile).compact_unknown_calls(choice > 127));
    let is_json =
        |bytes: &[u8]| str::from_utf8(bytes).is_ok_and(|text| JsonError::check(text).is_ok());

    let once = rewriter.rewrite(&route, body);
    assert_eq!(
        once.report.skipped == Some(Reason::NotJson),
        !is_json(body) || body.trim_ascii()[0] != b'{'
    );
    assert_eq!(once.report.changed, *once.body != *body);
    assert!(if once.report.skipped.is_some() {
        !once.report.changed
    } else {
        is_json(&once.body)
    });
    if profile != Profile::Classic {
        assert!(
            !rewriter.rewrite(&route, &once.body).report.changed,
            "not idempotent"
        );
    }
    let _ = Route::guess(body);

    let detector = Detector::new(
        Settings::new()
            .ask_for_usage(true)
            .prevent_cut(true)
            .max_anchor_bytes(1 << 16),
    );
    for sent in [body, &once.body, &once.body] {
        let mut watch = detector.begin(&route, sent);
        assert!(watch.take_body().is_none_or(|changed| is_json(&changed)));
        // No token is shorter than a byte, so no figure like this one can be a cut of the request's own text.
        let size = sent.len().max(body.len());
        watch.feed(format!(r#"{{"done":true,"prompt_eval_count":{size},"usage":{{"prompt_tokens":{size},"input_tokens":{size}}}}}"#).as_bytes());
        assert_ne!(watch.finish().outcome.reason(), Some("own_text"));
    }

    // Without its last message, the rest comes out the same.
    let Ok(mut whole @ Value::Object(_)) = serde_json::from_slice(body) else {
        return;
    };
    let rewrite = |body: &Value| {
        serde_json::from_slice::<Value>(&rewriter.rewrite(&route, body.to_string().as_bytes()).body)
            .ok()
    };
    let shorten = |body: &mut Value| {
        ["messages", "input", "contents"]
            .iter()
            .find_map(|key| body.get_mut(key)?.as_array_mut()?.pop())
    };
    if let (Some(mut expected), Some(_)) = (rewrite(&whole), shorten(&mut whole)) {
        shorten(&mut expected);
        assert_eq!(rewrite(&whole), Some(expected), "the prefix changed");
    }
}
