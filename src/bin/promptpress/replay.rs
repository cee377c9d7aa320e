//! `promptpress replay`: recorded exchanges, in order, through one detector.

use crate::messages::say;
use crate::options;
use crate::options::DetectingFlags;
use crate::records::{self, Record};
use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use clap::Args;
use promptpress::cut::Detector;
use promptpress::inspect;
use serde_json::Value;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct Replay {
    /// Files or folders of exchanges, as JSON or JSON Lines; `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    config: options::Config,
    #[command(flatten)]
    detecting: DetectingFlags,
}

impl Replay {
    pub fn run(self) -> Result<()> {
        let detector = self.detecting.detector(self.config.settings()?)?;
        let (mut out, mut failures) = (std::io::stdout().lock(), 0);
        for file in records::files(&self.paths) {
            for record in file.map_or_else(|error| vec![Err(error)], |file| records::read(&file)) {
                match record.and_then(|record| judge(&detector, &record).context(record.place)) {
                    Ok(verdict) => writeln!(out, "{verdict}")?,
                    Err(error) => {
                        say(format_args!("{error:#}"));
                        failures += 1;
                    }
                }
            }
        }
        if failures > 0 {
            bail!("{failures} of the files or lines could not be read");
        }
        Ok(())
    }
}

fn judge(detector: &Detector, record: &Record) -> Result<String> {
    let exchange: Value = serde_json::from_str(&record.json)?;
    let text = |key: &str| {
        exchange[key]
            .as_str()
            .with_context(|| format!("an exchange needs `{key}`, as a string"))
    };
    let (path, request) = (text("path")?, text("request")?);
    let status = exchange["status"]
        .as_f64()
        .map(|status| status as u16)
        .context("an exchange needs `status`, as a number")?;
    let response = match text("response_base64") {
        Ok(encoded) => BASE64_STANDARD
            .decode(encoded)
            .ok()
            .context("`response_base64` is not base64")?,
        Err(_) => text("response")?.into(),
    };
    let route = match detector.settings().admit("POST", path, []) {
        Ok(route) => route,
        Err(_) => return Ok(inspect::unknown_route().to_json()),
    };
    let mut watch = detector.begin(&route, request.as_bytes());
    let encoding = text("response_content_encoding")
        .ok()
        .or(match response[..] {
            [0x1f, 0x8b, ..] => Some("gzip"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("zstd"),
            _ => None,
        });
    let headers = [
        ("content-encoding", encoding),
        ("content-type", text("response_content_type").ok()),
    ];
    watch.respond(
        status,
        headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?.as_bytes()))),
    );
    watch.feed(&response);
    Ok(watch.finish().to_json())
}
