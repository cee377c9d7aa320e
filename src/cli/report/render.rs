//! The findings and figures, as text and as JSON.

use super::count::{ByTool, Counts, Pair, ProfileColumn};
use super::findings::{Figures, Finding, number, tool_name};
use super::outcomes::Trouble;
use crate::settings::rules::Rule;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const MOST_TOOLS: usize = 15;
const MOST_FINDINGS: usize = 8;

pub fn json(figures: &Figures) -> String {
    let Figures {
        counts, outcomes, ..
    } = figures;
    let pair = |[schemas, results]: Pair| json!({"schemas": schemas, "results": results});
    let tools = |by: &ByTool| {
        by.0.iter()
            .map(|(tool, &figures)| (tool, pair(figures)))
            .collect::<Value>()
    };
    let stated = |tokens: i64| (outcomes.stated > 0).then_some(tokens);
    let profile = |column: &ProfileColumn| {
        let rules: Value = column
            .rules
            .saved
            .iter()
            .map(|(rule, saved)| (rule.name(), *saved))
            .collect();
        let figures = json!({
            "saved": pair(column.saved.total()),
            "saved_cached": stated(column.saved_cached),
            "saved_uncached": stated(column.saved_uncached),
            "by_tool": tools(&column.saved),
            "by_rule": rules,
        });
        (column.name, figures)
    };
    let finding = |finding: &Finding| {
        let Finding {
            kind,
            tokens,
            what,
            details,
            advice,
        } = finding;
        json!({"kind": kind, "tokens": tokens, "text": format!("{} tokens {what}", number(*tokens)), "details": details, "advice": advice})
    };
    let misses = outcomes.misses.iter().map(|((reason, ..), trouble)| {
        let at = Some(&trouble.at).filter(|at| !at.is_empty());
        json!({"miss": reason, "changed_at": at, "requests": trouble.requests, "lost": trouble.tokens})
    });
    let troubles = |by: &BTreeMap<&str, Trouble>| -> Value {
        by.iter()
            .map(|(name, trouble)| {
                (
                    *name,
                    json!({"requests": trouble.requests, "tokens": trouble.tokens}),
                )
            })
            .collect()
    };
    let [schemas, results] = counts.tokens.total();
    let report = json!({
        "tokenizer": "o200k_base",
        "requests": counts.requests,
        "tokens": {"schemas": schemas, "results": results, "rest": counts.rest},
        "by_tool": tools(&counts.tokens),
        "profiles": counts.columns.iter().map(profile).collect::<Value>(),
        "findings": figures.findings().iter().map(finding).collect::<Value>(),
        "cache": {"processed": outcomes.stated, "cached": outcomes.cached, "hit_rate": outcomes.hit_rate(), "misses": misses.collect::<Value>()},
        "unjudged": outcomes.unjudged,
        "cuts": troubles(&outcomes.cuts),
        "omissions": troubles(&outcomes.omissions),
        "unused_tools": figures.unused().into_iter().collect::<Value>(),
        "guarded_tools": figures.guarded().into_iter().collect::<Value>(),
    });
    format!("{report:#}")
}

pub fn summary(figures: &Figures) -> String {
    let cache = match figures.outcomes.hit_rate() {
        Some(rate) => format!("Cache hit rate: {:.1}% of the prompt tokens.", 100.0 * rate),
        None => "No response says what was cached.".to_owned(),
    };
    format!(
        "Requests: {}. Conversations: {}. {cache}{}",
        figures.counts.requests,
        figures.outcomes.conversations.len(),
        figures
            .blind_spot()
            .map(|text| format!("\n{text}"))
            .unwrap_or_default()
    )
}

pub fn text(figures: &Figures) -> String {
    let findings = figures.findings();
    let mut out = summary(figures) + "\n\n";
    for (rank, finding) in (1..).zip(findings.iter().take(MOST_FINDINGS)) {
        out += &format!(
            "{rank}. {} tokens {}.\n",
            number(finding.tokens),
            finding.what
        );
        out.extend(finding.details.iter().map(|line| format!("     {line}\n")));
        out += &format!("   -> {}\n\n", finding.advice);
    }
    match findings.len() {
        0 => out += &format!("{}\n\n", figures.without_findings()),
        1..=MOST_FINDINGS => {}
        count => {
            out += &format!(
                "--json and --html show {} smaller findings too.\n\n",
                count - MOST_FINDINGS
            )
        }
    }
    out + &tables(&figures.counts)
}

pub fn tables(counts: &Counts) -> String {
    let head = |title: &str| {
        [title, "tokens"]
            .into_iter()
            .chain(counts.columns.iter().map(|column| column.name))
            .map(String::from)
            .collect()
    };
    let row = |name: &str, tokens: i64, saved: &dyn Fn(&ProfileColumn) -> i64| -> Vec<String> {
        let cells = counts
            .columns
            .iter()
            .map(|column| saving(saved(column), tokens));
        [name.to_owned(), number(tokens)]
            .into_iter()
            .chain(cells)
            .collect()
    };
    let sum = |[schemas, results]: Pair| schemas + results;
    let [schemas, results] = counts.tokens.total();
    let all = schemas + results + counts.rest;
    let mut rows = vec![
        head("Part"),
        row("tool schemas", schemas, &|column| column.saved.total()[0]),
        row("tool results", results, &|column| column.saved.total()[1]),
        row("the rest", counts.rest, &|_| 0),
        row("whole requests", all, &|column| sum(column.saved.total())),
        vec![],
        head("Tool"),
    ];

    let mut tools: Vec<_> = counts.tokens.0.iter().collect();
    tools.sort_by_key(|(_, tokens)| -sum(**tokens));
    let (largest, others) = tools.split_at(tools.len().min(MOST_TOOLS));
    let mut add_tools = |name: &str, tools: &[(&String, &Pair)]| {
        let saved = |column: &ProfileColumn| {
            tools
                .iter()
                .filter_map(|(tool, _)| column.saved.0.get(*tool))
                .map(|&pair| sum(pair))
                .sum()
        };
        rows.push(row(
            name,
            tools.iter().map(|(_, tokens)| sum(**tokens)).sum(),
            &saved,
        ));
    };
    for tool in largest {
        add_tools(&tool_name(tool.0), &[*tool]);
    }
    if !others.is_empty() {
        add_tools(&format!("({} more)", others.len()), others);
    }

    let mut rule_head: Vec<String> = head("Rule (share of whole requests)");
    rule_head[1].clear();
    rows.extend([vec![], rule_head]);
    for rule in Rule::ALL {
        let saved = |column: &ProfileColumn| {
            column
                .rules
                .saved
                .iter()
                .find(|entry| entry.0 == *rule)
                .map_or(0, |entry| entry.1)
        };
        if counts.columns.iter().any(|column| saved(column) != 0) {
            let mut cells = row(rule.name(), all, &saved);
            cells[1].clear();
            rows.push(cells);
        }
    }
    format!(
        "Tokens that each profile would save, in o200k_base, without media and chat templates.\n\n{}\n\
         dense-2 costs small models answers: `promptpress quiz` tests yours. classic is lossy.\n\
         Cached tokens are cheap, so the share of money saved is less than that of tokens.",
        align(&rows),
    )
}

fn saving(saved: i64, of: i64) -> String {
    if saved == 0 {
        "-".to_owned()
    } else {
        format!(
            "{} {:>5.1}%",
            number(saved),
            100.0 * saved as f64 / of as f64
        )
    }
}

fn align(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let cell = |(column, cell): (usize, &String)| match column {
        0 => format!("{cell:<0$}", width(0)),
        _ => format!("{cell:>0$}", width(column) + 3),
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(cell).collect::<String>() + "\n")
        .collect()
}
