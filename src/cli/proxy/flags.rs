//! The flags that `proxy` and `run` share, and the forwarder that they describe.

use super::access::HostGuard;
use super::budget::Budget;
use super::forward::Forwarder;
use super::ollama::{self, OLLAMA_PORT, may_be_ollama};
use super::record::ExchangeRecorder;
use super::stack;
use super::totals::Totals;
use crate::cli::client::HttpClient;
use crate::cli::options::{DEFAULT_MAX_WINDOW, DetectingFlags, RewritingFlags, one_of};
use crate::settings::{FoldMessages, OnOverflow, Settings};
use crate::wire::Server;
use anyhow::{Context, Result, ensure};
use clap::Args;
use http::Uri;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Ten years, which timers can still add to the present.
const MAX_SECONDS: f64 = 315_360_000.0;

#[derive(Args)]
pub struct ProxyFlags {
    /// On loopback, a further name that clients may use as Host; `*` allows all. It can be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Log what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The most tokens that Ollama's window is grown to, so that it holds each prompt [default: 32768]
    #[arg(long, value_name = "MAX", value_parser = clap::value_parser!(u64).range(1..))]
    grow_window: Option<u64>,
    /// Answer a proven cut with the API's own error for a prompt that is too long
    #[arg(long)]
    fail_on_cut: bool,
    /// Ask OpenAI-style streams for their usage when the client didn't
    #[arg(long)]
    ask_for_usage: bool,
    /// Refuse a prompt that Ollama would cut, instead of growing its window
    #[arg(long)]
    prevent_cut: bool,
    /// Let Ollama cut prompts, and only tell when it has
    #[arg(long, conflicts_with_all = ["grow_window", "prevent_cut"])]
    allow_cuts: bool,
    /// Repair the system and developer messages that a local model's chat template would drop, refuse or move: where
    /// Ollama or llama-server shows that it would, for any server, or never [default: auto]
    #[arg(long, value_name = "WHEN", value_parser = one_of(FoldMessages::ALL, FoldMessages::name))]
    fold_messages: Option<FoldMessages>,
    /// Add the cache markers that Claude needs, where the client has left them out. It changes the bill
    #[arg(long)]
    mark_cache: bool,
    /// Append each exchange with a model to this file, for `report` and `replay`. It holds the prompts
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Answer 426 to a WebSocket to a model, which can't be rewritten. Codex then uses HTTP
    #[arg(long)]
    refuse_websockets: bool,
    /// Decode request bodies in zstd, so that they can be rewritten, and send them on plain
    #[arg(long)]
    decode_zstd: bool,
    /// The most bytes of bodies that are held at once; further requests wait their turn
    #[arg(long, value_name = "N", default_value_t = 256 << 20)]
    max_buffered_bytes: usize,
    /// Seconds that a client may stall, in sending or in reading
    #[arg(long, value_name = "S", default_value = "60", value_parser = timeout)]
    body_timeout: Duration,
    /// Seconds that the upstream may be silent, before its response or within it
    #[arg(long, value_name = "S", default_value = "1800", value_parser = timeout)]
    upstream_timeout: Duration,
    #[command(flatten)]
    rewriting: RewritingFlags,
    #[command(flatten)]
    detecting: DetectingFlags,
    /// No flag: `run` sets it where it has chosen Codex's server.
    #[arg(skip)]
    guards_sign_in: bool,
}

/// What all the forwarders of one process use.
pub struct SharedParts {
    budget: Arc<Budget>,
    pub recorder: Option<Arc<ExchangeRecorder>>,
    pub totals: Arc<Totals>,
    /// With the file of settings, which is read once.
    settings: Settings,
}

pub fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse().context("it must be a number of seconds")?;
    ensure!(
        (0.0..=MAX_SECONDS).contains(&seconds),
        "it must be from 0 to {MAX_SECONDS}"
    );
    Ok(Duration::from_secs_f64(seconds))
}

fn timeout(text: &str) -> Result<Duration> {
    Some(seconds(text)?)
        .filter(|time| !time.is_zero())
        .context("it must be over 0")
}

fn origin_of(url: &Uri) -> String {
    let authority = url.authority().map_or("", |authority| authority.as_str());
    format!("{}://{authority}", url.scheme_str().unwrap_or_default())
}

impl ProxyFlags {
    /// Codex prefers a WebSocket, and compresses its requests when it is signed in.
    pub fn adapt_to_codex(&mut self) {
        self.refuse_websockets = true;
        self.decode_zstd = true;
        self.guards_sign_in = true;
    }

    pub fn shared_parts(&self) -> Result<SharedParts> {
        Ok(SharedParts {
            settings: self.rewriting.settings()?,
            budget: Budget::new(self.max_buffered_bytes),
            recorder: self
                .record
                .as_deref()
                .map(ExchangeRecorder::open)
                .transpose()?,
            totals: Arc::new(Totals::new()?),
        })
    }

    /// `server` is the upstream's kind, if that is known, and `address` is the proxy's own.
    pub fn forwarder(
        &self,
        upstream: Uri,
        server: Option<Server>,
        address: SocketAddr,
        shared: &SharedParts,
    ) -> Result<Forwarder> {
        let settings = self.settings(shared.settings.clone(), &upstream, server);
        let changes_nothing = ollama::changes_nothing(&settings);
        let client = HttpClient::new(&upstream)?;
        Ok(Forwarder {
            stack: stack::build(
                self.detecting.detector(settings.clone())?,
                client.clone(),
                Arc::clone(&shared.budget),
                self.upstream_timeout,
            ),
            client,
            upstream_timeout: self.upstream_timeout,
            hides_derived: may_be_ollama(&upstream, &settings) && !changes_nothing,
            guards_window: settings.on_overflow() != OnOverflow::Allow,
            guards_sign_in: self.guards_sign_in,
            origin: origin_of(&upstream).into(),
            upstream,
            settings,
            hosts: HostGuard::new(address, &self.allow_host),
            budget: Arc::clone(&shared.budget),
            recorder: shared.recorder.clone(),
            totals: Arc::clone(&shared.totals),
            body_timeout: self.body_timeout,
            changes_nothing,
            refuses_websockets: self.refuse_websockets && !changes_nothing,
            decodes_zstd: self.decode_zstd && !changes_nothing,
        })
    }

    /// A flag that is not given leaves what the settings file says.
    fn settings(&self, mut settings: Settings, upstream: &Uri, server: Option<Server>) -> Settings {
        if self.dry_run {
            settings = settings.dry_run(true);
        }
        if self.ask_for_usage {
            settings = settings.ask_for_usage(true);
        }
        settings.fail_on_cut |= self.fail_on_cut;
        settings.mark_cache |= self.mark_cache;
        if self.prevent_cut {
            settings = settings.prevent_cut(true);
        }
        if let Some(largest) = self.grow_window {
            settings = settings.grow_window(largest);
        }
        let by_port = (upstream.port_u16() == Some(OLLAMA_PORT)).then_some(Server::Ollama);
        settings.server = self
            .detecting
            .server
            .or(settings.server)
            .or(server)
            .or(by_port);
        let fold_messages = self.fold_messages.or(settings.fold_messages);
        settings = settings.fold_messages(fold_messages.unwrap_or(FoldMessages::Auto));
        settings.asks_server = true;
        if self.allow_cuts {
            settings.grow_window = None;
            settings.prevent_cut = false;
        } else if !settings.prevent_cut && may_be_ollama(upstream, &settings) {
            settings.grow_window.get_or_insert(DEFAULT_MAX_WINDOW);
        }
        settings
    }
}
