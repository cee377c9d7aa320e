//! From a request's head and body to what is sent.

use super::outgoing::Outgoing;
use super::policy::{Policy, Rewriting};
use super::watch::Watch;
use crate::base::reason::Reason;
use crate::rewrite::{AmendedSizes, Report, Rewritten};
use crate::wire::{ErrorApi, ErrorKind, Route};
use std::borrow::Cow;

/// A request whose head has been seen.
pub(crate) struct Admission {
    policy: Policy,
    route: Result<Route, Reason>,
    errors: &'static ErrorApi,
}

impl Admission {
    pub(super) fn new(
        policy: Policy,
        route: Result<Route, Reason>,
        errors: &'static ErrorApi,
    ) -> Self {
        Self {
            policy,
            route,
            errors,
        }
    }

    /// The route, or why the body is not to be read at all.
    fn route(&self) -> Result<&Route, Reason> {
        let route = self.route.as_ref().map_err(|reason| *reason)?;
        if self.policy.watching.is_none()
            && let Some(rewriting) = &self.policy.rewriting
            && let Some(obstacle) = rewriting.obstacle(route)
        {
            return Err(obstacle);
        }
        Ok(route)
    }

    /// The most bytes to buffer, or why the body is not to be read at all.
    pub fn body_limit(&self) -> Result<usize, Reason> {
        self.route()?;
        Ok(self.policy.body_limit())
    }

    /// For a body that has not been read whole. `reason` counts if the head gave none.
    pub fn skip(&self, reason: Reason) -> Outgoing {
        let reason = self.route().err().unwrap_or(reason);
        let mut outgoing = Outgoing::default();
        if let Some(rewriting) = &self.policy.rewriting {
            outgoing.refusal = rewriting.refuses(reason).then(|| {
                self.errors.response(
                    ErrorKind::TooLarge,
                    "the request body is over max_body_bytes",
                )
            });
            outgoing.report = Some(Report {
                skipped: Some(reason),
                dry_run: rewriting.dry_run,
                tag: self.policy.tag.clone(),
                ..Report::new(self.route.as_ref().ok())
            });
        }
        let is_for_model = matches!(reason, Reason::TooLarge | Reason::Compressed);
        if is_for_model && let Some(watching) = &self.policy.watching {
            outgoing.watch = Some(Watch::unread(watching, self.policy.tag.clone()));
        }
        outgoing
    }

    pub fn process(&self, body: &[u8]) -> Outgoing {
        let route = match self.route() {
            Ok(route) if body.len() <= self.policy.body_limit() => route,
            _ => return self.skip(Reason::TooLarge),
        };
        let mut outgoing = Outgoing::default();
        if let Some(rewriting) = &self.policy.rewriting {
            let Rewritten { body, report } = rewrite(rewriting, route, body);
            outgoing.report = Some(Report {
                tag: self.policy.tag.clone(),
                ..report
            });
            if let Cow::Owned(new) = body {
                outgoing.is_rewritten = true;
                outgoing.body = Some(new);
            }
        }
        if let Some(watching) = &self.policy.watching {
            let sent = outgoing.body.as_deref().unwrap_or(body);
            let mut watch = Watch::begin(watching, route, sent, self.policy.tag.clone());
            if let Some(amended) = watch.take_body() {
                let sizes = AmendedSizes {
                    before: sent.len(),
                    after: amended.len(),
                };
                match &mut outgoing.report {
                    Some(report) => report.add_amendment(sizes),
                    None => outgoing.amended = Some(sizes),
                }
                outgoing.body = Some(amended);
            }
            outgoing.watch = Some(watch);
        }
        outgoing
    }
}

pub(super) fn rewrite<'a>(rewriting: &Rewriting, route: &Route, body: &'a [u8]) -> Rewritten<'a> {
    let untouched = || Report {
        dry_run: rewriting.dry_run,
        bytes_before: body.len(),
        bytes_after: body.len(),
        ..Report::new(Some(route))
    };
    let mut report = untouched();
    let body = match new_body(rewriting, route, body, &mut report) {
        Ok(Some(new)) => {
            report.changed = true;
            Cow::Owned(new.into_bytes())
        }
        Ok(None) => Cow::Borrowed(body),
        Err(reason) => {
            report = Report {
                skipped: Some(reason),
                ..untouched()
            };
            Cow::Borrowed(body)
        }
    };
    Rewritten { body, report }
}

fn new_body(
    rewriting: &Rewriting,
    route: &Route,
    body: &[u8],
    report: &mut Report,
) -> Result<Option<String>, Reason> {
    if let Some(obstacle) = rewriting.obstacle(route) {
        return Err(obstacle);
    }
    if body.len() > rewriting.body_limit() {
        return Err(Reason::TooLarge);
    }
    let splice = rewriting
        .rewriter
        .edits(route, body, rewriting.targets, report)?;
    report.bytes_after = splice.len();
    if rewriting.dry_run {
        Ok(None)
    } else {
        splice.finish()
    }
}
