//! Runs the command on a system without Unix's signals.

use std::io;
use std::process::{Command, ExitCode, ExitStatus};

pub struct Launcher;

impl Launcher {
    pub fn before_any_thread() -> io::Result<Self> {
        Ok(Self)
    }

    pub fn run(&self, command: &mut Command) -> io::Result<ExitStatus> {
        // The console sends Ctrl-C to the command too. Once we have listened for it, it no longer ends us.
        tokio::spawn(async { while tokio::signal::ctrl_c().await.is_ok() {} });
        command.status()
    }
}

pub fn end_like(status: ExitStatus) -> ExitCode {
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}
