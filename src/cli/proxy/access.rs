//! Which `Host` may be asked for. A web page can point its own name at loopback, and so read from a
//! local server. Ollama refuses such names, but it sees only ours.

use http::uri::Authority;
use http::{Request, header};
use std::net::{IpAddr, SocketAddr, UdpSocket};

const LOCAL_DOMAINS: [&str; 3] = [".localhost", ".local", ".internal"];

pub struct HostGuard {
    /// In lower case. `None` if all pass.
    names: Option<Vec<String>>,
}

impl HostGuard {
    /// Like Ollama's, it acts only on loopback.
    pub fn new(listening: SocketAddr, allowed: &[String]) -> Self {
        let own = [
            "localhost".to_owned(),
            gethostname::gethostname().to_string_lossy().into_owned(),
        ];
        let names = allowed
            .iter()
            .chain(&own)
            .map(|name| host_of(name).unwrap_or_default());
        let is_guarded =
            listening.ip().to_canonical().is_loopback() && !allowed.iter().any(|name| name == "*");
        Self {
            names: is_guarded.then(|| names.collect()),
        }
    }

    pub fn allows<B>(&self, request: &Request<B>) -> bool {
        let Some(names) = &self.names else {
            return true;
        };
        let is_allowed = |host: String| match host.parse() {
            Ok(address) if is_near(address) => true,
            _ => names.contains(&host) || LOCAL_DOMAINS.iter().any(|domain| host.ends_with(domain)),
        };
        let values = request
            .headers()
            .get_all(header::HOST)
            .iter()
            .map(|value| value.to_str().ok());
        let mut asked = values.chain(request.uri().host().map(Some));
        asked.all(|value| {
            value.is_some_and(|value| value.is_empty() || host_of(value).is_some_and(is_allowed))
        })
    }
}

/// Without the port.
fn host_of(text: &str) -> Option<String> {
    if text.contains('@') {
        return None;
    }
    let authority: Authority = text.parse().ok()?;
    Some(
        authority
            .host()
            .trim_matches(['[', ']'])
            .to_ascii_lowercase(),
    )
}

fn is_near(address: IpAddr) -> bool {
    let is_private = match address.to_canonical() {
        IpAddr::V4(address) => address.is_private(),
        IpAddr::V6(address) => address.is_unique_local(),
    };
    is_private || is_own(address)
}

/// Only an address of this machine can be bound.
pub fn is_own(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified() || UdpSocket::bind((address, 0)).is_ok()
}
