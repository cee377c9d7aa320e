//! The report as one page that needs no network and has no script.

use super::chart;
use super::figures::Figures;
use super::findings::Finding;
use super::outcomes::Conversation;
use super::render;
use super::words::number;
use crate::cli::messages::one_line;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_CHARTS: usize = 200;
const MAX_FINDINGS: usize = 50;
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
    let mut conversations: Vec<&Conversation> = figures.outcomes.conversations.iter().collect();
    conversations.sort_by_cached_key(|conversation| std::cmp::Reverse(tokens(conversation)));
    let left_out = match figures.outcomes.conversation_count - conversations.len().min(MAX_CHARTS) {
        0 => String::new(),
        count => format!("<p>{count} more conversations are not shown.</p>"),
    };
    let charts: String = conversations
        .into_iter()
        .take(MAX_CHARTS)
        .map(figure)
        .collect();
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        opening = escape(&figures.opening()),
        money = figures.bill.money(figures.bill.total()),
        bill = bill(figures),
        shares = paragraphs("", &figures.shares()),
        blind_spots = paragraphs("detail", &figures.blind_spots()),
        findings = if findings.is_empty() {
            format!("<p>{}</p>", figures.without_findings())
        } else {
            format!("<ol>{findings}</ol>")
        },
        charts = charts + &left_out,
        tables = escape(&render::tables(&figures.counts)),
    )
}

fn tokens(conversation: &Conversation) -> u64 {
    conversation.turns.iter().map(|turn| turn.tokens).sum()
}

fn paragraphs(class: &str, lines: &[String]) -> String {
    let paragraph = |line: &String| format!(r#"<p class="{class}">{}</p>"#, escape(line));
    lines.iter().map(paragraph).collect()
}

fn bill(figures: &Figures) -> String {
    let bill = &figures.bill;
    let row = |(_, name, cost)| {
        format!(
            r#"<tr><td>{name}</td><td>{percent}{}</td><td><div style="width:{percent}"></div></td></tr>"#,
            bill.money(cost),
            percent = bill.percent(cost),
        )
    };
    bill.parts().map(row).concat()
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

fn figure(conversation: &Conversation) -> String {
    format!(
        r#"<figure><figcaption><b>{}</b> turns: {}, tokens: {} <span class="detail">{}</span></figcaption>{}</figure>"#,
        escape(&one_line(&conversation.model)),
        conversation.turns.len(),
        number(tokens(conversation) as i64),
        escape(&conversation.place),
        chart::svg(&conversation.turns)
    )
}
