//! The core's steps as requests.

use super::request_body::RequestBody;
use crate::exchange::{Attempt, RequestOptions, SideCall};
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Request};
use http_body::Body;

/// A request extension, for the proxy. A request without it is the client's, as the verdict describes it.
#[derive(Clone)]
#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "only the proxy reads it")
)]
pub(crate) enum RequestKind {
    SideCall {
        /// It is not known what the server is, and it may never answer.
        may_time_out: bool,
    },
    /// The client's request with a window. This is its body without that.
    WithWindow(Bytes),
}

/// A response extension: the body of a response of ours.
#[derive(Clone)]
#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "only the recorder reads it")
)]
pub(crate) struct OwnBody(pub Bytes);

pub(super) fn attempt<B: Body>(
    mut parts: Parts,
    attempt: Attempt,
    trailers: Option<HeaderMap>,
) -> Request<RequestBody<B>> {
    if attempt.wants_plain_response {
        parts.headers.remove(ACCEPT_ENCODING);
    }
    if let Some(body) = attempt.judged_body {
        parts.extensions.insert(RequestKind::WithWindow(body));
    }
    // On HTTP/1 a stale length would cut the body short or stall it. Without one, the body's size counts.
    if let Some(length) = parts.headers.get(CONTENT_LENGTH)
        && length.to_str().ok().and_then(|length| length.parse().ok()) != Some(attempt.body.len())
    {
        parts
            .headers
            .insert(CONTENT_LENGTH, attempt.body.len().into());
    }
    Request::from_parts(parts, RequestBody::whole(attempt.body, trailers))
}

/// It has the client's headers, since the server may want its credentials.
pub(super) fn side_call<B: Body>(
    client: &Parts,
    call: SideCall,
) -> Option<Request<RequestBody<B>>> {
    let mut parts = client.clone();
    parts.method = call.method.parse().ok()?;
    parts.uri = call.url.parse().ok()?;
    for name in [ACCEPT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING] {
        parts.headers.remove(name);
    }
    parts
        .headers
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    parts.extensions.insert(RequestOptions::new().bypass());
    parts.extensions.insert(RequestKind::SideCall {
        may_time_out: call.may_time_out,
    });
    Some(Request::from_parts(
        parts,
        Bytes::from(call.body.unwrap_or_default()).into(),
    ))
}
