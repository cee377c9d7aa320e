use super::access::{HostGuard, is_own};
use super::budget::Budget;
use super::forward::Forwarder;
use super::logging::{self, LogFormat};
use super::ollama::{self, may_be_ollama};
use super::record::ExchangeRecorder;
use super::serve;
use super::signals::Signals;
use super::stack::{self};
use super::totals::Totals;
use crate::cli::client::{HttpClient, server_url};
use crate::cli::connect::{bare_host, usual_port};
use crate::cli::options::{DetectingFlags, RewritingFlags};
use crate::settings::Settings;
use crate::wire::Server;
use anyhow::{Context, Result, ensure};
use clap::Args;
use http::Uri;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;

const OLLAMA_PORT: u16 = 11434;
const USUAL_LARGEST_WINDOW: u64 = 32_768;
/// How long the end waits for a rewrite that is still running.
const LAST_WAIT: Duration = Duration::from_millis(500);
/// Ten years, which timers can still add to the present.
const MOST_SECONDS: f64 = 315_360_000.0;

#[derive(Args)]
pub struct Proxy {
    /// The server that every request goes to, such as http://127.0.0.1:11434; a path goes before the request's
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// The address to listen on. The proxy has no authentication of its own
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: String,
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
    /// Seconds that open requests and WebSockets get after SIGTERM or SIGINT
    #[arg(long, value_name = "S", default_value = "30", value_parser = seconds)]
    shutdown_timeout: Duration,
    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    rewriting: RewritingFlags,
    #[command(flatten)]
    detecting: DetectingFlags,
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse().context("it must be a number of seconds")?;
    ensure!(
        (0.0..=MOST_SECONDS).contains(&seconds),
        "it must be from 0 to {MOST_SECONDS}"
    );
    Ok(Duration::from_secs_f64(seconds))
}

fn timeout(text: &str) -> Result<Duration> {
    Some(seconds(text)?)
        .filter(|time| !time.is_zero())
        .context("it must be over 0")
}

impl Proxy {
    pub fn run(self) -> Result<ExitCode> {
        // Each request takes three descriptors, and many systems start with 256 or 1024.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let runtime = tokio::runtime::Runtime::new()?;
        let signals = runtime.block_on(async { Signals::listen() })?;
        let (listener, forwarder) = runtime.block_on(self.prepare())?;
        let (totals, recorder) = (Arc::clone(&forwarder.totals), forwarder.recorder.clone());

        // From here on, standard error is written only through the log, which never waits.
        let _log = logging::start(self.log_format);
        let outcome = runtime.block_on(serve::until_signal(
            listener,
            forwarder,
            signals,
            self.shutdown_timeout,
        ));
        runtime.shutdown_timeout(LAST_WAIT);
        if let Some(recorder) = recorder {
            recorder.finish();
        }
        totals.log();
        Ok(outcome.map_or_else(
            |error| {
                tracing::error!("{error:#}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        ))
    }

    async fn prepare(&self) -> Result<(TcpListener, Forwarder)> {
        let upstream = server_url("--upstream", &self.upstream)?;
        let settings = self.settings(&upstream)?;
        let changes_nothing = ollama::changes_nothing(&settings);
        let guards_window = settings.grow_window.is_some() || settings.prevent_cut;
        let detector = self.detecting.detector(settings.clone())?;
        let listener = TcpListener::bind(&self.listen)
            .await
            .with_context(|| format!("can't listen on {}", self.listen))?;
        let address = listener.local_addr()?;
        ensure!(
            !leads_to(&upstream, address).await,
            "--upstream is the proxy's own address, so each request would loop"
        );
        let budget = Budget::new(self.max_buffered_bytes);
        let forwarder = Forwarder {
            stack: stack::build(
                detector,
                self.fail_on_cut,
                HttpClient::new(&upstream)?,
                Arc::clone(&budget),
                self.upstream_timeout,
            ),
            hides_derived: may_be_ollama(&upstream, &settings) && !changes_nothing,
            upstream,
            settings,
            hosts: HostGuard::new(address, &self.allow_host),
            budget,
            recorder: self
                .record
                .as_deref()
                .map(ExchangeRecorder::open)
                .transpose()?,
            totals: Arc::new(Totals::new()?),
            body_timeout: self.body_timeout,
            guards_window,
            changes_nothing,
            fails_on_cut: self.fail_on_cut && !changes_nothing,
            refuses_websockets: self.refuse_websockets && !changes_nothing,
            decodes_zstd: self.decode_zstd && !changes_nothing,
        };
        Ok((listener, forwarder))
    }

    /// A flag that is not given leaves what the settings file says.
    fn settings(&self, upstream: &Uri) -> Result<Settings> {
        let mut settings = self.rewriting.settings()?;
        if self.dry_run {
            settings = settings.dry_run(true);
        }
        if self.ask_for_usage {
            settings = settings.ask_for_usage(true);
        }
        settings.mark_cache |= self.mark_cache;
        if self.prevent_cut {
            settings = settings.prevent_cut(true);
        }
        if let Some(largest) = self.grow_window {
            settings = settings.grow_window(largest);
        }
        let by_port = (upstream.port_u16() == Some(OLLAMA_PORT)).then_some(Server::Ollama);
        settings.server = self.detecting.server.or(settings.server).or(by_port);
        settings.asks_server = true;
        if self.allow_cuts {
            (settings.grow_window, settings.prevent_cut) = (None, false);
        } else if !settings.prevent_cut && may_be_ollama(upstream, &settings) {
            settings.grow_window.get_or_insert(USUAL_LARGEST_WINDOW);
        }
        Ok(settings)
    }
}

async fn leads_to(upstream: &Uri, own: SocketAddr) -> bool {
    if upstream.port_u16().unwrap_or(usual_port(upstream)) != own.port() {
        return false;
    }
    let Ok(mut addresses) = tokio::net::lookup_host((bare_host(upstream), own.port())).await else {
        return false;
    };
    addresses.any(|address| {
        let (ip, own) = (address.ip().to_canonical(), own.ip().to_canonical());
        ip == own
            || (own.is_unspecified() && is_own(ip))
            || (ip.is_unspecified() && own.is_loopback())
    })
}
