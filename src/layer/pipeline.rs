//! What the layers do to one exchange, apart from waiting.

use super::watcher::Watcher;
use super::{RequestOptions, ResponseBody};
use crate::cut::{Detector, Doubt, Verdict, Watch};
use crate::reason::Reason;
use crate::rewrite::{Report, Rewriter, Work};
use crate::settings::Settings;
use crate::wire::Route;
use bytes::Bytes;
use http::{Response, request::Parts};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub(super) type Hook<T> = Arc<dyn Fn(&T) + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct Pipeline {
    pub rewriting: Option<(Rewriter, Work)>,
    pub on_report: Option<Hook<Report>>,
    pub detector: Option<Detector>,
    pub on_verdict: Option<Hook<Verdict>>,
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("rewriting", &self.rewriting)
            .field("detector", &self.detector)
            .finish_non_exhaustive()
    }
}

/// One request on its way through a layer.
pub(super) struct Exchange {
    pipeline: Arc<Pipeline>,
    options: RequestOptions,
    route: Result<Route, Reason>,
    report: Option<Report>,
    watcher: Option<Box<Watcher>>,
}

impl Exchange {
    pub fn begin(pipeline: &Arc<Pipeline>, request: &Parts) -> Self {
        let options = request.extensions.get::<RequestOptions>().cloned().unwrap_or_default();
        let mut exchange = Self {
            pipeline: Arc::clone(pipeline),
            options,
            route: Err(Reason::Bypassed),
            report: None,
            watcher: None,
        };
        if let Some(settings) = exchange.settings().filter(|_| !exchange.options.bypass) {
            let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
            let route = settings.admit(request.method.as_str(), &request.uri.to_string(), headers);
            exchange.route = route.map(|route| route.scoped(std::mem::take(&mut exchange.options.scope)));
        }
        exchange
    }

    fn rewriting(&self) -> Option<(&Rewriter, Work)> {
        let (own, work) = self.pipeline.rewriting.as_ref()?;
        Some((self.options.rewriter.as_ref().unwrap_or(own), Work { dry_run: self.options.dry_run, ..*work }))
    }

    fn settings(&self) -> Option<&Settings> {
        self.rewriting().map(|(rewriter, _)| rewriter.settings()).or(self
            .pipeline
            .detector
            .as_ref()
            .map(Detector::settings))
    }

    /// The most bytes to buffer, or why the body is not to be read at all.
    pub fn body_limit(&self) -> Result<usize, Reason> {
        let route = self.route.as_ref().map_err(|reason| *reason)?;
        match self.rewriting().and_then(|(rewriter, _)| rewriter.obstacle(route)) {
            Some(reason) if self.pipeline.detector.is_none() => Err(reason),
            _ => Ok(self.settings().map_or(0, Settings::body_limit)),
        }
    }

    /// Notes that the body goes on unread. Returns whether the request is to be refused instead.
    pub fn skip(&mut self, reason: Reason) -> bool {
        self.publish(Report::skipped(self.route.as_ref().ok(), reason));
        if matches!(reason, Reason::TooLarge | Reason::Compressed) {
            self.watch(None);
        }
        !self.options.dry_run && self.rewriting().is_some_and(|(rewriter, _)| rewriter.refuses(reason))
    }

    /// Takes the whole body, and gives the one to send.
    pub fn process(&mut self, mut body: Bytes) -> Bytes {
        if let (Ok(route), Some((rewriter, work))) = (&self.route, self.rewriting()) {
            let rewritten = rewriter.rewrite_part(route, &body, work);
            let report = rewritten.report;
            if let Cow::Owned(new) = rewritten.body {
                body = new.into();
            }
            self.publish(report);
        }
        if let (Ok(route), Some(detector)) = (&self.route, &self.pipeline.detector) {
            let mut watch = detector.begin_with(route, &body, !self.options.dry_run);
            body = watch.take_body().map_or(body, Bytes::from);
            self.watch(Some(watch));
        }
        body
    }

    fn watch(&mut self, watch: Option<Watch>) {
        if self.pipeline.detector.is_some() {
            self.watcher =
                Some(Watcher::new(watch, self.pipeline.on_verdict.clone(), self.options.tag.clone()));
        }
    }

    fn publish(&mut self, mut report: Report) {
        if self.pipeline.rewriting.is_some() {
            report.tag.clone_from(&self.options.tag);
            if let Some(hook) = &self.pipeline.on_report {
                hook(&report);
            }
            self.report = Some(report);
        }
    }

    pub fn finish<B: http_body::Body>(
        self,
        response: Response<ResponseBody<B>>,
    ) -> Response<ResponseBody<B>> {
        let (mut parts, mut body) = response.into_parts();
        if let Some(mut watcher) = self.watcher {
            if parts.extensions.get::<Report>().is_some_and(|inner| inner.changed) {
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
