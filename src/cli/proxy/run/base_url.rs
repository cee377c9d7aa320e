//! A server's base URL as a variable holds it, and the same URL with a proxy in the server's place.

use super::providers::{Provider, Variable};
use crate::cli::client::server_url;
use crate::cli::proxy::ollama::OLLAMA_PORT;
use crate::wire::Server;
use anyhow::{Result, ensure};
use http::Uri;
use std::net::{Ipv6Addr, SocketAddr};

pub const LOOPBACK: &str = "127.0.0.1";

/// The proxy stands in for the origin, and the client keeps the rest.
#[derive(Clone)]
pub struct BaseUrl {
    pub origin: Uri,
    /// The kind of server, if the variable tells it.
    pub server: Option<Server>,
    has_scheme: bool,
    /// With its `@`.
    credentials: String,
    path: String,
    /// With its `?`.
    query: String,
}

impl BaseUrl {
    /// An error names the variable, and not its value, which may hold credentials.
    pub fn read(variable: Variable, value: &str) -> Result<Self> {
        let name = variable.name;
        let is_ollama = Provider::Ollama.variables().contains(&variable);
        let mut value = value.trim();
        if is_ollama {
            // Ollama does the same, for the quotes that Windows leaves in a variable.
            value = value.trim_matches(['"', '\'']);
        }
        let (scheme, rest) = match value.split_once("://") {
            Some((scheme, rest)) => (Some(scheme), rest),
            None => (None, value),
        };
        let (rest, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (credentials, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let host = if is_ollama {
            complete_ollama_host(host, scheme.is_some())
        } else {
            host.to_owned()
        };
        // A client that puts `https://` before a bare value fails at the proxy, so its key never leaves in plain text.
        let origin = server_url(name, &format!("{}://{host}", scheme.unwrap_or("http")))?;
        ensure!(origin.host() != Some(""), "{name} has no host");
        ensure!(
            scheme.is_some() || origin.port().is_some(),
            "{name} must start with http:// or https://, or be HOST:PORT"
        );
        Ok(Self {
            origin,
            server: is_ollama.then_some(Server::Ollama),
            has_scheme: scheme.is_some(),
            credentials: credentials.to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
        })
    }

    pub fn default_of(provider: Provider) -> Result<Self> {
        Self::read(provider.variables()[0], provider.default_url())
    }

    /// The same server, without what only this variable has at its end.
    pub fn without_ending_of(mut self, variable: Variable) -> Self {
        let path = self.path.trim_end_matches('/');
        let endings = variable.endings.iter();
        let shorter = endings.filter_map(|ending| path.strip_suffix(ending));
        self.path = shorter
            .min_by_key(|rest| rest.len())
            .unwrap_or(path)
            .to_owned();
        self
    }

    /// The same server, as a whole URL that this variable can hold.
    pub fn written_for(mut self, variable: Variable) -> Self {
        self.path.push_str(variable.endings.first().unwrap_or(&""));
        self.has_scheme = true;
        self
    }

    /// The value that leads a client to the proxy. It keeps the form that the user gave it.
    pub fn through(&self, proxy: SocketAddr) -> String {
        let scheme = if self.has_scheme { "http://" } else { "" };
        let Self {
            credentials,
            path,
            query,
            ..
        } = self;
        format!("{scheme}{credentials}{proxy}{path}{query}")
    }
}

/// `OLLAMA_HOST` is also where Ollama's server listens, so it may lack the host or the port.
fn complete_ollama_host(authority: &str, has_scheme: bool) -> String {
    let (host, port) = match authority.rsplit_once(':') {
        _ if authority.parse::<Ipv6Addr>().is_ok() => (format!("[{authority}]"), None),
        Some((host, port)) if !authority.ends_with(']') => (host.to_owned(), Some(port)),
        _ => (authority.to_owned(), None),
    };
    let host = match &*host {
        "" | "0.0.0.0" | "[::]" => LOOPBACK,
        host => host,
    };
    match port {
        Some(port) => format!("{host}:{port}"),
        None if has_scheme => host.to_owned(),
        None => format!("{host}:{OLLAMA_PORT}"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::providers::{OLLAMA_HOST, OPENAI_BASE_URL};
    use super::*;

    #[test]
    fn a_proxy_replaces_only_the_origin() {
        #[rustfmt::skip]
        let cases = [
            (OLLAMA_HOST, "0.0.0.0", "http://127.0.0.1:11434/", "127.0.0.1:9"),
            (OLLAMA_HOST, ":8080", "http://127.0.0.1:8080/", "127.0.0.1:9"),
            (OLLAMA_HOST, "[::1]", "http://[::1]:11434/", "127.0.0.1:9"),
            (OLLAMA_HOST, "::1", "http://[::1]:11434/", "127.0.0.1:9"),
            (OLLAMA_HOST, "\"a.test:1\"", "http://a.test:1/", "127.0.0.1:9"),
            (OLLAMA_HOST, "https://a.test/o", "https://a.test/", "http://127.0.0.1:9/o"),
            (OPENAI_BASE_URL, "a.test:8000/v1/", "http://a.test:8000/", "127.0.0.1:9/v1/"),
            (OPENAI_BASE_URL, "https://u:p@a.test/v1?k=1", "https://a.test/", "http://u:p@127.0.0.1:9/v1?k=1"),
        ];
        for (variable, value, origin, through) in cases {
            let url = BaseUrl::read(variable, value).unwrap();
            assert_eq!(url.origin.to_string(), origin);
            assert_eq!(url.through(([127, 0, 0, 1], 9).into()), through);
        }
    }
}
