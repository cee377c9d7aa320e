//! From the types of `http` to what the core takes.

use bytes::{Buf, Bytes};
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
