use super::{count, diff, render};
use crate::filters::explain;
use crate::messages::say;
use crate::options::RewritingFlags;
use crate::records::{self, Record};
use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use promptpress::{Profile, Rewriter, Route, Settings};
use serde_json::Value;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct ReportCommand {
    /// Files or folders of request bodies or exchanges, as JSON or JSON Lines; `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Write the figures as JSON, for all tools
    #[arg(long)]
    json: bool,
    /// Show what would change under the one profile, instead of the figures
    #[arg(long, conflicts_with = "json")]
    diff: bool,
    /// The URL path that plain bodies are sent to; without it, the format is told from each body
    #[arg(long)]
    path: Option<String>,
    #[command(flatten)]
    rewriting: RewritingFlags,
}

impl ReportCommand {
    pub fn run(self) -> Result<()> {
        let settings = self.rewriting.settings()?.dry_run(false);
        let rewriter = Rewriter::new(settings.clone());
        let mut columns: Vec<_> = Profile::ALL
            .iter()
            .map(|&profile| (profile.name(), profile.into()))
            .collect();
        match self.rewriting.profile {
            Some(profile) => columns = vec![(profile.name(), settings.clone())],
            None if settings != Settings::new() => columns.push(("config", settings.clone())),
            None => {}
        }
        let mut counts = count::Counts::new(columns);
        let (files, mut out, mut failures) =
            (records::files(&self.paths), std::io::stdout().lock(), 0);
        let progress = if self.diff {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(files.len() as u64 * STEPS)
        };
        progress.set_style(ProgressStyle::with_template(
            "{wide_bar} {percent}%, {eta} left",
        )?);

        for (done, file) in (0..).zip(files) {
            let records = file.map_or_else(|error| vec![Err(error)], |file| records::read(&file));
            let total = records.len() as u64;
            for (index, record) in (0..).zip(records) {
                progress.set_position(done * STEPS + index * STEPS / total);
                let outcome = record.and_then(|record| {
                    let place = record.place.clone();
                    let (route, body) = self.request(record, &settings).context(place.clone())?;
                    let changes = if self.diff {
                        diff::of(&rewriter, &route, &body, &place)
                    } else {
                        counts.add(&route, &body).map(|()| String::new())
                    };
                    changes.map_err(|reason| anyhow!("{place}: {}", explain(reason, &body)))
                });
                match outcome {
                    Ok(changes) => out.write_all(changes.as_bytes())?,
                    Err(error) => {
                        progress.suspend(|| say(format_args!("{error:#}")));
                        failures += 1;
                    }
                }
            }
        }
        progress.finish_and_clear();
        if !self.diff && counts.requests > 0 {
            writeln!(
                out,
                "{}",
                if self.json {
                    render::json(&counts)
                } else {
                    render::tables(&counts)
                }
            )?;
        }
        if failures > 0 {
            bail!("{failures} of the files or lines could not be read, and are left out");
        }
        Ok(())
    }

    /// The route and body of an exchange, or of a plain body.
    fn request(&self, record: Record, settings: &Settings) -> Result<(Route, String)> {
        let exchange = record
            .json
            .contains("\"request\"")
            .then(|| serde_json::from_str::<Value>(&record.json).ok());
        let exchange = exchange.flatten().unwrap_or_default();
        let body = match &exchange["request"] {
            Value::String(body) => body.clone(),
            body @ Value::Object(_) => body.to_string(),
            _ => record.json,
        };
        let route = match exchange["path"].as_str().or(self.path.as_deref()) {
            Some(path) => settings.admit("POST", path, []),
            None => Route::guess(body.as_bytes()),
        };
        Ok((
            route.map_err(|reason| anyhow!(explain(reason, &body)))?,
            body,
        ))
    }
}

/// The progress bar's steps for one file.
const STEPS: u64 = 1000;
