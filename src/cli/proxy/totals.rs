//! What the proxy has done so far: for Prometheus, and for its last line.

use crate::base::reason::Reason;
use crate::cut::Verdict;
use crate::rewrite::Report;
use anyhow::Result;
use http::StatusCode;
use indicatif::HumanCount;
use metrics::{counter, gauge, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Counting tokens would cost more than all else that the proxy does. This errs low: docs/figures.md.
const BYTES_PER_SAVED_TOKEN: u64 = 4;
const SECONDS_BUCKETS: [f64; 12] = [
    0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0, 600.0,
];
const UPKEEP_PAUSE: Duration = Duration::from_secs(5);

pub struct Totals {
    metrics: PrometheusHandle,
    sums: Mutex<Sums>,
}

#[derive(Default)]
struct Sums {
    requests: u64,
    /// Those of them that went to a model, and their bodies.
    model_requests: u64,
    model_bytes: u64,
    /// Those to a model that broke off, or got an error status.
    model_failures: u64,
    /// What a dry run would have saved.
    unsaved_bytes: u64,
    failures: u64,
    /// The requests whose system messages were repaired.
    repaired: u64,
    saved_bytes: u64,
    cuts: u64,
    unjudged: u64,
    misses: u64,
    lost_tokens: u64,
    /// By the server's origin.
    servers: BTreeMap<Arc<str>, ServerSums>,
}

#[derive(Default)]
struct ServerSums {
    requests: u64,
    /// Those of them that passed unread, by the reason.
    unread: BTreeMap<&'static str, u64>,
}

/// One request, when it is over.
pub struct Ended<'e> {
    pub is_to_model: bool,
    /// `None` if the proxy answered it itself.
    pub sent_to: Option<Arc<str>>,
    /// `None` if the client left before there was one.
    pub status: Option<u16>,
    pub until_response: Duration,
    pub report: Option<&'e Report>,
    pub verdict: Option<&'e Verdict>,
    /// Who is to blame for a failure.
    pub fault: Option<Blame>,
}

impl Ended<'_> {
    fn has_failed(&self) -> bool {
        let first_error = StatusCode::BAD_REQUEST.as_u16();
        self.fault.is_some() || self.status.is_some_and(|status| status >= first_error)
    }

    /// Why what it carried went on unread, if it did.
    fn unread_reason(&self) -> Option<&'static str> {
        if self.status == Some(StatusCode::SWITCHING_PROTOCOLS.as_u16()) {
            return Some("websocket");
        }
        match self.report?.skipped? {
            // The first has nothing to read, and the second was read.
            Reason::NotPost | Reason::BoundThinking => None,
            reason => Some(reason.name()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    Upstream,
    Other,
}

impl Totals {
    pub fn new() -> Result<Self> {
        let metrics = PrometheusBuilder::new()
            .set_buckets(&SECONDS_BUCKETS)?
            .install_recorder()?;
        let kept = metrics.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(UPKEEP_PAUSE).await;
                kept.run_upkeep();
            }
        });
        // A counter that starts at 0 shows its first rise.
        counter!("promptpress_requests_total", "status" => "200").increment(0);
        counter!("promptpress_upstream_errors_total").increment(0);
        counter!("promptpress_saved_tokens_estimate_total").increment(0);
        Ok(Self {
            metrics,
            sums: Mutex::default(),
        })
    }

    fn sums(&self) -> MutexGuard<'_, Sums> {
        self.sums.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, ended: Ended) {
        let status = ended
            .status
            .map_or("none".to_owned(), |status| status.to_string());
        counter!("promptpress_requests_total", "status" => status).increment(1);
        if ended.status.is_some() {
            histogram!("promptpress_response_start_seconds").record(ended.until_response);
        }
        if ended.fault == Some(Blame::Upstream) {
            counter!("promptpress_upstream_errors_total").increment(1);
        }
        let report = ended.report.filter(|report| report.changed);
        let lost = ended
            .verdict
            .and_then(|verdict| verdict.cache.as_ref()?.lost);
        let mut sums = self.sums();
        sums.requests += 1;
        if let Some(origin) = &ended.sent_to {
            let server = sums.servers.entry(Arc::clone(origin)).or_default();
            server.requests += 1;
            if let Some(reason) = ended.unread_reason() {
                *server.unread.entry(reason).or_default() += 1;
            }
        }
        sums.model_requests += u64::from(ended.is_to_model);
        sums.model_failures += u64::from(ended.is_to_model && ended.has_failed());
        if let Some(report) = ended.report.filter(|report| report.format.is_some()) {
            sums.model_bytes += report.bytes_before as u64;
            if report.dry_run {
                sums.unsaved_bytes += (report.schemas.saved() + report.results.saved()) as u64;
            }
        }
        sums.failures += u64::from(ended.fault.is_some());
        sums.saved_bytes +=
            report.map_or(0, |report| report.schemas.saved() + report.results.saved()) as u64;
        sums.repaired += u64::from(report.is_some_and(|report| !report.repaired.is_empty()));
        sums.cuts += u64::from(ended.verdict.is_some_and(Verdict::is_too_long));
        sums.unjudged += u64::from(
            ended
                .verdict
                .is_some_and(|verdict| verdict.outcome.name() == "unknown"),
        );
        sums.misses += u64::from(lost.is_some());
        sums.lost_tokens += lost.unwrap_or(0);
    }

    pub fn prometheus_text(&self, held_bytes: usize) -> String {
        gauge!("promptpress_buffered_bytes").set(held_bytes as f64);
        counter!("promptpress_saved_tokens_estimate_total")
            .absolute(self.sums().saved_bytes / BYTES_PER_SAVED_TOKEN);
        self.metrics.render()
    }

    /// For the end of `run`: a line for each server that requests were sent to.
    pub fn lines_by_server(&self) -> Vec<String> {
        let line = |(origin, server): (&Arc<str>, &ServerSums)| {
            let unread = server.unread.iter();
            let reasons: Vec<String> = unread
                .map(|(reason, &count)| format!("{reason}: {}", HumanCount(count)))
                .collect();
            let reasons = if reasons.is_empty() {
                String::new()
            } else {
                format!(" ({})", reasons.join(", "))
            };
            format!(
                "requests to {origin}: {}, passed unread: {}{reasons}.",
                HumanCount(server.requests),
                HumanCount(server.unread.values().sum()),
            )
        };
        self.sums().servers.iter().map(line).collect()
    }

    /// For the end of `run`. `None` if no request to a model came.
    pub fn summary(&self) -> Option<Vec<String>> {
        let sums = self.sums();
        let (verb, bytes) = match sums.unsaved_bytes {
            0 => ("Saved", sums.saved_bytes),
            bytes => ("Would save", bytes),
        };
        let saved = format!(
            "requests to a model: {}, failed: {}. {verb} {} of {} bytes, about {} tokens.",
            HumanCount(sums.model_requests),
            HumanCount(sums.model_failures),
            HumanCount(bytes),
            HumanCount(sums.model_bytes),
            HumanCount(bytes / BYTES_PER_SAVED_TOKEN),
        );
        let trouble = format!(
            "cut or too long: {}, not judged: {}. Cache misses: {}, which lost {} tokens.",
            HumanCount(sums.cuts),
            HumanCount(sums.unjudged),
            HumanCount(sums.misses),
            HumanCount(sums.lost_tokens),
        );
        let repaired = (sums.repaired > 0).then(|| {
            format!(
                "requests whose system messages were repaired: {}.",
                HumanCount(sums.repaired)
            )
        });
        (sums.model_requests > 0).then(|| repaired.into_iter().chain([saved, trouble]).collect())
    }

    pub fn log(&self) {
        let sums = self.sums();
        tracing::info!(
            "totals: {} requests, {} failed; saved {} bytes, about {} tokens; {} too long, {} not judged; {} cache misses lost {} tokens",
            HumanCount(sums.requests),
            HumanCount(sums.failures),
            HumanCount(sums.saved_bytes),
            HumanCount(sums.saved_bytes / BYTES_PER_SAVED_TOKEN),
            HumanCount(sums.cuts),
            HumanCount(sums.unjudged),
            HumanCount(sums.misses),
            HumanCount(sums.lost_tokens),
        );
    }
}
