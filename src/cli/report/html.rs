//! The report as one page that needs no network and has no script.

use super::figures::Figures;
use super::findings::Finding;
use super::groups::{Conversation, GroupBy};
use super::{chart, day_chart, tables};
use crate::cli::messages::one_line;
use crate::cli::prices::Charge;
use crate::cli::words::counted;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_CHARTS: usize = 200;
const MAX_FINDINGS: usize = 50;
/// Of projects, and of models.
const MAX_GROUPS: usize = 10;
const HEAD_BYTES: u64 = 1024;

fn escape(text: &str) -> String {
    html_escape::encode_safe(text).into_owned()
}

/// Fails unless the page may be written there: over nothing, or over an earlier page.
pub fn check_target(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut start))
            .with_context(|| format!("can't read {}", path.display()))?;
    }
    let is_ours = start.starts_with(b"<!doctype html>")
        && String::from_utf8_lossy(&start).contains("<title>promptpress report</title>");
    ensure!(
        start.is_empty() || is_ours,
        "--html takes the page to write, and {} holds something else. Name another file",
        path.display()
    );
    Ok(())
}

pub fn page(figures: &Figures) -> String {
    let findings: String = figures
        .findings()
        .iter()
        .take(MAX_FINDINGS)
        .map(|one| finding(figures, one))
        .collect();
    let is_local = figures.bill.total().is_local();
    let parts = figures
        .bill
        .parts()
        .map(|(_, name, cost)| (name.to_owned(), cost));
    let days = day_chart::svg(figures).map(|svg| {
        let title = if is_local { "Tokens read" } else { "Cost" };
        format!("<h2>{title} by day</h2>{svg}")
    });
    let mut totals = figures.total_lines();
    totals.push(figures.hit_rate_line());
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        opening = escape(&figures.opening()),
        gains = paragraphs("gain", &figures.gain_lines()),
        totals = paragraphs("", &totals),
        bill = if is_local {
            String::new()
        } else {
            bars(figures, parts)
        },
        days = days.unwrap_or_default(),
        groups = [GroupBy::Project, GroupBy::Model]
            .map(|by| groups(figures, by))
            .concat(),
        shares = paragraphs("", &figures.shares()),
        blind_spots = paragraphs("detail", &figures.blind_spots()),
        findings = if findings.is_empty() {
            format!("<p>{}</p>", figures.without_findings())
        } else {
            format!("<ol>{findings}</ol>")
        },
        charts = conversations(figures),
        tables = escape(&tables::of_profiles(&figures.counts)),
    )
}

fn paragraphs(class: &str, lines: &[String]) -> String {
    let paragraph = |line: &String| format!(r#"<p class="{class}">{}</p>"#, escape(line));
    lines.iter().map(paragraph).collect()
}

/// A table of names, each with its share as a bar.
fn bars(figures: &Figures, rows: impl IntoIterator<Item = (String, Charge)>) -> String {
    let bill = &figures.bill;
    let row = |(name, cost): (String, Charge)| {
        format!(
            r#"<tr><td>{}</td><td>{percent}{}</td><td><div style="width:{percent}"></div></td></tr>"#,
            escape(&name),
            bill.money_aside(cost),
            percent = bill.percent(cost),
        )
    };
    format!(
        "<table>{}</table>",
        rows.into_iter().map(row).collect::<String>()
    )
}

/// Nothing if there is only one.
fn groups(figures: &Figures, by: GroupBy) -> String {
    let groups = figures.groups.by(by);
    if groups.len() < 2 {
        return String::new();
    }
    let (dearest, others) = groups.split_at(groups.len().min(MAX_GROUPS));
    let rest = (!others.is_empty()).then(|| {
        let cost = others.iter().map(|group| group.sums.cost).sum();
        (format!("{} more", others.len()), cost)
    });
    let rows = dearest
        .iter()
        .map(|group| (group.name.clone(), group.sums.cost));
    format!(
        "<h2>{}s</h2>{}",
        by.title(),
        bars(figures, rows.chain(rest))
    )
}

fn finding(figures: &Figures, finding: &Finding) -> String {
    format!(
        r#"<li><p><b>{}:</b> {}.</p>{}<p class="advice">{}</p></li>"#,
        figures.heading(finding),
        escape(&finding.text()),
        paragraphs("detail", &finding.details),
        escape(&finding.advice)
    )
}

/// From the dearest down.
fn conversations(figures: &Figures) -> String {
    let mut shown = figures.groups.dearest_conversations();
    shown.truncate(MAX_CHARTS);
    let left_out = match figures.groups.conversation_count - shown.len() as u64 {
        0 => String::new(),
        count => format!(
            "<p>Not shown: {}.</p>",
            counted(count, "smaller conversation")
        ),
    };
    let charts: String = shown.into_iter().map(|one| figure(figures, one)).collect();
    charts + &left_out
}

fn figure(figures: &Figures, conversation: &Conversation) -> String {
    let turns = conversation
        .turns
        .as_deref()
        .filter(|turns| !turns.is_empty());
    format!(
        r#"<figure><figcaption><b>{}</b> {} <span class="detail">{}, {}</span></figcaption>{}</figure>"#,
        figures.bill.amount(conversation.sums.cost),
        escape(&conversation.name()),
        escape(&one_line(&conversation.model)),
        counted(conversation.sums.requests, "request"),
        turns.map(chart::svg).unwrap_or_default()
    )
}
