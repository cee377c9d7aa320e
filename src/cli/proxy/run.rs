//! The `run` command: a proxy for each provider, for as long as one command runs.

use super::flags::ProxyFlags;
use super::logging;
use super::serve;
use super::signals::{ProcessSignal, Signals};
use super::variables::{self, ANTHROPIC, BaseUrl, USUAL_SERVERS};
use crate::cli::messages::say;
use anyhow::{Context, Result};
use clap::Args;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// How long the end waits for the lines of requests that the command has left open.
const LAST_WAIT: Duration = Duration::from_millis(500);
/// The statuses that shells give.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    flags: ProxyFlags,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let (program, arguments) = self.command.split_first().context("name a command")?;
        let runtime = tokio::runtime::Runtime::new()?;
        let entered = runtime.enter();
        let (shared, stop) = (self.flags.shared_parts()?, watch::Sender::new(()));
        // The terminal is the command's, so warnings wait until it has ended.
        let warnings = logging::keep_warnings();

        let mut command = Command::new(program);
        command
            .args(arguments)
            .envs(variables::without_office_proxy());
        for (variable, usual) in USUAL_SERVERS {
            let named = variables::value_of(variable);
            let url = BaseUrl::read(variable, named.as_deref().unwrap_or(usual))?;
            let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
            let address = listener.local_addr()?;
            command.env(variable, url.through(address));
            let forwarder = self
                .flags
                .forwarder(url.origin, url.server, address, &shared)?;
            runtime.spawn(serve::accept(listener, forwarder, stop.subscribe()));
        }
        // Behind any base URL, older versions of Claude Code stop searching their tools, and send them all.
        if [ANTHROPIC, "ENABLE_TOOL_SEARCH"].map(variables::value_of) == [None, None] {
            command.env("ENABLE_TOOL_SEARCH", "true");
        }

        let signals = Signals::listen_beside_child()?;
        let child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                say(format_args!("can't run {program:?}: {error}"));
                let is_missing = error.kind() == ErrorKind::NotFound;
                return Ok(if is_missing { NOT_FOUND } else { NOT_RUNNABLE }.into());
            }
        };
        // Only now, so that the command keeps its own limit.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let status = runtime.block_on(wait_for(child, signals))?;

        stop.send_replace(());
        let _ = runtime.block_on(tokio::time::timeout(LAST_WAIT, stop.closed()));
        drop(entered);
        runtime.shutdown_timeout(LAST_WAIT);
        if let Some(recorder) = &shared.recorder {
            recorder.finish();
        }
        warnings.lines().iter().for_each(say);
        match shared.totals.summary() {
            Some(lines) => lines.iter().for_each(say),
            None => say(format_args!(
                "no request to a model came. {}",
                what_to_set(program.as_ref())
            )),
        }
        Ok(exit_code(status))
    }
}

/// The terminal sends Ctrl-C to the command itself, and a second one would end an agent. Other signals are passed on.
async fn wait_for(mut child: Child, mut signals: Signals) -> io::Result<ExitStatus> {
    let id = child.id();
    let mut ended = tokio::task::spawn_blocking(move || child.wait());
    loop {
        tokio::select! {
            biased;
            status = &mut ended => return status?,
            signal = signals.next() => if signal != ProcessSignal::Interrupt {
                signal.send_to(id);
            }
        }
    }
}

fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        const AFTER_A_SIGNAL: u8 = 128;
        return AFTER_A_SIGNAL.saturating_add(signal as u8).into();
    }
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}

fn what_to_set(program: &Path) -> &'static str {
    match program.file_stem().and_then(|name| name.to_str()) {
        Some("claude") => {
            "Take ANTHROPIC_BASE_URL out of `env` in Claude Code's settings.json, which beats the environment. \
             On Bedrock, Vertex and Foundry it reads other variables, so use `promptpress proxy`."
        }
        Some("codex") => {
            "Codex takes the address only as a setting. With an API key, try:\n  \
             promptpress run --refuse-websockets --decode-zstd -- sh -c 'exec codex -c openai_base_url=$OPENAI_BASE_URL'"
        }
        _ => {
            "The command must take its server from ANTHROPIC_BASE_URL, OPENAI_BASE_URL, OLLAMA_HOST or \
             GOOGLE_GEMINI_BASE_URL. If its settings name one, move that address into the variable."
        }
    }
}
