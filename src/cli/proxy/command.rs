//! The `proxy` command: one proxy, until a signal ends it.

use super::access::is_own;
use super::flags::{ProxyFlags, seconds};
use super::forward::Forwarder;
use super::logging::{self, LogFormat};
use super::serve::{self, LAST_WAIT};
use super::signals::Signals;
use crate::cli::client::server_url;
use crate::cli::connect::{bare_host, default_port};
use anyhow::{Context, Result, ensure};
use clap::Args;
use http::Uri;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;

#[derive(Args)]
pub struct Proxy {
    /// The server that every request goes to, such as http://127.0.0.1:11434; a path goes before the request's
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// The address to listen on. The proxy has no authentication of its own
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: String,
    #[command(flatten)]
    flags: ProxyFlags,
    /// Seconds that open requests and WebSockets get after SIGTERM or SIGINT
    #[arg(long, value_name = "S", default_value = "30", value_parser = seconds)]
    shutdown_timeout: Duration,
    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

impl Proxy {
    pub fn run(self) -> Result<ExitCode> {
        // Each request takes three descriptors, and many systems start with 256 or 1024.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let runtime = tokio::runtime::Runtime::new()?;
        let signals = runtime.block_on(async { Signals::listen() })?;
        let (listener, forwarder) = runtime.block_on(self.prepare())?;
        let totals = Arc::clone(&forwarder.totals);
        let recorder = forwarder.recorder.clone();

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
        let listener = TcpListener::bind(&self.listen)
            .await
            .with_context(|| format!("can't listen on {}", self.listen))?;
        let address = listener.local_addr()?;
        ensure!(
            !leads_to(&upstream, address).await,
            "--upstream is the proxy's own address, so each request would loop"
        );
        let shared = self.flags.shared_parts()?;
        Ok((
            listener,
            self.flags.forwarder(upstream, None, address, &shared)?,
        ))
    }
}

async fn leads_to(upstream: &Uri, own: SocketAddr) -> bool {
    if upstream.port_u16().unwrap_or(default_port(upstream)) != own.port() {
        return false;
    }
    let Ok(mut addresses) = tokio::net::lookup_host((bare_host(upstream), own.port())).await else {
        return false;
    };
    addresses.any(|address| {
        let ip = address.ip().to_canonical();
        let own = own.ip().to_canonical();
        ip == own
            || (own.is_unspecified() && is_own(ip))
            || (ip.is_unspecified() && own.is_loopback())
    })
}
