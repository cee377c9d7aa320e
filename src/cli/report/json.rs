//! The findings and figures as JSON.

use super::count::{ByTool, Parts, ProfileColumn};
use super::figures::Figures;
use super::findings::{Finding, ToolAmount};
use super::groups::{Group, GroupBy};
use super::outcomes::Trouble;
use crate::cli::messages::one_line;
use crate::cli::prices::Charge;
use crate::response::BilledTokens;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub fn text(figures: &Figures, by: Option<GroupBy>) -> String {
    let Figures {
        counts,
        outcomes,
        bill,
        ..
    } = figures;
    let misses = outcomes.misses().into_iter().map(|(kind, trouble)| {
        let at = Some(&trouble.at).filter(|at| !at.is_empty());
        json!({"miss": kind.miss, "changed_at": at, "requests": trouble.requests, "lost": trouble.tokens})
    });
    let part = |(key, _, cost): (&str, &str, Charge)| {
        (
            key.to_owned(),
            json!({"share": bill.share(cost), "dollars": bill.dollars(cost)}),
        )
    };
    let columns = counts.columns.iter();
    let findings = figures.findings();
    let Parts { schemas, results } = counts.tokens.total();
    let unlisted = figures.unlisted_models().map(|(model, _)| one_line(model));
    let span = figures.groups.span();
    let gains = &figures.gains;
    let mut report = json!({
        "tokenizer": "o200k_base",
        "requests": figures.requests,
        "conversations": figures.groups.conversation_count,
        "period": span.map(|(first, last)| {
            json!({"first_day": first.to_string(), "last_day": last.to_string(), "time_zone": figures.period.zone_name()})
        }),
        "gained": {
            "cuts_prevented": gains.measured_cuts,
            "modelled_cuts_prevented": gains.modelled_cuts,
            "repaired_requests": gains.repaired_requests,
            "markers": gains.marker_share(),
            "marker_dollars": bill.dollars(gains.saved_by_markers()),
            "tokens": counts.already_saved.tokens,
            "reloads": gains.reloads,
            "resent_requests": gains.resent_requests,
            "modelled": ["modelled_cuts_prevented", "markers", "marker_dollars", "tokens"],
        },
        "usage": usage(bill.usage),
        "bill": {
            "dollars": bill.dollars(bill.total()),
            "modelled_dollars": bill.total().modelled_dollars,
            "prices_date": figures.prices.date,
            "parts": bill.parts().into_iter().map(part).collect::<Value>(),
            "unlisted_models": unlisted.collect::<Value>(),
            "estimated_requests": bill.estimated_requests,
        },
        "tokens": {"schemas": schemas.tokens, "results": results.tokens, "rest": counts.rest()},
        "by_tool": by_tool(&counts.tokens),
        "profiles": columns.map(|column| (column.name, profile(figures, column))).collect::<Value>(),
        "findings": findings.iter().map(|one| finding(figures, one)).collect::<Value>(),
        "cache": {"processed": outcomes.stated, "cached": outcomes.cached, "hit_rate": outcomes.hit_rate(), "misses": misses.collect::<Value>()},
        "unjudged": outcomes.all_unjudged(),
        "blind_spots": figures.blind_spots(),
        "cuts": troubles(&outcomes.cuts),
        "omissions": troubles(&outcomes.omissions),
        "unused_tools": amounts(&figures.unused()),
        "guarded_tools": amounts(&figures.guarded()),
    });
    if let Some(by) = by {
        let groups = figures.groups.by(by).into_iter();
        report["groups"] = groups.map(|one| group(figures, one)).collect();
    }
    format!("{report:#}")
}

fn usage(usage: BilledTokens) -> Value {
    usage.by_kind().into_iter().collect()
}

fn group(
    figures: &Figures,
    Group {
        name,
        sums,
        session,
    }: Group,
) -> Value {
    let mut group = json!({
        "name": name,
        "requests": sums.requests,
        "usage": usage(sums.usage),
        "share": figures.bill.share(sums.cost),
        "dollars": figures.bill.dollars(sums.cost),
        "modelled_dollars": sums.cost.modelled_dollars,
    });
    if let Some(session) = session {
        group["id"] = session.into();
    }
    group
}

fn tokens(parts: Parts) -> Value {
    json!({"schemas": parts.schemas.tokens, "results": parts.results.tokens})
}

fn by_tool(by: &ByTool) -> Value {
    let tools = by.amounts.iter();
    tools.map(|(tool, &parts)| (tool, tokens(parts))).collect()
}

fn amounts(tools: &[ToolAmount]) -> Value {
    tools.iter().map(|tool| (tool.name, tool.tokens)).collect()
}

fn troubles(by: &BTreeMap<&str, Trouble>) -> Value {
    let sums = |trouble: &Trouble| json!({"requests": trouble.requests, "tokens": trouble.tokens});
    by.iter()
        .map(|(name, trouble)| (*name, sums(trouble)))
        .collect()
}

fn profile(figures: &Figures, column: &ProfileColumn) -> Value {
    let stated = |tokens: i64| (figures.outcomes.stated > 0).then_some(tokens);
    let rules = column.rules.saved.iter();
    json!({
        "lossy": column.name == "classic",
        "share": figures.bill.share(column.saved.cost()),
        "dollars": figures.bill.dollars(column.saved.cost()),
        "saved": tokens(column.saved.total()),
        "saved_cached": stated(column.saved_cached),
        "saved_uncached": stated(column.saved_uncached),
        "by_tool": by_tool(&column.saved),
        "by_rule": rules.map(|(rule, saved)| (rule.name(), *saved)).collect::<Value>(),
    })
}

fn finding(figures: &Figures, finding: &Finding) -> Value {
    json!({
        "kind": finding.kind,
        "tokens": finding.tokens,
        "share": finding.cost.map(|cost| figures.bill.share(cost)),
        "dollars": finding.cost.and_then(|cost| figures.bill.dollars(cost)),
        "high_share": finding.high_cost.map(|cost| figures.bill.share(cost)),
        "text": finding.text(),
        "details": finding.details,
        "advice": finding.advice,
    })
}
