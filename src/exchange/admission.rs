//! What follows from a request's head, and what the rules make of its body.

use super::bound::BoundConversations;
use super::config::Config;
use super::watch::Watch;
use super::window::{Ledger, WindowRequest};
use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::rewrite::{Report, Rewriter, Rewritten};
use crate::settings::OnOverflow;
use crate::wire::{ErrorApi, Route};
use bytes::Bytes;
use std::borrow::Cow;
use std::sync::Arc;

/// A request whose head has been seen.
pub(crate) struct Admission {
    pub(super) config: Config,
    pub(super) tag: Option<String>,
    pub(super) route: Result<Route, Reason>,
    pub(super) errors: &'static ErrorApi,
    /// The server's URL, if it may be asked as an Ollama.
    pub(super) ollama_url: Option<String>,
    pub(super) ledger: Arc<Ledger>,
    pub(super) bound: Arc<BoundConversations>,
}

impl Admission {
    /// The route, or why the body is not to be read at all.
    pub(super) fn route(&self) -> Result<&Route, Reason> {
        let route = self.route.as_ref().map_err(|reason| *reason)?;
        match self.config.skip_reason(route) {
            Some(reason) if self.config.detector.is_none() => Err(reason),
            _ => Ok(route),
        }
    }

    /// The most bytes to buffer, or why the body is not to be read at all.
    pub fn body_limit(&self) -> Result<usize, Reason> {
        self.route().map(|_| self.config.body_limit)
    }

    /// `None` if the server need not be asked.
    pub(super) fn window_request(&self, watch: &Watch) -> Option<WindowRequest> {
        let (config, route, server_url) = (
            &self.config,
            self.route.as_ref().ok()?,
            self.ollama_url.as_ref()?,
        );
        let (fields, server) = (&watch.fields, watch.server());
        let has_question = match config.on_overflow {
            OnOverflow::Allow => config.asks_server,
            // Here `truncate: false` is all that it takes to refuse.
            OnOverflow::Refuse => !route.is_ollamas(),
            OnOverflow::Grow(_) if route.is_ollamas() => {
                !route.embeds() && fields.allows_cut != Some(true)
            }
            OnOverflow::Grow(_) => true,
        };
        if !has_question || !config.may_edit_fields(route) || fields.model.is_empty() {
            return None;
        }
        Some(WindowRequest {
            size: watch.forecast()?,
            ledger: Arc::clone(&self.ledger),
            server_url: server_url.clone(),
            server,
            route: route.clone(),
            fields: fields.clone(),
            on_overflow: config.on_overflow,
            body: Bytes::new(),
        })
    }

    pub fn changes_nothing(&self) -> bool {
        self.config.changes_nothing()
    }
}

pub(super) fn rewrite<'a>(
    config: &Config,
    tag: Option<&String>,
    rewriter: &Rewriter,
    route: &Route,
    body: &'a [u8],
) -> Rewritten<'a> {
    let untouched = || Report {
        dry_run: config.dry_run,
        tag: tag.cloned(),
        bytes_before: body.len(),
        bytes_after: body.len(),
        ..Report::new(Some(route))
    };
    let (mut report, mut first_seal) = (untouched(), None);
    let mut new_body = || {
        config.skip_reason(route).map_or(Ok(()), Err)?;
        if body.len() > config.body_limit {
            return Err(Reason::TooLarge);
        }
        let (splice, sealed) = rewriter.edits(
            route,
            body,
            config.targets,
            config.keeps_history(route),
            &mut report,
        )?;
        first_seal = sealed.map(|raw| hash(hash(0, route.scope.as_bytes()), raw.as_bytes()));
        report.bytes_after = splice.len();
        if config.dry_run {
            Ok(None)
        } else {
            splice.finish()
        }
    };
    let new = new_body().unwrap_or_else(|reason| {
        report = Report {
            skipped: Some(reason),
            ..untouched()
        };
        None
    });
    report.changed = new.is_some();
    Rewritten {
        body: new.map_or(Cow::Borrowed(body), |new| Cow::Owned(new.into_bytes())),
        report,
        first_seal,
    }
}
