//! Starts a proxy before each named server, runs the command with them, and sums up.

use super::agents::Client;
use super::base_url::BaseUrl;
use super::environment::{no_proxy_with_loopback, value_of};
#[cfg(unix)]
use super::launcher::{Launcher, end_like};
#[cfg(not(unix))]
use super::plain_launcher::{Launcher, end_like};
use super::providers::{ANTHROPIC_BASE_URL, Provider};
use super::servers::NamedServers;
use crate::cli::messages::say;
use crate::cli::proxy::flags::{ProxyFlags, SharedParts};
use crate::cli::proxy::logging;
use crate::cli::proxy::serve::{self, LAST_WAIT};
use crate::wire::Server;
use anyhow::{Context, Result};
use clap::Args;
use http::Uri;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Command, ExitCode};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// The statuses that shells give.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
const ENABLE_TOOL_SEARCH: &str = "ENABLE_TOOL_SEARCH";

#[derive(Args)]
pub struct Run {
    /// The command uses this provider's own server, unless a variable such as OPENAI_BASE_URL names another. It can
    /// be repeated
    #[arg(long, value_name = "NAME")]
    provider: Vec<Provider>,
    #[command(flatten)]
    flags: ProxyFlags,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(mut self) -> Result<ExitCode> {
        let (program, arguments) = self.command.split_first().context("name a command")?;
        let client = Client::of(program.as_ref());
        let servers = NamedServers::find(client, &self.provider, value_of)?;
        if servers.codex_base_url.is_some() {
            self.flags.adapt_to_codex();
        }

        let launcher = Launcher::before_any_thread()?;
        let runtime = Runtime::new()?;
        let entered = runtime.enter();
        // The terminal is the command's, so warnings wait until it has ended.
        let warnings = logging::keep_warnings();
        let mut proxies = Proxies {
            flags: &self.flags,
            shared: self.flags.shared_parts()?,
            runtime: &runtime,
            stop: watch::Sender::new(()),
            addresses: Vec::new(),
        };
        let mut command = command_through(&mut proxies, program, &servers)?;
        let status = match launcher.run(command.args(arguments)) {
            Ok(status) => status,
            Err(error) => {
                say(format_args!("can't run {program:?}: {error}"));
                let is_missing = error.kind() == ErrorKind::NotFound;
                return Ok(if is_missing { NOT_FOUND } else { NOT_RUNNABLE }.into());
            }
        };

        let shared = proxies.stop();
        drop(entered);
        runtime.shutdown_timeout(LAST_WAIT);
        if let Some(recorder) = &shared.recorder {
            recorder.finish();
        }
        warnings.lines().iter().for_each(say);
        shared.totals.summary().iter().for_each(say);
        if !shared.totals.has_model_requests() {
            say(format_args!(
                "no request to a model came. {}",
                client.what_to_check()
            ));
        }
        Ok(end_like(status))
    }
}

/// The program, with the variables and the first arguments that lead it to the proxies.
fn command_through(
    proxies: &mut Proxies,
    program: &OsStr,
    servers: &NamedServers,
) -> Result<Command> {
    // By itself Rust finds only an `.exe`, and npm installs each agent as a `.cmd`.
    #[cfg(windows)]
    let program = which::which(program).unwrap_or_else(|_| program.into());
    let mut command = Command::new(program);
    command.envs(no_proxy_with_loopback()?);
    for (variable, url) in &servers.variables {
        command.env(variable.name, proxies.url_for(url)?);
    }
    // Codex takes settings before a subcommand too, and the user's own later ones beat these.
    if let Some(url) = &servers.codex_base_url {
        let setting = format!("openai_base_url={}", proxies.url_for(url)?);
        command.args(["-c", &setting]);
    }
    for setting in &servers.codex_settings {
        command.args(["-c", setting]);
    }
    // Behind any base URL, older versions of Claude Code stop searching their tools, and send them all.
    let adds_base_url = servers.url_in(ANTHROPIC_BASE_URL).is_some()
        && value_of(ANTHROPIC_BASE_URL.name)?.is_none();
    if adds_base_url && value_of(ENABLE_TOOL_SEARCH)?.is_none() {
        command.env(ENABLE_TOOL_SEARCH, "true");
    }
    Ok(command)
}

/// One for each server, so that all its requests share one memory of conversations and windows.
struct Proxies<'p> {
    flags: &'p ProxyFlags,
    shared: SharedParts,
    runtime: &'p Runtime,
    stop: watch::Sender<()>,
    addresses: Vec<((Uri, Option<Server>), SocketAddr)>,
}

impl Proxies<'_> {
    /// The URL that leads through the server's proxy, which is started if need be.
    fn url_for(&mut self, url: &BaseUrl) -> Result<String> {
        let upstream = (url.origin.clone(), url.server);
        if let Some((_, address)) = self.addresses.iter().find(|(known, _)| *known == upstream) {
            return Ok(url.through(*address));
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let listener = self.runtime.block_on(listener)?;
        let address = listener.local_addr()?;
        let forwarder =
            self.flags
                .forwarder(url.origin.clone(), url.server, address, &self.shared)?;
        self.runtime
            .spawn(serve::accept(listener, forwarder, self.stop.subscribe()));
        self.addresses.push((upstream, address));
        Ok(url.through(address))
    }

    /// Waits a moment for the requests that the command has left open.
    fn stop(self) -> SharedParts {
        self.stop.send_replace(());
        let closed = tokio::time::timeout(LAST_WAIT, self.stop.closed());
        let _ = self.runtime.block_on(closed);
        self.shared
    }
}
