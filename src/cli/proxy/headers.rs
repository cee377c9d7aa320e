//! The headers that the proxy must drop or change as it forwards. All others pass as they are.

use crate::cli::connect::default_port;
use http::Uri;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};

fn listed(headers: &HeaderMap, name: HeaderName) -> Vec<String> {
    let values = headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok());
    values
        .flat_map(|value| value.split(','))
        .map(|item| item.trim().to_ascii_lowercase())
        .collect()
}

/// Takes out the headers that are about one connection, but passes on the wish for trailers or for another
/// protocol. Returns whether there is the latter.
pub fn end_hop(headers: &mut HeaderMap) -> bool {
    const HOP_BY_HOP: [&str; 8] = [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "transfer-encoding",
        "upgrade",
    ];
    let named = listed(headers, header::CONNECTION);
    // Some servers drop the body of a request that offers HTTP/2, which we could not carry anyway.
    let is_http2 = listed(headers, header::UPGRADE)
        .iter()
        .any(|protocol| protocol.starts_with("h2"));
    let upgrade = if named.iter().any(|name| name == "upgrade") && !is_http2 {
        headers.get(header::UPGRADE).cloned()
    } else {
        None
    };
    let takes_trailers = listed(headers, header::TE)
        .iter()
        .any(|coding| coding == "trailers");
    for name in named.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    let mut keep = |name: &'static str, value| {
        headers.insert(name, value);
        headers.append(header::CONNECTION, HeaderValue::from_static(name));
    };
    if takes_trailers {
        keep("te", HeaderValue::from_static("trailers"));
    }
    upgrade.map(|protocol| keep("upgrade", protocol)).is_some()
}

/// Asks only for encodings that the detector reads. With `may_edit` it asks for none, since an error
/// event can't be written into a compressed stream.
pub fn accept_readable(headers: &mut HeaderMap, may_edit: bool) {
    const READABLE: [&str; 6] = ["identity", "gzip", "x-gzip", "deflate", "br", "zstd"];
    let readable = if may_edit { &READABLE[..1] } else { &READABLE };
    let is_readable = |entry: &&str| {
        let name = entry.split(';').next().unwrap_or(entry).trim();
        readable
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
    };
    let values = headers.get_all(header::ACCEPT_ENCODING).iter();
    let entries = values.flat_map(|value| value.to_str().unwrap_or("*").split(','));
    let (kept, dropped): (Vec<&str>, Vec<&str>) = entries.map(str::trim).partition(is_readable);
    if !dropped.is_empty() {
        let accepted = HeaderValue::try_from(kept.join(", "))
            .ok()
            .filter(|list| !list.is_empty());
        headers.insert(
            header::ACCEPT_ENCODING,
            accepted.unwrap_or(HeaderValue::from_static("identity")),
        );
    }
}

pub fn asks_for_websocket(headers: &HeaderMap) -> bool {
    listed(headers, header::UPGRADE)
        .iter()
        .any(|protocol| protocol == "websocket")
}

/// Makes a `Location` on the upstream into a path on the proxy. `base` is the path of `--upstream`.
pub fn keep_redirect_here(headers: &mut HeaderMap, target: &Uri, base: &str) {
    let own_path = || {
        let location = headers.get(header::LOCATION)?.to_str().ok()?;
        let path = path_on(target, location)?.strip_prefix(base.trim_end_matches('/'))?;
        let is_under_base = path.is_empty() || path.starts_with(['/', '?', '#']);
        if !is_under_base {
            return None;
        }
        // With a second slash, it would name a host.
        HeaderValue::try_from(format!("/{}", path.trim_start_matches(['/', '\\']))).ok()
    };
    if let Some(path) = own_path() {
        headers.insert(header::LOCATION, path);
    }
}

/// What follows the host, if `location` leads to the server of `target`.
fn path_on<'l>(target: &Uri, location: &'l str) -> Option<&'l str> {
    let is_path = location.starts_with('/') && !location.starts_with("//");
    if is_path {
        return Some(location);
    }
    let (scheme, rest) = location.split_once("//")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let own_scheme = target.scheme_str()?;
    let needless_port = format!(":{}", default_port(target));
    let plain = |authority: &str| {
        authority
            .trim_end_matches(&needless_port)
            .to_ascii_lowercase()
    };
    let is_same_scheme =
        scheme.is_empty() || scheme.eq_ignore_ascii_case(&format!("{own_scheme}:"));
    (is_same_scheme && plain(authority) == plain(target.authority()?.as_str())).then_some(path)
}
