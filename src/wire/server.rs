//! What kind of server a request goes to, as far as the settings and the URL tell.

use crate::base::named::named_enum;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

/// Where Ollama listens by default.
#[cfg(feature = "cli")]
pub(crate) const OLLAMA_URL: &str = "http://127.0.0.1:11434";

named_enum! {
    /// The kind of server behind the requests, where its routes don't tell.
    #[derive(Default)]
    Server {
        /// Any server that refuses a prompt which is too long. Stating it vouches for a server that is
        /// local, private or on plain HTTP.
        #[default]
        Generic = "generic",
        /// Ollama, which drops old messages.
        Ollama = "ollama",
        /// llama.cpp's llama-server, which refuses a prompt that is too long.
        LlamaServer = "llama-server",
    }
}

/// The one value that says what a server is. An exchange may resolve `Unidentified`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ServerKind {
    Ollama,
    LlamaServer,
    /// It is local, private or on plain HTTP, and nothing says what it is.
    Unidentified,
    #[default]
    Other,
}

impl ServerKind {
    /// Whether it is one of the servers that we can ask. Those render prompts by open templates, and cache by themselves.
    pub fn is_known(self) -> bool {
        matches!(self, Self::Ollama | Self::LlamaServer)
    }
}

/// The endings of names that only a private network resolves.
const PRIVATE_ENDINGS: [&str; 9] = [
    ".localhost",
    ".local",
    ".localdomain",
    ".internal",
    ".lan",
    ".home",
    ".home.arpa",
    ".svc",
    ".ts.net",
];

/// Whether a host, which may have a port, is this machine or on a private network.
pub(super) fn is_private(authority: &str) -> bool {
    let host = match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split([']', '%']).next(),
        None => authority.split(':').next(),
    };
    let host = host.unwrap_or(authority).trim_end_matches('.');
    match host.parse().map(|address: IpAddr| address.to_canonical()) {
        Ok(IpAddr::V4(address)) => {
            // Carriers' and Tailscale's range, 100.64.0.0/10.
            let is_shared = matches!(address.octets(), [100, 64..128, ..]);
            is_shared
                || address.is_loopback()
                || address.is_unspecified()
                || address.is_private()
                || address.is_link_local()
        }
        Ok(IpAddr::V6(address)) => {
            address.is_loopback()
                || address.is_unspecified()
                || address.is_unique_local()
                || address.is_unicast_link_local()
        }
        Err(_) => {
            let name = host.to_ascii_lowercase();
            let has_one_label = !name.is_empty() && !name.contains('.');
            has_one_label || PRIVATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
        }
    }
}
