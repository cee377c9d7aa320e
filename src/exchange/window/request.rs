//! What the window's procedure knows of a request.

use super::ledger::Ledger;
use crate::observe::cut::Forecast;
use crate::wire::{self, RequestFields, Route, ServerKind};
use bytes::Bytes;
use std::sync::Arc;

/// The room for a reply, if the request sets no limit on it, and the most that a limit gets.
const USUAL_ROOM: u64 = 1024;
const MOST_ROOM: u64 = 8192;

pub(crate) struct WindowRequest {
    pub ledger: Arc<Ledger>,
    pub server_url: String,
    pub server: ServerKind,
    pub route: Route,
    pub fields: RequestFields,
    pub size: Forecast,
    /// The user's limit. Without one, the server is only asked what it is.
    pub largest_window: Option<u64>,
    /// As the rules left it. The first step sets it.
    pub body: Bytes,
}

impl WindowRequest {
    pub(super) fn text(&self) -> &str {
        wire::text(&self.body).unwrap_or_default()
    }

    pub(super) fn room(&self) -> u64 {
        self.fields
            .reply_limit
            .map_or(USUAL_ROOM, |limit| limit.min(MOST_ROOM))
    }
}
