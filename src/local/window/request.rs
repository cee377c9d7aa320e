//! What the window's procedure knows of a request.

use super::choice::{Fit, SendAsIs, WindowChoice};
use crate::base::notice::Notice;
use crate::local::servers::KnownServers;
use crate::settings::OnOverflow;
use crate::wire::{self, RequestFields, Route, ServerKind};
use bytes::Bytes;
use std::sync::Arc;

pub(crate) struct WindowRequest {
    pub servers: Arc<KnownServers>,
    pub server_url: String,
    pub server: ServerKind,
    pub route: Route,
    pub fields: RequestFields,
    /// A lower bound of the prompt's size. It gets no prompt refused.
    pub min_tokens: u64,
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

    /// How far the window may grow. It is 0 if it may not.
    pub(super) fn limit(&self) -> u64 {
        match self.on_overflow {
            OnOverflow::Grow(limit) => limit.get(),
            OnOverflow::Allow | OnOverflow::Refuse => 0,
        }
    }

    /// Sends it with whatever window it gets. `cause` says why.
    pub(super) fn as_it_is(&self, server: ServerKind, cause: Notice) -> SendAsIs {
        let forbids_cuts = self.forbids_cuts();
        let fit = match forbids_cuts {
            true if self.route.is_ollamas() => Fit::Proven,
            true => Fit::Unproven,
            false => Fit::NotGuarded,
        };
        SendAsIs(WindowChoice {
            server,
            is_asked_ollama: server == ServerKind::Ollama,
            fit,
            notice: forbids_cuts.then_some(cause),
            ..WindowChoice::default()
        })
    }

    /// For an Ollama that does not tell what a window takes.
    pub(super) fn with_unknown_window(&self) -> SendAsIs {
        self.as_it_is(ServerKind::Ollama, Notice::WindowUnknown)
    }
}
