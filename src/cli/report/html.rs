//! The report as one page that needs no network and has no script.

use super::chart;
use super::findings::{Figures, Finding, number, one_line};
use super::outcomes::Conversation;
use super::render;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MOST_CHARTS: usize = 200;
const MOST_FINDINGS: usize = 50;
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
        .take(MOST_FINDINGS)
        .map(finding)
        .collect();
    let mut conversations: Vec<&Conversation> = figures.outcomes.conversations.iter().collect();
    conversations.sort_by_cached_key(|conversation| std::cmp::Reverse(tokens(conversation)));
    let left_out = match conversations.len().saturating_sub(MOST_CHARTS) {
        0 => String::new(),
        count => format!("<p>{count} smaller conversations are not shown.</p>"),
    };
    let charts: String = conversations
        .into_iter()
        .take(MOST_CHARTS)
        .map(figure)
        .collect();
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        summary = escape(&render::summary(figures)),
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

fn finding(finding: &Finding) -> String {
    let details: String = finding
        .details
        .iter()
        .map(|line| format!(r#"<p class="detail">{}</p>"#, escape(line)))
        .collect();
    format!(
        r#"<li><p><b>{} tokens</b> {}.</p>{details}<p class="advice">{}</p></li>"#,
        number(finding.tokens),
        escape(&finding.what),
        escape(&finding.advice)
    )
}

fn figure(conversation: &Conversation) -> String {
    format!(
        r#"<figure><figcaption><b>{}</b> turns: {}, tokens: {} <span class="detail">{}</span></figcaption>{}</figure>"#,
        escape(&one_line(&conversation.model)),
        conversation.turns.len(),
        number(tokens(conversation) as i64),
        escape(&one_line(&conversation.place)),
        chart::svg(&conversation.turns)
    )
}
