//! What the window's procedure knows of a request.

use crate::cut::Forecast;
use crate::local::servers::KnownServers;
use crate::settings::OnOverflow;
use crate::wire::{self, RequestFields, Route, ServerKind};
use bytes::Bytes;
use std::sync::Arc;

/// The room for a reply, if the request sets no limit on it, and the most that a limit gets.
const DEFAULT_ROOM: u64 = 1024;
const MAX_ROOM: u64 = 8192;

pub(crate) struct WindowRequest {
    pub servers: Arc<KnownServers>,
    pub server_url: String,
    pub server: ServerKind,
    pub route: Route,
    pub fields: RequestFields,
    pub size: Forecast,
    /// Where cuts are allowed, the server is only asked what it is.
    pub on_overflow: OnOverflow,
    /// As the rules left it.
    pub body: Bytes,
}

impl WindowRequest {
    pub(super) fn text(&self) -> &str {
        wire::text(&self.body).unwrap_or_default()
    }

    pub(super) fn forbids_cuts(&self) -> bool {
        self.on_overflow != OnOverflow::Allow
    }

    /// How far the window may grow, if at all.
    pub(super) fn limit(&self) -> Option<u64> {
        match self.on_overflow {
            OnOverflow::Grow(limit) => Some(limit.get()),
            OnOverflow::Allow | OnOverflow::Refuse => None,
        }
    }

    pub(super) fn room(&self) -> u64 {
        self.fields
            .reply_limit
            .map_or(DEFAULT_ROOM, |limit| limit.min(MAX_ROOM))
    }
}
