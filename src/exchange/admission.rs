//! What follows from a request's head, and what the rules make of its body.

use super::bound::BoundConversations;
use super::policy::Policy;
use super::watch::Watch;
use super::window::{Ledger, WindowRequest};
use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::rewrite::{Report, Rewriter, Rewritten};
use crate::wire::{ErrorApi, Route};
use bytes::Bytes;
use std::borrow::Cow;
use std::sync::Arc;

/// A request whose head has been seen.
pub(crate) struct Admission {
    pub(super) policy: Policy,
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
        let (route, policy) = (self.route.as_ref().map_err(|reason| *reason)?, &self.policy);
        let can_grow = self.ollama_url.is_some()
            && policy.may_edit_fields(route)
            && policy.largest_window().is_some();
        match policy.obstacle(route) {
            Some(obstacle) if policy.detector.is_none() => Err(obstacle),
            _ if policy.only_grows && !can_grow => Err(Reason::Bypassed),
            _ => Ok(route),
        }
    }

    /// The most bytes to buffer, or why the body is not to be read at all.
    pub fn body_limit(&self) -> Result<usize, Reason> {
        self.route()
            .map(|_| self.policy.reading_settings().body_limit())
    }

    /// `None` if the server need not be asked.
    pub(super) fn window_request(&self, watch: &Watch) -> Option<WindowRequest> {
        let (policy, route, server_url) = (
            &self.policy,
            self.route.as_ref().ok()?,
            self.ollama_url.as_ref()?,
        );
        let (fields, server, largest_window) =
            (&watch.fields, watch.server(), policy.largest_window());
        let has_question = match largest_window {
            None => policy.settings.asks_server,
            // Here `truncate: false` is all that it takes to refuse.
            Some(largest) if route.is_ollamas() => {
                largest > 0 && !route.embeds() && fields.allows_cut != Some(true)
            }
            Some(_) => true,
        };
        if !has_question || !policy.may_edit_fields(route) || fields.model.is_empty() {
            return None;
        }
        Some(WindowRequest {
            size: watch.forecast()?,
            ledger: Arc::clone(&self.ledger),
            server_url: server_url.clone(),
            server,
            route: route.clone(),
            fields: fields.clone(),
            largest_window,
            body: Bytes::new(),
        })
    }

    pub fn changes_nothing(&self) -> bool {
        self.policy.changes_nothing()
    }
}

pub(super) fn rewrite<'a>(
    policy: &Policy,
    rewriter: &Rewriter,
    route: &Route,
    body: &'a [u8],
) -> Rewritten<'a> {
    let untouched = || Report {
        dry_run: policy.is_dry_run,
        tag: policy.tag.clone(),
        bytes_before: body.len(),
        bytes_after: body.len(),
        ..Report::new(Some(route))
    };
    let (mut report, mut first_seal) = (untouched(), None);
    let mut new_body = || {
        policy.obstacle(route).map_or(Ok(()), Err)?;
        if body.len() > rewriter.settings().body_limit() {
            return Err(Reason::TooLarge);
        }
        let (splice, sealed) = rewriter.edits(route, body, policy.targets, &mut report)?;
        first_seal = sealed.map(|raw| hash(hash(0, route.scope.as_bytes()), raw.as_bytes()));
        report.bytes_after = splice.len();
        if policy.is_dry_run {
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
