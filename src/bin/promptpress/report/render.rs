//! The figures, as tables and as JSON.

use super::count::{ByTool, Counts, Pair, ProfileColumn};
use indicatif::HumanCount;
use promptpress::Rule;
use serde_json::{Value, json};

const MOST_TOOLS: usize = 15;
const MOST_NAME_CHARS: usize = 40;

pub fn json(counts: &Counts) -> String {
    let pair = |[schemas, results]: Pair| json!({"schemas": schemas, "results": results});
    let tools = |by: &ByTool| {
        by.0.iter()
            .map(|(tool, &figures)| (tool, pair(figures)))
            .collect::<Value>()
    };
    let profile = |column: &ProfileColumn| {
        let rules: Value = column
            .rules
            .iter()
            .map(|(rule, _, saved)| (rule.name(), *saved))
            .collect();
        (
            column.name,
            json!({"saved": pair(column.saved.total()), "by_tool": tools(&column.saved), "by_rule": rules}),
        )
    };
    let [schemas, results] = counts.tokens.total();
    let report = json!({
        "tokenizer": "o200k_base",
        "requests": counts.requests,
        "tokens": {"schemas": schemas, "results": results, "rest": counts.rest},
        "by_tool": tools(&counts.tokens),
        "profiles": counts.columns.iter().map(profile).collect::<Value>(),
    });
    format!("{report:#}")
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
        let name: String = tool.0.escape_debug().take(MOST_NAME_CHARS).collect();
        add_tools(if name.is_empty() { "(no call)" } else { &name }, &[*tool]);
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
                .iter()
                .find(|entry| entry.0 == *rule)
                .map_or(0, |entry| entry.2)
        };
        if counts.columns.iter().any(|column| saved(column) != 0) {
            let mut cells = row(rule.name(), all, &saved);
            cells[1].clear();
            rows.push(cells);
        }
    }
    format!(
        "Requests: {}. Tokens that each profile would save, in o200k_base, without media and chat templates.\n\n{}\n\
         dense and dense-2 cost small models answers: `promptpress quiz` tests yours. classic is lossy.\n\
         Cached tokens are cheap, so the share of money saved is less than that of tokens.",
        counts.requests,
        align(&rows),
    )
}

fn number(count: i64) -> String {
    format!(
        "{}{}",
        if count < 0 { "-" } else { "" },
        HumanCount(count.unsigned_abs())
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
