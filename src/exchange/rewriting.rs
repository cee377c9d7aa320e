//! Applies a config's rules to a body, and reports on it. It never fails: on any error the body stays as it is.

use super::config::Config;
use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::rewrite::{Report, Rewriter, Rewritten};
use crate::wire::Route;
use std::borrow::Cow;

/// Room behind a rewritten body for four cache markers and our fields, so that adding them takes no further copy.
const ROOM_FOR_FIELDS: usize = 512;

pub(super) fn rewrite<'a>(
    config: &Config,
    rules: &Rewriter,
    route: &Route,
    body: &'a [u8],
) -> Rewritten<'a> {
    let unchanged = || Rewritten {
        body: Cow::Borrowed(body),
        report: Report {
            dry_run: config.dry_run,
            bytes_before: body.len(),
            bytes_after: body.len(),
            ..Report::new(Some(route))
        },
        first_signature: None,
    };
    apply(config, rules, route, body, unchanged()).unwrap_or_else(|reason| {
        let mut skipped = unchanged();
        skipped.report.skipped = Some(reason);
        skipped
    })
}

fn apply<'a>(
    config: &Config,
    rules: &Rewriter,
    route: &Route,
    body: &'a [u8],
    mut outcome: Rewritten<'a>,
) -> Result<Rewritten<'a>, Reason> {
    if let Some(reason) = config.skip_reason(route) {
        return Err(reason);
    }
    if body.len() > config.body_limit {
        return Err(Reason::TooLarge);
    }
    let keeps_history = config.keeps_history(route);
    let (splice, signature) = rules.edits(
        route,
        body,
        config.targets,
        keeps_history,
        &mut outcome.report,
    )?;
    outcome.first_signature =
        signature.map(|raw| hash(hash(0, route.scope.as_bytes()), raw.as_bytes()));
    outcome.report.bytes_after = splice.len();
    if config.dry_run {
        return Ok(outcome);
    }
    let room = if config.detector.is_some() {
        ROOM_FOR_FIELDS
    } else {
        0
    };
    if let Some(new) = splice.finish_with_room(room)? {
        outcome.body = Cow::Owned(new.into_bytes());
        outcome.report.changed = true;
    }
    Ok(outcome)
}
