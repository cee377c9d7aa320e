//! Between the types of `http` and the core's.

use crate::wire::OwnResponse;
use bytes::{Buf, Bytes};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::response::Parts;
use http::{HeaderValue, Response, StatusCode};
use http_body::Frame;

pub(super) fn pairs(headers: &http::HeaderMap) -> impl Iterator<Item = (&str, &[u8])> {
    headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_bytes()))
}

/// Costs no copy when the data is `Bytes` already.
pub(super) fn into_bytes_frame(frame: Frame<impl Buf>) -> Frame<Bytes> {
    frame.map_data(|mut data| data.copy_to_bytes(data.remaining()))
}

/// Our response in place of one with this head. Its other headers stay, such as those for CORS.
pub(super) fn own_response(mut parts: Parts, own: OwnResponse) -> Response<Bytes> {
    parts.status = StatusCode::from_u16(own.status).unwrap_or(StatusCode::BAD_GATEWAY);
    for name in [CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING] {
        parts.headers.remove(name);
    }
    for (name, value) in own.headers {
        parts.headers.insert(name, HeaderValue::from_static(value));
    }
    Response::from_parts(parts, own.body.into())
}
