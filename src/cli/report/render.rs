//! The report as text: one screen of findings, and then the tables.

use super::count::{Counts, Parts, ProfileColumn};
use super::figures::Figures;
use super::words::{counted, number, profile_name, tool_name};
use crate::settings::rules::Rule;

const MAX_TOOLS: usize = 15;
const MAX_FINDINGS: usize = 4;

pub fn text(figures: &Figures) -> String {
    let bill = &figures.bill;
    let findings = figures.findings();
    let mut lines = vec![
        figures.opening(),
        String::new(),
        format!("Where the bill{} went:", bill.money(bill.total())),
    ];
    for (_, name, cost) in bill.parts() {
        lines.push(format!(
            "{:>8}  {name}{}",
            bill.percent(cost),
            bill.money(cost)
        ));
    }
    lines.extend(figures.shares());
    lines.push(String::new());
    for (rank, finding) in (1..).zip(findings.iter().take(MAX_FINDINGS)) {
        lines.push(format!(
            "{rank}. {}: {}.",
            figures.heading(finding),
            finding.text()
        ));
        lines.extend(finding.details.iter().map(|line| format!("      {line}")));
        lines.push(format!("   -> {}", finding.advice));
    }
    match findings.len() {
        0 => lines.push(figures.without_findings().to_owned()),
        1..=MAX_FINDINGS => {}
        count => {
            let more = counted((count - MAX_FINDINGS) as u64, "smaller finding");
            lines.push(format!("--json and --html show {more} too."));
        }
    }
    lines.push(String::new());
    lines.extend(figures.blind_spots());
    format!("{}\n\n{}", lines.join("\n"), tables(&figures.counts))
}

pub fn tables(counts: &Counts) -> String {
    let head = |title: &str| {
        [title, "tokens"]
            .into_iter()
            .chain(
                counts
                    .columns
                    .iter()
                    .map(|column| profile_name(column.name)),
            )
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
    let sum = |parts: Parts| parts.sum().tokens;
    let total = counts.tokens.total();
    let all = sum(total) + counts.rest();
    let mut rows = vec![
        head("Part"),
        row("tool schemas", total.schemas.tokens, &|column| {
            column.saved.total().schemas.tokens
        }),
        row("tool results", total.results.tokens, &|column| {
            column.saved.total().results.tokens
        }),
        row("the rest", counts.rest(), &|_| 0),
        row("whole requests", all, &|column| sum(column.saved.total())),
        vec![],
        head("Tool"),
    ];

    let mut tools: Vec<_> = counts.tokens.amounts.iter().collect();
    tools.sort_by_key(|(_, tokens)| -sum(**tokens));
    let (largest, others) = tools.split_at(tools.len().min(MAX_TOOLS));
    let mut add_tools = |name: &str, tools: &[(&String, &Parts)]| {
        let saved = |column: &ProfileColumn| {
            tools
                .iter()
                .filter_map(|(tool, _)| column.saved.amounts.get(*tool))
                .map(|&parts| sum(parts))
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
    let mut rule_rows = Vec::new();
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
            rule_rows.push(cells);
        }
    }
    if !rule_rows.is_empty() {
        rows.extend([vec![], rule_head].into_iter().chain(rule_rows));
    }
    format!(
        "Tokens that each profile would save, in o200k_base, without media and chat templates.\n\n{}\n\
         dense-2 costs small models answers: `promptpress quiz` tests yours.",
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
