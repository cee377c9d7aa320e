//! The report as text: one screen, or a table of groups.

use super::figures::Figures;
use super::groups::{Group, GroupBy, folder_name};
use super::tables;
use crate::cli::words::{counted, list, short_name};

const MAX_FINDINGS: usize = 3;
/// Of the dearest projects, and of the dearest conversations.
const MAX_NAMED: usize = 3;

pub fn text(figures: &Figures, by: Option<GroupBy>, has_tables: bool) -> String {
    let mut paragraphs = vec![figures.gain_lines()];
    let mut head = vec![figures.opening()];
    head.extend(figures.total_lines());
    if let Some(by) = by {
        let table = tables::of_groups(&figures.bill, by, &figures.groups.by(by));
        paragraphs.extend([head, vec![table], figures.gaps_in_sums().collect()]);
    } else {
        head.extend(parts(figures));
        let mut foot = figures.blind_spots();
        foot.push(
            "For more: --by day|project|model|conversation, --tables, --html FILE.".to_owned(),
        );
        paragraphs.extend([head, dearest(figures), findings(figures), foot]);
    }
    if has_tables {
        paragraphs.extend([figures.shares(), vec![tables::of_profiles(&figures.counts)]]);
    }
    let filled = paragraphs.iter().filter(|lines| !lines.is_empty());
    let paragraphs: Vec<String> = filled.map(|lines| lines.join("\n")).collect();
    paragraphs.join("\n\n")
}

/// What the bill was paid for.
fn parts(figures: &Figures) -> Vec<String> {
    let bill = &figures.bill;
    let parts = bill.parts().into_iter();
    let parts = parts.filter(|(.., cost)| cost.weight() > 0.0);
    let mut lines: Vec<String> = parts
        .map(|(_, name, cost)| {
            format!(
                "{:>8}  {name}{}",
                bill.percent(cost),
                bill.money_aside(cost)
            )
        })
        .collect();
    if lines.is_empty() {
        lines.push(figures.hit_rate_line());
    }
    lines
}

fn dearest(figures: &Figures) -> Vec<String> {
    let Figures { bill, groups, .. } = figures;
    let dearest = if bill.total().is_local() {
        "Largest"
    } else {
        "Dearest"
    };
    let mut lines = Vec::new();
    if groups.has_projects() {
        let entry = |group: Group| {
            let name = short_name(folder_name(&group.name));
            format!("{name} {}", bill.amount(group.sums.cost))
        };
        let projects = groups.by(GroupBy::Project).into_iter().map(entry);
        lines.push(format!(
            "{dearest} projects: {}.",
            list(projects, MAX_NAMED)
        ));
    }
    if groups.conversation_count > 1 {
        lines.push(format!("{dearest} conversations:"));
        let conversations = groups.dearest_conversations().into_iter().take(MAX_NAMED);
        let rows: Vec<_> = conversations
            .map(|one| (bill.amount(one.sums.cost), one.name()))
            .collect();
        let width = rows
            .iter()
            .map(|(amount, _)| amount.len())
            .max()
            .unwrap_or(0);
        lines.extend(
            rows.iter()
                .map(|(amount, name)| format!("  {amount:>width$}  {name}")),
        );
    }
    lines
}

fn findings(figures: &Figures) -> Vec<String> {
    let findings = figures.findings();
    let mut lines = Vec::new();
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
    lines
}
