//! Errors of our own, which each format writes in its own shape.

use serde_json::Value;

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "the proxy has most kinds")
)]
pub(crate) enum ErrorKind {
    /// The prompt has at least so many tokens, and the window so many.
    TooLong {
        prompt: u64,
        window: u64,
    },
    TooLarge,
    BadRequest,
    Forbidden,
    NotFound,
    RequestTimeout,
    UpgradeRequired,
    BadGateway,
    Unavailable,
    GatewayTimeout,
}

impl ErrorKind {
    pub(crate) fn status(self) -> u16 {
        match self {
            Self::TooLong { .. } | Self::BadRequest => 400,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::RequestTimeout => 408,
            Self::TooLarge => 413,
            Self::UpgradeRequired => 426,
            Self::BadGateway => 502,
            Self::Unavailable => 503,
            Self::GatewayTimeout => 504,
        }
    }

    pub(super) fn code(self) -> &'static str {
        match self {
            Self::TooLong { .. } => "context_length_exceeded",
            Self::TooLarge => "request_too_large",
            Self::BadRequest => "invalid_request",
            Self::Forbidden => "forbidden",
            Self::NotFound => "not_found",
            Self::RequestTimeout => "request_timeout",
            Self::UpgradeRequired => "upgrade_required",
            Self::BadGateway => "bad_gateway",
            Self::Unavailable => "unavailable",
            Self::GatewayTimeout => "gateway_timeout",
        }
    }
}

/// A name and a value.
type FixedHeader = (&'static str, &'static str);

/// How a format writes errors.
#[derive(Debug)]
pub(crate) struct ErrorApi {
    /// The vendor's own words for a prompt's size and a window that is too small. Agents look for them.
    pub too_long: fn(u64, u64) -> String,
    pub body: fn(ErrorKind, &str) -> Value,
    /// Makes a body into the last events of a stream.
    pub event: fn(Value) -> Vec<u8>,
    /// A header that names the kind.
    pub header: Option<fn(ErrorKind) -> FixedHeader>,
    /// Its agents know that a streamed request was too long only from the stream.
    pub refuses_in_stream: bool,
}

/// A response that promptpress gives in the server's place.
#[derive(Debug)]
pub(crate) struct OwnResponse {
    pub status: u16,
    pub headers: Vec<(&'static str, &'static str)>,
    pub body: Vec<u8>,
}

impl OwnResponse {
    pub fn success(json: String) -> Self {
        Self {
            status: 200,
            headers: vec![("content-type", "application/json")],
            body: json.into(),
        }
    }
}

impl ErrorApi {
    fn write(&self, kind: ErrorKind, detail: &str) -> Value {
        let message = match kind {
            ErrorKind::TooLong { prompt, window } => {
                format!(
                    "{} (promptpress: {detail})",
                    (self.too_long)(prompt, window)
                )
            }
            _ => format!("promptpress: {detail}"),
        };
        (self.body)(kind, &message)
    }

    pub fn response(&self, kind: ErrorKind, detail: &str) -> OwnResponse {
        let mut headers = vec![("content-type", "application/json")];
        headers.extend(self.header.map(|header| header(kind)));
        OwnResponse {
            status: kind.status(),
            headers,
            body: self.write(kind, detail).to_string().into(),
        }
    }

    /// The response to a request that has asked for a stream.
    pub fn response_to_stream(&self, kind: ErrorKind, detail: &str) -> OwnResponse {
        if !self.refuses_in_stream {
            return self.response(kind, detail);
        }
        OwnResponse {
            status: 200,
            headers: vec![("content-type", "text/event-stream")],
            body: self.last_event(kind, detail),
        }
    }

    pub fn last_event(&self, kind: ErrorKind, detail: &str) -> Vec<u8> {
        (self.event)(self.write(kind, detail))
    }
}

/// A server-sent event without a name.
pub(super) fn data_event(data: Value) -> Vec<u8> {
    format!("data: {data}\n\n").into()
}

/// A server-sent event that is named after its `type`.
pub(super) fn named_event(data: Value) -> Vec<u8> {
    let name = data["type"].as_str().unwrap_or_default();
    format!("event: {name}\ndata: {data}\n\n").into()
}
