//! What is known of a request for which a local server is asked.

use super::servers::KnownServers;
use crate::settings::OnOverflow;
use crate::wire::{self, RequestFields, Route, ServerKind};
use bytes::Bytes;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct LocalRequest {
    pub servers: Arc<KnownServers>,
    pub server_url: String,
    /// What the settings and the route say.
    pub server: ServerKind,
    /// It names a model, on a route that Ollama has.
    pub suits_ollama: bool,
    /// It has system messages to repair, should its server prove to be a llama-server.
    pub may_need_repair: bool,
    pub route: Route,
    pub fields: RequestFields,
    /// A lower bound of the prompt's size. It gets no prompt refused.
    pub min_tokens: u64,
    /// It is `Allow` wherever the request needs no window from us.
    pub on_overflow: OnOverflow,
    /// As it is to be sent, but for its window.
    pub body: Bytes,
}

impl LocalRequest {
    pub(super) fn text(&self) -> &str {
        wire::text(&self.body).unwrap_or_default()
    }

    pub(super) fn forbids_cuts(&self) -> bool {
        self.on_overflow != OnOverflow::Allow
    }

    /// How far the window may grow. It is 0 if it may not.
    pub(super) fn limit(&self) -> u64 {
        match self.on_overflow {
            OnOverflow::Grow(limit) => limit.get(),
            OnOverflow::Allow | OnOverflow::Refuse => 0,
        }
    }
}
