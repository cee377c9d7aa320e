//! The flags that commands share.

use crate::input;
use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use promptpress::{Profile, Settings};
use std::path::PathBuf;

/// Takes one of the names that the library gives to `all`.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value)))
        .try_map(move |given| all.iter().copied().find(|&value| name(value) == given).context("unknown name"))
}

#[derive(Args)]
pub struct Config {
    /// A JSON file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Config {
    pub fn settings(&self) -> Result<Settings> {
        let Some(path) = &self.config else { return Ok(Settings::new()) };
        Settings::from_json(&input::read_text(path)?).with_context(|| input::name(path))
    }
}

#[derive(Args)]
pub struct Rewriting {
    /// The set of rules; it replaces the `profile` of the settings file [default: safe]
    #[arg(long, value_parser = one_of(Profile::ALL, Profile::name))]
    pub profile: Option<Profile>,
    #[command(flatten)]
    config: Config,
}

impl Rewriting {
    pub fn settings(&self) -> Result<Settings> {
        Ok(self.profile.into_iter().fold(self.config.settings()?, Settings::profile))
    }
}
