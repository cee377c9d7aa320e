//! What a response's status and headers say about its body.

pub(crate) struct ResponseHead {
    pub status: u16,
    /// In lower case, and empty for a body that is not compressed.
    pub encoding: String,
    /// Server-sent events.
    pub is_sse: bool,
    /// Bedrock's binary frames.
    pub is_frames: bool,
    pub is_stream: bool,
}

impl ResponseHead {
    pub fn new<'h>(status: u16, headers: impl IntoIterator<Item = (&'h str, &'h [u8])>) -> Self {
        let mut head = Self {
            status,
            encoding: String::new(),
            is_sse: false,
            is_frames: false,
            is_stream: false,
        };
        for (name, value) in headers {
            let lower = || String::from_utf8_lossy(value.trim_ascii()).to_ascii_lowercase();
            if name.eq_ignore_ascii_case("content-encoding") && lower() != "identity" {
                head.encoding += &lower();
            } else if name.eq_ignore_ascii_case("content-type") {
                let kind = lower();
                head.is_sse = kind.contains("event-stream");
                head.is_frames = kind.contains("eventstream");
                head.is_stream |= head.is_sse || head.is_frames || kind.contains("ndjson");
            }
        }
        head
    }
}
