use super::count::Counts;
use super::findings::Figures;
use super::texts::Texts;
use super::{diff, html, render};
use crate::base::reason::Reason;
use crate::cli::filters::explain;
use crate::cli::options::{DetectingFlags, RewritingFlags};
use crate::cli::traffic::{self, RecordedExchange};
use crate::observe::detector::Detector;
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use crate::settings::profile::Profile;
use crate::wire::Route;
use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct ReportCommand {
    /// Files or folders of recordings, HAR files, batch files or request bodies; `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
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
        let (rewriter, mut out) = (Rewriter::new(settings.clone()), std::io::stdout().lock());
        traffic::read_all(&self.paths, settings, &ProgressBar::hidden(), |exchange| {
            let changes = exchange
                .route(settings, self.path.as_ref())
                .and_then(|route| diff::of(&rewriter, &route, &exchange.request, &exchange.place));
            let changes = changes.map_err(|reason| anyhow!(explain(reason, &exchange.request)))?;
            Ok(out.write_all(changes.as_bytes())?)
        })
    }

    fn show_figures(&self, settings: &Settings) -> Result<usize> {
        let detector = self.detecting.detector(settings.clone())?;
        let mut figures = Figures {
            counts: self.counts(settings),
            outcomes: Default::default(),
            tool_use: Default::default(),
        };
        let progress = ProgressBar::new(0).with_style(ProgressStyle::with_template(
            "{wide_bar} {bytes} of {total_bytes}, {eta} left",
        )?);
        let failures = traffic::read_all(&self.paths, settings, &progress, |exchange| {
            let added = exchange
                .route(settings, self.path.as_ref())
                .and_then(|route| add(&mut figures, &detector, &route, exchange));
            added.map_err(|reason| anyhow!(explain(reason, &exchange.request)))
        })?;
        figures
            .counts
            .finish()
            .map_err(|reason| anyhow!("{reason}"))?;
        if figures.counts.requests == 0 {
            ensure!(
                failures > 0,
                "there is no request to a model in these files"
            );
            return Ok(failures);
        }
        let text = if self.json {
            render::json(&figures)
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

fn add(
    figures: &mut Figures,
    detector: &Detector,
    route: &Route,
    exchange: &RecordedExchange,
) -> Result<(), Reason> {
    let texts = Texts::of(route.format(), exchange.request.as_bytes(), true)?;
    if let Some(sent) = &exchange.sent {
        figures
            .counts
            .add_sent(&texts, &Texts::of(route.format(), sent.as_bytes(), false)?);
    }
    let verdict = exchange.judge(detector, route);
    let cached = verdict.cache.as_ref().and_then(|cache| cache.cached);
    let cached_share = cached
        .zip(verdict.processed)
        .map(|(cached, all)| cached as f64 / all as f64);
    let tokens = figures
        .counts
        .add(route, &exchange.request, &texts, cached_share)?;
    figures
        .outcomes
        .add(&verdict, &exchange.place, tokens.unsigned_abs());
    figures.tool_use.add(
        &texts,
        exchange
            .response
            .as_ref()
            .map_or(&[], |response| &response.body),
    );
    Ok(())
}
