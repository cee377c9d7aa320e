//! Two bytes pick the format, the status, the encoding and the size of the chunks; the rest is a response.

use promptpress::cut::Detector;
use promptpress::{Format, Route, Settings};

pub fn check(data: &[u8]) {
    let [format, choice, response @ ..] = data else {
        return;
    };
    let route = Route::new(Format::ALL[usize::from(*format) % Format::ALL.len()]);
    let encoding = ["", "", "gzip", "deflate"][usize::from(choice >> 6)];
    let read = |size: usize| {
        let detector = Detector::new(
            Settings::new()
                .ask_for_usage(choice & 32 != 0)
                .max_anchor_bytes(0),
        );
        let mut watch = detector.begin(&route, br#"{"stream":true}"#);
        let headers = [
            ("content-encoding", encoding.as_bytes()),
            ("content-type", b"text/event-stream"),
        ];
        watch.respond(if choice & 16 == 0 { 200 } else { 400 }, headers);
        let mut passed: Vec<u8> = response
            .chunks(size)
            .flat_map(|chunk| watch.feed(chunk).into_owned())
            .collect();
        passed.extend(watch.flush());
        assert!(
            watch.changes_response() || passed == response,
            "the response changed"
        );
        (passed, watch.finish().processed)
    };
    let (whole, split) = (read(usize::MAX), read(1 + usize::from(choice & 15)));
    assert!(whole.0 == split.0, "the split changed what is passed on");
    // An event that is not JSON is skipped when it comes whole, and may confuse the reading when it is split.
    let is_sound = |line: &[u8]| {
        serde_json::from_slice::<serde_json::Value>(line.strip_prefix(b"data:").unwrap_or(line))
            .is_ok()
    };
    if encoding.is_empty()
        && response
            .split(|&byte| byte == b'\n')
            .all(|line| !line.contains(&b'{') || is_sound(line))
    {
        assert_eq!(whole.1, split.1, "the split changed the figure");
    }
}
