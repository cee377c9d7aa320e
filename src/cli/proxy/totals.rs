//! What the proxy has done so far: for Prometheus, and for its last lines.

use crate::base::reason::Reason;
use crate::cli::gains::{Effects, Gains};
use crate::cli::prices::Prices;
use crate::cli::words::counted;
use crate::cut::{Basis, Verdict};
use crate::response::BilledTokens;
use crate::rewrite::Report;
use anyhow::Result;
use http::StatusCode;
use indicatif::HumanCount;
use metrics::{counter, describe_counter, describe_gauge, gauge, histogram};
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
    prices: Prices,
    sums: Mutex<Sums>,
}

#[derive(Default)]
struct Sums {
    gains: Gains,
    requests: u64,
    /// Those of them that went to a model, and their bodies.
    model_requests: u64,
    model_bytes: u64,
    /// Those to a model that broke off, or got an error status.
    model_failures: u64,
    /// What a dry run would have saved.
    unsaved_bytes: u64,
    failures: u64,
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
    pub effects: Effects,
    /// Who is to blame for a failure.
    pub fault: Option<Blame>,
}

/// Why a request was passed over. One for embeddings is not: no rule knows its route, but its window is guarded.
pub fn passed_over(report: &Report, verdict: Option<&Verdict>) -> Option<Reason> {
    let is_judged = verdict.is_some_and(|verdict| verdict.format.is_some());
    report
        .skipped
        .filter(|&reason| !(reason == Reason::UnknownRoute && is_judged))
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
        match passed_over(self.report?, self.verdict)? {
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

/// A counter that starts at 0 shows its first rise. The figures of the gain say how they are known.
fn declare_metrics() {
    counter!("promptpress_requests_total", "status" => "200").increment(0);
    counter!("promptpress_upstream_errors_total").increment(0);
    counter!("promptpress_model_reloads_total").increment(0);
    counter!("promptpress_cuts_prevented_total", "basis" => Basis::Measured.name()).increment(0);
    for (kind, _) in BilledTokens::default().by_kind() {
        counter!("promptpress_tokens_total", "kind" => kind).increment(0);
    }
    for (name, help) in [
        (
            "promptpress_tokens_total",
            "Measured: the tokens that responses state.",
        ),
        (
            "promptpress_cuts_prevented_total",
            "Prompts that were read whole, and were over the window that they would have had. Measured or modelled, as the label says.",
        ),
        (
            "promptpress_messages_repaired_total",
            "Measured: repairs to system and developer messages.",
        ),
        (
            "promptpress_model_reloads_total",
            "Measured: loads of a local model that the requests would not have made.",
        ),
        (
            "promptpress_marker_tokens_estimate_total",
            "Modelled: the cached tokens that would have been plain input without our markers.",
        ),
        (
            "promptpress_saved_tokens_estimate_total",
            "Modelled: the bytes that the rules have saved, at four a token.",
        ),
    ] {
        describe_counter!(name, help);
    }
    describe_gauge!(
        "promptpress_markers_saved_ratio",
        "Modelled: the share of the input bill that our cache markers have saved, after their writes."
    );
}

impl Sums {
    fn gain_lines(&self) -> [String; 2] {
        let (opening, bytes) = match self.unsaved_bytes {
            0 => ("", self.saved_bytes),
            bytes => ("nothing in a dry run; without it, ", bytes),
        };
        self.gains.lines((bytes > 0).then(|| {
            format!(
                "{opening}about {} saved (modelled, from {} of {} bytes)",
                counted(bytes / BYTES_PER_SAVED_TOKEN, "token"),
                HumanCount(bytes),
                HumanCount(self.model_bytes),
            )
        }))
    }

    fn trouble(&self) -> String {
        format!(
            "Cut or too long: {}, not judged: {}. Cache misses: {}, for which {} tokens were read again.",
            HumanCount(self.cuts),
            HumanCount(self.unjudged),
            HumanCount(self.misses),
            HumanCount(self.lost_tokens),
        )
    }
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
        declare_metrics();
        Ok(Self {
            metrics,
            prices: Prices::new(None)?,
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
        let priced = ended.verdict.map(|verdict| {
            let rates = self.prices.rates_for(verdict, verdict.billed.prompt());
            (verdict, rates)
        });
        let mut sums = self.sums();
        sums.gains.add_effects(ended.effects);
        if let Some((verdict, rates)) = priced {
            sums.gains.add_bill(verdict, &rates);
        }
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
        gauge!("promptpress_markers_saved_ratio").set(self.sums().gains.marker_share());
        self.metrics.render()
    }

    pub fn has_model_requests(&self) -> bool {
        self.sums().model_requests > 0
    }

    /// For the end of `run`. It has a line for each server that requests were sent to.
    pub fn summary(&self) -> Vec<String> {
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
        let sums = self.sums();
        let servers = sums.servers.iter().map(line);
        if sums.model_requests == 0 {
            return servers.collect();
        }
        let requests = format!(
            "requests to a model: {}, failed: {}. {}",
            HumanCount(sums.model_requests),
            HumanCount(sums.model_failures),
            sums.trouble()
        );
        let gains = sums.gain_lines().into_iter();
        gains.chain(servers).chain([requests]).collect()
    }

    pub fn log(&self) {
        let sums = self.sums();
        tracing::info!(
            "totals: {} Requests: {}, failed: {}. {}",
            sums.gain_lines().join(" "),
            HumanCount(sums.requests),
            HumanCount(sums.failures),
            sums.trouble()
        );
    }
}
