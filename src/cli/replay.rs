//! `promptpress replay`: recorded exchanges, in order, through one detector.

use crate::base::doubt::Doubt;
use crate::cli::options::{self, DetectingFlags};
use crate::cli::traffic::{self, FileChoice, Traffic};
use crate::cut::{Outcome, Verdict};
use anyhow::{Result, bail, ensure};
use clap::Args;
use indicatif::ProgressBar;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct Replay {
    /// Files or folders of recordings, HAR files or batch files; `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    config: options::ConfigFlag,
    #[command(flatten)]
    detecting: DetectingFlags,
}

impl Replay {
    pub fn run(self) -> Result<()> {
        let detector = self.detecting.detector(self.config.settings()?)?;
        let settings = detector.settings();
        let mut out = std::io::stdout().lock();
        let failures = traffic::read_all(
            FileChoice::Named(&self.paths),
            settings,
            &ProgressBar::hidden(),
            |traffic| {
                let Traffic::Exchange(exchange) = traffic else {
                    bail!(
                        "an agent's log holds no requests to replay; `promptpress report` reads it"
                    );
                };
                ensure!(
                    exchange.path.is_some() || exchange.may_lack_response,
                    "an exchange needs `path`, as a string"
                );
                ensure!(
                    exchange.response.is_some() || exchange.may_lack_response,
                    "an exchange needs `status`, as a number, and `response`, as a string"
                );
                let verdict = match exchange.route(settings, None) {
                    Ok(route) => exchange.judge(&detector, &route),
                    Err(_) => Verdict::new(Outcome::Unknown(Doubt::UnknownRoute)),
                };
                Ok(writeln!(out, "{}", verdict.to_json())?)
            },
        )?;
        ensure!(
            failures == 0,
            "{failures} of the files or lines could not be read"
        );
        Ok(())
    }
}
