//! The commands that take one input and write one output.

use crate::base::reason::Reason;
use crate::cli::input;
use crate::cli::messages::say;
use crate::cli::options::{RewritingFlags, one_of};
use crate::json::JsonError;
use crate::rewrite::{Rewriter, ToolCall};
use crate::wire::{Format, Route};
use anyhow::{Context, Result};
use clap::Args;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct Compact {
    /// The result; `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The name of the tool that gave the result
    #[arg(
        long,
        value_name = "NAME",
        default_value = "",
        hide_default_value = true
    )]
    tool: String,
    /// The arguments of its call, as JSON or free text
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    arguments: String,
    #[command(flatten)]
    rewriting: RewritingFlags,
}

impl Compact {
    pub fn run(self) -> Result<()> {
        let rewriter = Rewriter::new(self.rewriting.settings()?);
        let bytes = input::read_bytes(&self.file)?;
        let Ok(text) = str::from_utf8(&bytes) else {
            return write(&bytes, Some("not UTF-8"));
        };
        let compacted = rewriter.compact(
            text,
            ToolCall::new().name(&self.tool).arguments(&self.arguments),
        );
        write(compacted.text.as_bytes(), compacted.passed_over)
    }
}

#[derive(Args)]
pub struct Minify {
    /// The schema; `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    rewriting: RewritingFlags,
}

impl Minify {
    pub fn run(self) -> Result<()> {
        let rewriter = Rewriter::new(self.rewriting.settings()?);
        let schema = input::read_text(&self.file)?;
        let minified = rewriter
            .minify_schema(&schema)
            .with_context(|| input::name(&self.file))?;
        write(minified.schema.as_bytes(), minified.passed_over)
    }
}

#[derive(Args)]
pub struct Rewrite {
    /// The request body; `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The URL path that the body is sent to; without it, the format is told from the body
    #[arg(long)]
    path: Option<String>,
    /// The body's format, instead of a path
    #[arg(long, conflicts_with = "path", value_parser = one_of(Format::ALL, Format::name))]
    format: Option<Format>,
    /// Write the report to standard error, as JSON
    #[arg(long)]
    report: bool,
    #[command(flatten)]
    rewriting: RewritingFlags,
}

impl Rewrite {
    pub fn run(self) -> Result<()> {
        let rewriter = Rewriter::new(self.rewriting.settings()?);
        let bytes = input::read_bytes(&self.file)?;
        let text = match input::decode(&bytes) {
            Ok(text) => text,
            Err(error) => return write(&bytes, Some(format!("{} ({error})", Reason::NotJson))),
        };
        let route = match (&self.path, self.format) {
            (Some(path), _) => rewriter.settings().admit("POST", path, []),
            (None, Some(format)) => Ok(Route::new(format)),
            (None, None) => Route::guess(text.as_bytes()),
        };
        let rewritten = match route {
            Ok(route) => rewriter.rewrite(&route, text.as_bytes()),
            Err(reason) => return write(&bytes, Some(explain(reason, &text))),
        };
        if self.report {
            writeln!(std::io::stderr(), "{}", rewritten.report.to_json())?;
        } else {
            // The guard's work is no news; a limit is.
            let is_news = |reason| {
                !matches!(
                    reason,
                    Reason::FileCall | Reason::FileText | Reason::TooSmall
                )
            };
            for (reason, items) in rewritten
                .report
                .passed_over
                .iter()
                .filter(|(reason, _)| is_news(*reason))
            {
                say(format_args!("items passed over: {items} ({reason})"));
            }
        }
        match rewritten.report.skipped {
            Some(reason) => write(&bytes, Some(explain(reason, &text))),
            None => write(
                if rewritten.report.dry_run {
                    &bytes
                } else {
                    &rewritten.body
                },
                None::<Reason>,
            ),
        }
    }
}

/// Why a body was passed over, with the place if it is not JSON.
pub fn explain(reason: Reason, body: &str) -> String {
    match reason {
        Reason::NotJson => match JsonError::check(body) {
            Err(error) => format!("{reason} ({error})"),
            Ok(()) => format!("{reason} (a request body must be a JSON object)"),
        },
        Reason::UnknownRoute => format!("{reason} (this is no request of a known API)"),
        _ => reason.to_string(),
    }
}

fn write(data: &[u8], passed_over: Option<impl std::fmt::Display>) -> Result<()> {
    if let Some(reason) = passed_over {
        say(format_args!("passed over: {reason}"));
    }
    let mut out = std::io::stdout().lock();
    out.write_all(data)?;
    Ok(out.flush()?)
}
