//! What the layers tell `tracing` and `metrics`. It never holds prompt text, credentials or URLs, and every
//! label of a metric is one of a fixed set of names.

#![cfg_attr(
    not(any(feature = "tracing", feature = "metrics")),
    expect(unused_variables)
)]

use crate::base::notice::Notice;
use crate::cut::Verdict;
use crate::rewrite::Report;

pub(super) fn report(report: &Report) {
    #[cfg(feature = "tracing")]
    tracing::debug!(
        target: "promptpress",
        {
            format = report.format.map(|format| format.name()),
            gen_ai.request.model = report.model.as_deref(),
            tag = report.tag.as_deref(),
            dry_run = report.dry_run,
            skipped = report.skipped.map(|reason| reason.name()),
            schema_bytes_saved = report.schemas.saved(),
            result_bytes_saved = report.results.saved(),
            passed_over = ?report.passed_over,
            markers_added = report.markers_added,
            repaired = (!report.repaired.is_empty()).then(|| tracing::field::display(report.repaired)),
            resent = report.resent.map(|resend| resend.name()),
        },
        "request"
    );
    #[cfg(feature = "metrics")]
    {
        use metrics::counter;
        if let Some(reason) = report.skipped {
            counter!("promptpress_requests_passed_over_total", "reason" => reason.name())
                .increment(1);
        }
        if report.markers_added > 0 {
            counter!("promptpress_cache_markers_added_total")
                .increment(report.markers_added as u64);
        }
        for (repair, count) in report.repaired.counts() {
            if count > 0 {
                counter!("promptpress_messages_repaired_total", "repair" => repair)
                    .increment(count as u64);
            }
        }
        if let Some(resend) = report.resent {
            counter!("promptpress_requests_resent_total", "reason" => resend.name()).increment(1);
        }
        for (reason, items) in &report.passed_over {
            counter!("promptpress_items_passed_over_total", "reason" => reason.name())
                .increment(*items as u64);
        }
        for (part, tally) in [("schemas", report.schemas), ("results", report.results)] {
            if report.changed
                && let Some(format) = report.format
            {
                counter!("promptpress_saved_bytes_total", "format" => format.name(), "part" => part)
                    .increment(tally.saved() as u64);
            }
        }
    }
}

pub(super) fn verdict(verdict: &Verdict) {
    #[cfg(feature = "tracing")]
    {
        macro_rules! log {
            ($level:ident) => {
                tracing::$level!(
                    target: "promptpress",
                    {
                        verdict = verdict.outcome.name(),
                        reason = verdict.outcome.reason(),
                        gen_ai.request.model = verdict.model.as_deref(),
                        gen_ai.usage.input_tokens = verdict.processed,
                        tag = verdict.tag.as_deref(),
                    },
                    "{verdict}"
                )
            };
        }
        if verdict.is_too_long() || verdict.omitted.is_some() {
            log!(warn)
        } else {
            log!(debug)
        }
    }
    #[cfg(feature = "metrics")]
    {
        let name = verdict.outcome.name();
        let reason = verdict.outcome.reason().unwrap_or("none");
        metrics::counter!("promptpress_verdicts_total", "verdict" => name, "reason" => reason)
            .increment(1);
    }
}

/// The tokens that the response states.
#[cfg_attr(not(feature = "metrics"), allow(unused_variables))]
pub(super) fn usage(verdict: &Verdict) {
    #[cfg(feature = "metrics")]
    for (kind, tokens) in verdict.billed.by_kind() {
        if tokens > 0 {
            metrics::counter!("promptpress_tokens_total", "kind" => kind).increment(tokens);
        }
    }
}

/// What the window and the markers have gained and cost.
#[cfg_attr(not(feature = "metrics"), allow(unused_variables))]
pub(super) fn effects(verdict: &Verdict) {
    #[cfg(feature = "metrics")]
    {
        use metrics::counter;
        let window = verdict.window_effects;
        if let Some(basis) = window.prevented_cut {
            counter!("promptpress_cuts_prevented_total", "basis" => basis.name()).increment(1);
        }
        if window.reloads > 0 {
            counter!("promptpress_model_reloads_total").increment(window.reloads);
        }
        let gain = verdict.cache.as_ref().map(|cache| cache.marker_gain);
        let gain = gain.unwrap_or_default();
        for (kind, tokens) in [("cache_read", gain.read), ("cache_write", gain.written)] {
            if tokens > 0 {
                counter!("promptpress_marker_tokens_estimate_total", "kind" => kind)
                    .increment(tokens);
            }
        }
    }
}

pub(super) fn cache(verdict: &Verdict) {
    #[cfg(feature = "tracing")]
    if let Some(cache) = verdict.cache.as_ref().filter(|cache| cache.is_costly()) {
        tracing::warn!(
            target: "promptpress",
            {
                miss = cache.miss.map(|miss| miss.name()),
                gen_ai.request.model = verdict.model.as_deref(),
                tag = verdict.tag.as_deref(),
            },
            "{cache}"
        );
    }
    #[cfg(feature = "metrics")]
    if let Some(cache) = &verdict.cache
        && let Some((miss, lost)) = cache.miss.zip(cache.lost)
    {
        metrics::counter!("promptpress_cache_misses_total", "miss" => miss.name()).increment(1);
        metrics::counter!("promptpress_cache_lost_tokens_total", "miss" => miss.name())
            .increment(lost);
    }
}

/// It is a warning if the user has asked for the protection that is missing.
#[cfg_attr(not(feature = "tracing"), allow(unused_variables))]
pub(super) fn notice(notice: Notice, is_counted_on: bool) {
    #[cfg(feature = "tracing")]
    if is_counted_on {
        tracing::warn!(target: "promptpress", notice = notice.name(), "{}", notice.message());
    } else {
        tracing::info!(target: "promptpress", notice = notice.name(), "{}", notice.message());
    }
}
