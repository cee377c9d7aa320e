//! The report's tables: of groups, and of what each profile would save.

use super::bill::Bill;
use super::count::{Counts, Parts, ProfileColumn};
use super::groups::{Group, GroupBy};
use crate::cli::words::{number, profile_name, tool_name};
use crate::settings::rules::Rule;
use indicatif::HumanCount;

const MAX_TOOLS: usize = 15;
/// A longer cell is not lined up with the others.
const MAX_COLUMN_CHARS: usize = 80;

pub fn of_groups(bill: &Bill, by: GroupBy, groups: &[Group]) -> String {
    let title = by.title();
    let head = [
        title,
        "requests",
        "input",
        "cache read",
        "cache write",
        "output",
        "share",
        "dollars",
    ];
    let row = |group: &Group| {
        let sums = group.sums;
        let tokens = sums.usage.by_kind().map(|(_, tokens)| tokens);
        let counts = [sums.requests].into_iter().chain(tokens);
        [group.name.clone()]
            .into_iter()
            .chain(counts.map(|count| HumanCount(count).to_string()))
            .chain([bill.percent(sums.cost), sums.cost.in_words()])
            .collect()
    };
    let mut rows: Vec<Vec<String>> = vec![head.map(String::from).into()];
    rows.extend(groups.iter().map(row));
    if bill.total().is_local() {
        rows.iter_mut().for_each(|row| _ = row.pop());
    }
    align(&rows)
}

pub fn of_profiles(counts: &Counts) -> String {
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
        "Tokens that each profile would save, in o200k_base, without media and chat templates.\n\n{}\n\n\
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
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns)
        .map(|column| width(column).min(MAX_COLUMN_CHARS))
        .collect();
    let cell = |(column, cell): (usize, &String)| match column {
        0 => format!("{cell:<0$}", widths[0]),
        _ => format!("   {cell:>0$}", widths[column]),
    };
    let lines: Vec<String> = rows
        .iter()
        .map(|row| row.iter().enumerate().map(cell).collect())
        .collect();
    lines.join("\n")
}
