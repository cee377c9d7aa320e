//! What a response's status and headers say about its body, and about its server.

const STREAM_TYPES: [&str; 3] = ["event-stream", "eventstream", "ndjson"];
const LLAMA_SERVERS_NAME: &[u8] = b"llama.cpp";

pub(crate) struct ResponseHead {
    pub status: u16,
    /// In lower case, and empty for a body that is not compressed.
    pub encoding: String,
    pub is_stream: bool,
    /// By its `Server` header.
    pub is_from_llama_server: bool,
}

impl ResponseHead {
    pub fn new<'h>(status: u16, headers: impl IntoIterator<Item = (&'h str, &'h [u8])>) -> Self {
        let mut head = Self {
            status,
            encoding: String::new(),
            is_stream: false,
            is_from_llama_server: false,
        };
        for (name, value) in headers {
            let lower = || String::from_utf8_lossy(value.trim_ascii()).to_ascii_lowercase();
            if name.eq_ignore_ascii_case("content-encoding") && lower() != "identity" {
                head.encoding += &lower();
            } else if name.eq_ignore_ascii_case("content-type") {
                let kind = lower();
                head.is_stream |= STREAM_TYPES.iter().any(|word| kind.contains(word));
            } else if name.eq_ignore_ascii_case("server") {
                head.is_from_llama_server = value.trim_ascii() == LLAMA_SERVERS_NAME;
            }
        }
        head
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}
