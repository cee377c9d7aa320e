//! `promptpress report`: reads traffic, adds it up, and prints what it cost and what would have helped.

use super::bill::Bill;
use super::count::Counts;
use super::figures::Figures;
use super::prices::Prices;
use super::{diff, html, json, render};
use crate::cli::filters::explain;
use crate::cli::options::{DetectingFlags, RewritingFlags};
use crate::cli::traffic::{self, FileChoice, Traffic};
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use crate::settings::profile::Profile;
use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct ReportCommand {
    /// Files or folders of agents' logs, recordings, HAR files, batch files or request bodies; `-` for
    /// standard input [default: the logs of Claude Code and Codex]
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// A price list in LiteLLM's format, to give money beside the shares
    #[arg(long, value_name = "FILE", conflicts_with = "diff")]
    prices: Option<PathBuf>,
    /// Write the findings and figures as JSON, for all tools
    #[arg(long)]
    json: bool,
    /// Also write a page with the findings, and a chart for each conversation
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show what would change under the one profile, instead of the figures
    #[arg(long, conflicts_with_all = ["json", "html"])]
    diff: bool,
    /// The URL path that plain bodies are sent to; without it, the format is told from each body
    #[arg(long)]
    path: Option<String>,
    #[command(flatten)]
    rewriting: RewritingFlags,
    #[command(flatten)]
    detecting: DetectingFlags,
}

impl ReportCommand {
    pub fn run(self) -> Result<()> {
        let settings = self.rewriting.settings()?.dry_run(false);
        self.html
            .iter()
            .try_for_each(|file| html::check_target(file))?;
        let failures = if self.diff {
            self.show_changes(&settings)
        } else {
            self.show_figures(&settings)
        }?;
        ensure!(
            failures == 0,
            "{failures} of the files or lines could not be read, and are left out"
        );
        Ok(())
    }

    fn show_changes(&self, settings: &Settings) -> Result<usize> {
        let rewriter = Rewriter::new(settings.clone());
        let mut out = std::io::stdout().lock();
        traffic::read_all(self.choice(), settings, &ProgressBar::hidden(), |traffic| {
            let changes = match traffic {
                Traffic::Exchange(exchange) => exchange
                    .route(settings, self.path.as_ref())
                    .and_then(|route| {
                        diff::of(&rewriter, &route, &exchange.request, &exchange.place)
                    })
                    .map_err(|reason| anyhow!(explain(reason, &exchange.request))),
                Traffic::Logged(conversation, file) => conversation
                    .request(settings)
                    .and_then(|(route, body)| diff::of(&rewriter, &route, &body, file))
                    .map_err(|reason| anyhow!("{reason}")),
            };
            Ok(out.write_all(changes?.as_bytes())?)
        })
    }

    fn choice(&self) -> FileChoice<'_> {
        match &self.paths[..] {
            [] => FileChoice::DefaultLogs,
            paths => FileChoice::Named(paths),
        }
    }

    fn show_figures(&self, settings: &Settings) -> Result<usize> {
        let detector = self.detecting.detector(settings.clone())?;
        let prices = self.prices.as_deref().map(Prices::read).transpose()?;
        let mut figures =
            Figures::new(self.counts(settings), Bill::new(prices.unwrap_or_default()));
        let progress = ProgressBar::new(0).with_style(ProgressStyle::with_template(
            "{wide_bar} {bytes} of {total_bytes}, {eta} left",
        )?);
        let failures = traffic::read_all(
            self.choice(),
            settings,
            &progress,
            |traffic| match traffic {
                Traffic::Exchange(exchange) => exchange
                    .route(settings, self.path.as_ref())
                    .and_then(|route| figures.add_exchange(&detector, &route, exchange))
                    .map_err(|reason| anyhow!(explain(reason, &exchange.request))),
                Traffic::Logged(conversation, _) => figures
                    .add_logged(conversation, settings)
                    .map_err(|reason| anyhow!("its results can't be counted: {reason}")),
            },
        )?;
        figures
            .counts
            .finish()
            .map_err(|reason| anyhow!("{reason}"))?;
        if figures.requests == 0 {
            ensure!(
                failures > 0,
                "there is no request to a model in these files"
            );
            return Ok(failures);
        }
        let text = if self.json {
            json::text(&figures)
        } else {
            render::text(&figures)
        };
        writeln!(std::io::stdout(), "{text}")?;
        if let Some(file) = &self.html {
            std::fs::write(file, html::page(&figures))
                .with_context(|| format!("can't write {}", file.display()))?;
        }
        Ok(failures)
    }

    /// A column for each profile and for the user's settings, or only for the profile that is named.
    fn counts(&self, settings: &Settings) -> Counts {
        if let Some(profile) = self.rewriting.profile {
            return Counts::new(vec![(profile.name(), settings.clone())], 0);
        }
        let mut columns: Vec<_> = Profile::ALL
            .iter()
            .map(|&profile| (profile.name(), profile.into()))
            .collect();
        if *settings != Settings::new() {
            columns.push(("config", settings.clone()));
        }
        let main = columns
            .iter()
            .rposition(|(name, _)| ["config", Profile::Lean.name()].contains(name));
        Counts::new(columns, main.unwrap_or(0))
    }
}
