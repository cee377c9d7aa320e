//! The flags that commands share.

use crate::cli::input;
use crate::cli::messages::say;
use crate::cut::Detector;
use crate::settings::Settings;
use crate::settings::profile::Profile;
use crate::wire::Server;
use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use std::path::PathBuf;

/// How far the proxy grows Ollama's window, unless it is told.
pub const DEFAULT_MAX_WINDOW: u64 = 32_768;

/// Takes one of the names that the library gives to `all`.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).try_map(move |given| {
        all.iter()
            .copied()
            .find(|&value| name(value) == given)
            .context("unknown name")
    })
}

fn profile_name() -> impl TypedValueParser<Value = Profile> {
    let listed = Profile::ALL.iter().map(|profile| profile.name().into());
    PossibleValuesParser::new(listed.chain([PossibleValue::new("dense").hide(true)]))
        .try_map(|name| Profile::from_name(&name).context("unknown name"))
}

#[derive(Args)]
pub struct ConfigFlag {
    /// A JSON file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn settings(&self) -> Result<Settings> {
        let Some(path) = &self.config else {
            return Ok(Settings::new());
        };
        let settings =
            Settings::from_json(&input::read_text(path)?).with_context(|| input::name(path))?;
        if let Some(warning) = settings.warning() {
            say(format_args!("{}: {warning}", input::name(path)));
        }
        Ok(settings)
    }
}

#[derive(Args)]
pub struct RewritingFlags {
    /// The set of rules; it replaces the `profile` of the settings file [default: safe]
    #[arg(long, value_parser = profile_name())]
    pub profile: Option<Profile>,
    #[command(flatten)]
    config: ConfigFlag,
}

impl RewritingFlags {
    pub fn settings(&self) -> Result<Settings> {
        let settings = self.config.settings()?;
        Ok(match self.profile {
            Some(profile) => settings.profile(profile),
            None => settings,
        })
    }
}

#[derive(Args)]
pub struct DetectingFlags {
    /// The server's context window
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(1..))]
    window: Option<u64>,
    /// The kind of server, where its routes don't tell
    #[arg(long, value_parser = one_of(Server::ALL, Server::name))]
    pub server: Option<Server>,
    /// The model's tokenizer.json, for a nearer floor (needs the feature `tokenizer`)
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
}

impl DetectingFlags {
    pub fn detector(&self, mut settings: Settings) -> Result<Detector> {
        if let Some(window) = self.window {
            settings = settings.window(window);
        }
        if let Some(server) = self.server {
            settings = settings.server(server);
        }
        // The program watches the cache unless the settings say otherwise.
        settings.watch_cache.get_or_insert(true);
        let detector = Detector::new(settings);
        match &self.tokenizer {
            None => Ok(detector),
            #[cfg(feature = "tokenizer")]
            Some(path) => Ok(detector.with_floor(
                crate::cut::TokenizerFloor::from_file(path).map_err(anyhow::Error::from_boxed)?,
            )),
            #[cfg(not(feature = "tokenizer"))]
            Some(_) => anyhow::bail!("--tokenizer needs a build with `--features cli,tokenizer`"),
        }
    }
}
