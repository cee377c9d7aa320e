//! What follows from a request's method, URL and headers, before its body is read.

use super::bound::BoundConversations;
use super::config::Config;
use super::offload::Offload;
use crate::base::reason::Reason;
use crate::local::KnownServers;
use crate::wire::{ErrorApi, Route, ServerUrl};
use std::sync::Arc;

/// A request whose head has been seen. [`Engine::admit`](super::Engine::admit) makes it.
pub(crate) struct Admission {
    pub(super) config: Config,
    /// The caller's own text, for the report and the verdict.
    pub(super) tag: Option<String>,
    pub(super) route: Result<Route, Reason>,
    pub(super) errors: &'static ErrorApi,
    /// `None` if the server must not be asked.
    pub(super) server_url: Option<ServerUrl>,
    pub(super) servers: Arc<KnownServers>,
    pub(super) bound: Arc<BoundConversations>,
    pub(super) offload: Option<Offload>,
}

impl Admission {
    /// The route, or why the body is not to be read at all.
    pub(super) fn route_to_read(&self) -> Result<&Route, Reason> {
        let route = self.route.as_ref().map_err(|reason| *reason)?;
        match self.config.skip_reason(route) {
            // A body that can't be rewritten is still worth reading for a verdict.
            Some(reason) if self.config.detector.is_none() => Err(reason),
            _ => Ok(route),
        }
    }

    /// The most bytes to buffer, or why the body is not to be read at all.
    pub fn body_limit(&self) -> Result<usize, Reason> {
        self.route_to_read().map(|_| self.config.body_limit)
    }

    /// Whether the settings and the head leave it possible that we call the server ourselves.
    pub fn may_ask_server(&self) -> bool {
        let config = &self.config;
        let may_edit = |route| config.may_edit_fields(route);
        self.server_url.is_some()
            && (config.forbids_cuts() || config.asks_server)
            && self.route.as_ref().is_ok_and(may_edit)
    }

    pub fn changes_nothing(&self) -> bool {
        self.config.changes_nothing()
    }
}
