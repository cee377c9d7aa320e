//! The findings and figures as JSON.

use super::count::{ByTool, Parts, ProfileColumn};
use super::figures::Figures;
use super::findings::{Finding, ToolAmount};
use super::outcomes::Trouble;
use super::prices::Charge;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub fn text(figures: &Figures) -> String {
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
    let usage = bill.usage;
    let report = json!({
        "tokenizer": "o200k_base",
        "requests": figures.requests,
        "usage": {"input": usage.input, "cache_read": usage.cache_read, "cache_write": usage.cache_write, "output": usage.output},
        "bill": {
            "dollars": bill.dollars(bill.total()),
            "parts": bill.parts().into_iter().map(part).collect::<Value>(),
            "unlisted_models": bill.prices.unlisted,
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
    format!("{report:#}")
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
        "text": finding.text(),
        "details": finding.details,
        "advice": finding.advice,
    })
}
