//! `promptpress report`: reads traffic, adds it up, and prints what it cost and what would have helped.

use super::count::Counts;
use super::figures::Figures;
use super::groups::{GroupBy, Groups};
use super::period::{Period, PeriodFlags};
use super::{diff, html, json, screen};
use crate::cli::filters::explain;
use crate::cli::options::{DetectingFlags, RewritingFlags};
use crate::cli::prices::Prices;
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
    /// Add up the bill by day, project, model or conversation
    #[arg(long, value_name = "WHAT")]
    by: Option<GroupBy>,
    #[command(flatten)]
    period: PeriodFlags,
    /// Also show the tokens that each profile would save, by tool and by rule
    #[arg(long)]
    tables: bool,
    /// A price list in LiteLLM's format; a model that it lacks keeps its built-in price
    #[arg(long, value_name = "FILE", conflicts_with = "diff")]
    prices: Option<PathBuf>,
    /// Write the findings and figures as JSON, for all tools
    #[arg(long)]
    json: bool,
    /// Also write a page with the findings, and charts by day and by conversation
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show what would change under the one profile, instead of the figures
    #[arg(long, conflicts_with_all = ["json", "html", "by", "since", "until", "tables"])]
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
        let mut figures = Figures::new(
            Period::new(&self.period)?,
            Prices::new(self.prices.as_deref())?,
            Groups::new(self.by, self.html.is_some()),
            self.counts(settings),
        );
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
                Traffic::Logged(conversation, file) => figures
                    .add_logged(conversation, file, settings)
                    .map_err(|reason| anyhow!("its results can't be counted: {reason}")),
            },
        )?;
        figures
            .counts
            .finish()
            .map_err(|reason| anyhow!("{reason}"))?;
        if figures.requests == 0 {
            ensure!(
                figures.outside_period + figures.without_time == 0,
                "no request is in that period: {} are outside it, and {} have no time",
                figures.outside_period,
                figures.without_time
            );
            ensure!(
                failures > 0,
                "there is no request to a model in these files"
            );
            return Ok(failures);
        }
        let text = if self.json {
            json::text(&figures, self.by)
        } else {
            screen::text(&figures, self.by, self.tables)
        };
        writeln!(std::io::stdout(), "{text}")?;
        if let Some(file) = &self.html {
            std::fs::write(file, html::page(&figures))
                .with_context(|| format!("can't write {}", file.display()))?;
        }
        Ok(failures)
    }

    /// Findings go by the profile that is named, or else by the user's settings, or else by `lean`. Unless one is named,
    /// the tables have a column for each other profile too, but for the lossy `classic`.
    fn counts(&self, settings: &Settings) -> Counts {
        let has_tables = self.tables || self.json || self.html.is_some();
        let main = match self.rewriting.profile {
            Some(profile) => (profile.name(), settings.clone()),
            None if *settings != Settings::new() => ("config", settings.clone()),
            None => (Profile::Lean.name(), Profile::Lean.into()),
        };
        let mut columns: Vec<(&str, Settings)> = Vec::new();
        if has_tables && self.rewriting.profile.is_none() {
            let profiles = Profile::ALL
                .iter()
                .filter(|&&profile| profile != Profile::Classic);
            columns.extend(profiles.map(|&profile| (profile.name(), profile.into())));
        }
        let index = columns.iter().position(|(name, _)| *name == main.0);
        let index = index.unwrap_or_else(|| {
            columns.push(main);
            columns.len() - 1
        });
        Counts::new(columns, index, has_tables)
    }
}
