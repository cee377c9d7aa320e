//! Carries the core's decisions about one exchange to the hooks and the response.

use super::ResponseBody;
use super::watcher::Watcher;
use crate::cut::{Doubt, Verdict};
use crate::exchange::{Decision, Jobs};
use crate::rewrite::Report;
use http::Response;
use std::fmt;
use std::sync::Arc;

pub(super) type Hook<T> = Arc<dyn Fn(&T) + Send + Sync>;

#[derive(Clone)]
pub(super) struct Pipeline {
    pub jobs: Jobs,
    pub on_report: Option<Hook<Report>>,
    pub on_verdict: Option<Hook<Verdict>>,
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.jobs.fmt(f)
    }
}

/// A request that has gone inward, and waits for its response.
pub(super) struct Exchange {
    report: Option<Report>,
    watcher: Option<Box<Watcher>>,
}

impl Exchange {
    pub fn begin(pipeline: &Pipeline, decision: Decision) -> Self {
        if let Some(report) = &decision.report {
            crate::telemetry::report(report);
            pipeline.on_report.iter().for_each(|hook| hook(report));
        }
        let watcher = decision
            .watch
            .map(|watch| Watcher::new(watch, pipeline.on_verdict.clone()));
        Self {
            report: decision.report,
            watcher,
        }
    }

    pub fn finish<B: http_body::Body>(
        self,
        response: Response<ResponseBody<B>>,
    ) -> Response<ResponseBody<B>> {
        let (mut parts, mut body) = response.into_parts();
        if let Some(mut watcher) = self.watcher {
            if parts
                .extensions
                .get::<Report>()
                .is_some_and(|inner| inner.changed)
            {
                watcher.give_up(Doubt::RewrittenInside);
            }
            watcher.respond(&mut parts);
            body = body.watched(watcher);
        }
        if let Some(mut report) = self.report {
            if let Some(inner) = parts.extensions.remove::<Report>() {
                report.then(inner);
            }
            parts.extensions.insert(report);
        }
        Response::from_parts(parts, body)
    }
}

/// Headers as the core takes them.
pub(super) fn pairs(headers: &http::HeaderMap) -> impl Iterator<Item = (&str, &[u8])> {
    headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_bytes()))
}
