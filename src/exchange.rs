//! Every decision about one request, apart from I/O. The layers and the C API both follow it, so that they
//! can't drift apart.

use crate::cut::{Detector, Watch};
use crate::options::RequestOptions;
use crate::reason::Reason;
use crate::rewrite::{Report, Rewriter, Work};
use crate::settings::Settings;
use crate::wire::Route;
use std::borrow::Cow;

/// The body of the 413 response to a refused request.
pub(crate) const REFUSAL: &str = r#"{"error":{"type":"request_too_large","message":"promptpress: the request body is over max_body_bytes"}}"#;

/// What is to be done to requests.
#[derive(Clone, Debug, Default)]
pub(crate) struct Jobs {
    pub rewriting: Option<(Rewriter, Work)>,
    pub detector: Option<Detector>,
}

/// A request whose head has been seen.
pub(crate) struct Plan {
    jobs: Jobs,
    route: Result<Route, Reason>,
    dry_run: bool,
    tag: Option<String>,
}

/// What became of a request.
#[derive(Default)]
pub(crate) struct Decision {
    /// The body to send instead.
    pub body: Option<Vec<u8>>,
    /// The request must not be sent.
    pub refused: bool,
    pub report: Option<Report>,
    pub watch: Option<Watch>,
}

impl Plan {
    pub fn new<'h>(
        mut jobs: Jobs,
        options: RequestOptions,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) -> Self {
        jobs.rewriting = jobs.rewriting.map(|(own, work)| {
            (
                options.rewriter.unwrap_or(own),
                Work {
                    dry_run: options.dry_run,
                    ..work
                },
            )
        });
        let mut plan = Self {
            jobs,
            route: Err(Reason::Bypassed),
            dry_run: options.dry_run,
            tag: options.tag,
        };
        if let Some(settings) = plan.settings().filter(|_| !options.bypass) {
            plan.route = settings
                .admit(method, url, headers)
                .map(|route| route.scoped(options.scope));
        }
        plan
    }

    fn rewriter(&self) -> Option<&Rewriter> {
        self.jobs.rewriting.as_ref().map(|(rewriter, _)| rewriter)
    }

    fn settings(&self) -> Option<&Settings> {
        self.rewriter().map(Rewriter::settings).or(self
            .jobs
            .detector
            .as_ref()
            .map(Detector::settings))
    }

    /// The most bytes to buffer, or why the body is not to be read at all.
    pub fn body_limit(&self) -> Result<usize, Reason> {
        let route = self.route.as_ref().map_err(|reason| *reason)?;
        match self
            .rewriter()
            .and_then(|rewriter| rewriter.obstacle(route))
        {
            Some(reason) if self.jobs.detector.is_none() => Err(reason),
            _ => Ok(self.settings().map_or(0, Settings::body_limit)),
        }
    }

    /// For a body that has not been read whole. `reason` counts if the head gave none.
    pub fn skip(&self, reason: Reason) -> Decision {
        let reason = self.body_limit().err().unwrap_or(reason);
        let is_for_model = matches!(reason, Reason::TooLarge | Reason::Compressed);
        self.tagged(Decision {
            body: None,
            refused: !self.dry_run
                && self
                    .rewriter()
                    .is_some_and(|rewriter| rewriter.refuses(reason)),
            report: self
                .rewriter()
                .map(|_| Report::skipped(self.route.as_ref().ok(), reason)),
            watch: self
                .jobs
                .detector
                .as_ref()
                .filter(|_| is_for_model)
                .map(Detector::unread),
        })
    }

    pub fn process(&self, body: &[u8]) -> Decision {
        let (Ok(route), true) = (
            &self.route,
            self.body_limit().is_ok_and(|limit| body.len() <= limit),
        ) else {
            return self.skip(Reason::TooLarge);
        };
        let mut decision = Decision::default();
        if let Some((rewriter, work)) = &self.jobs.rewriting {
            let rewritten = rewriter.rewrite_part(route, body, *work);
            decision.report = Some(rewritten.report);
            decision.body = if let Cow::Owned(new) = rewritten.body {
                Some(new)
            } else {
                None
            };
        }
        if let Some(detector) = &self.jobs.detector {
            let mut watch = detector.begin_with(
                route,
                decision.body.as_deref().unwrap_or(body),
                !self.dry_run,
            );
            decision.body = watch.take_body().or(decision.body);
            decision.watch = Some(watch);
        }
        self.tagged(decision)
    }

    fn tagged(&self, mut decision: Decision) -> Decision {
        decision
            .report
            .iter_mut()
            .for_each(|report| report.tag.clone_from(&self.tag));
        decision
            .watch
            .iter_mut()
            .for_each(|watch| watch.tag.clone_from(&self.tag));
        decision
    }
}
