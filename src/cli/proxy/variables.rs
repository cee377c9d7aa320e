//! The variables by which clients find their servers, and what `run` sets them to.

use super::ollama::OLLAMA_PORT;
use crate::cli::client::server_url;
use crate::wire::Server;
use anyhow::{Context, Result};
use http::Uri;
use std::net::SocketAddr;

const LOOPBACK: &str = "127.0.0.1";
const OLLAMA: &str = "OLLAMA_HOST";
pub const ANTHROPIC: &str = "ANTHROPIC_BASE_URL";

/// Each variable, with the server that clients use without it.
pub const USUAL_SERVERS: [(&str, &str); 4] = [
    (ANTHROPIC, "https://api.anthropic.com"),
    ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    (OLLAMA, "http://127.0.0.1:11434"),
    (
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
    ),
];

/// A base URL. The proxy stands in for its origin, and the client keeps the rest.
pub struct BaseUrl {
    pub origin: Uri,
    pub server: Option<Server>,
    /// With its `@`.
    credentials: String,
    path_and_query: String,
}

impl BaseUrl {
    pub fn read(variable: &str, value: &str) -> Result<Self> {
        let is_ollama = variable == OLLAMA;
        let value = value.trim();
        let (scheme, rest) = match value.split_once("://") {
            Some((scheme, rest)) => (Some(scheme), rest),
            None => (None, value),
        };
        let (authority, path_and_query) =
            rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (credentials, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let origin = if is_ollama {
            ollamas_origin(scheme, host)
        } else {
            let scheme = scheme
                .with_context(|| format!("{variable} must start with http:// or https://"))?;
            format!("{scheme}://{host}")
        };
        Ok(Self {
            origin: server_url(variable, &origin)?,
            server: is_ollama.then_some(Server::Ollama),
            credentials: credentials.to_owned(),
            path_and_query: path_and_query.to_owned(),
        })
    }

    pub fn through(&self, proxy: SocketAddr) -> String {
        format!("http://{}{proxy}{}", self.credentials, self.path_and_query)
    }
}

/// Ollama's variable is also where its server listens, so it may lack any part.
fn ollamas_origin(scheme: Option<&str>, authority: &str) -> String {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port.to_owned())),
        _ => (authority, None),
    };
    let host = match host {
        "" | "0.0.0.0" | "[::]" => LOOPBACK,
        host => host,
    };
    let port = port.or(scheme.is_none().then(|| OLLAMA_PORT.to_string()));
    let port = port.map_or(String::new(), |port| format!(":{port}"));
    format!("{}://{host}{port}", scheme.unwrap_or("http"))
}

/// `None` if it is empty.
pub fn value_of(variable: &str) -> Option<String> {
    std::env::var(variable)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// Keeps an office's proxy from getting the calls to loopback. Clients differ in which spelling they read.
pub fn without_office_proxy() -> [(&'static str, String); 2] {
    [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")].map(|(variable, other)| {
        let hosts = match value_of(variable).or_else(|| value_of(other)) {
            None => LOOPBACK.to_owned(),
            Some(all) if all == "*" => all,
            Some(hosts) => format!("{hosts},{LOOPBACK}"),
        };
        (variable, hosts)
    })
}

/// The path on the upstream. Vercel's AI SDK, and so opencode, takes Anthropic's base URL to hold the version.
pub fn upstream_path(upstream: &Uri, path: &str) -> String {
    let prefix = upstream.path().trim_end_matches('/');
    let lacks_version = upstream.host() == Some("api.anthropic.com")
        && prefix.is_empty()
        && path.starts_with("/messages");
    [if lacks_version { "/v1" } else { prefix }, path].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_replaces_only_the_origin() {
        let cases = [
            (
                OLLAMA,
                "0.0.0.0",
                "http://127.0.0.1:11434/",
                "http://127.0.0.1:9",
            ),
            (
                OLLAMA,
                ":8080",
                "http://127.0.0.1:8080/",
                "http://127.0.0.1:9",
            ),
            (OLLAMA, "[::1]", "http://[::1]:11434/", "http://127.0.0.1:9"),
            (
                OLLAMA,
                "https://a.test/o",
                "https://a.test/",
                "http://127.0.0.1:9/o",
            ),
            (
                ANTHROPIC,
                "https://u:p@a.test/v1?k=1",
                "https://a.test/",
                "http://u:p@127.0.0.1:9/v1?k=1",
            ),
        ];
        for (variable, value, origin, through) in cases {
            let url = BaseUrl::read(variable, value).unwrap();
            assert_eq!(url.origin.to_string(), origin);
            assert_eq!(url.through(([127, 0, 0, 1], 9).into()), through);
        }
        assert!(BaseUrl::read(ANTHROPIC, "a.test").is_err());
    }

    #[test]
    fn only_anthropics_own_server_gets_a_missing_version() {
        let path = |upstream, path| upstream_path(&Uri::from_static(upstream), path);
        assert_eq!(
            path("https://api.anthropic.com", "/messages"),
            "/v1/messages"
        );
        assert_eq!(
            path("https://api.anthropic.com", "/v1/messages"),
            "/v1/messages"
        );
        assert_eq!(
            path("https://api.anthropic.com/v1/", "/messages"),
            "/v1/messages"
        );
        assert_eq!(path("https://a.test", "/messages"), "/messages");
    }
}
