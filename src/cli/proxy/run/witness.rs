//! Tells whether a signal went to our whole process group, or to `run` alone.
//!
//! Ctrl-C and `kill %1` reach the command by themselves, and a second signal would end an agent that takes the first
//! for the end of a turn. `kill PID` reaches only us, and must be passed on. Nothing in a signal says which it was. So
//! an idle `cat` stands in the group: if the signal has ended it too, it went to the group.

use super::spawn::{SignalSetup, spawn};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use std::io::{self, PipeWriter};
use std::process::Command;

/// Ctrl-\ must leave no core file of ours.
const SCRIPT: &str = "ulimit -c 0; exec cat >/dev/null 2>&1";

pub struct Witness {
    id: Pid,
    /// The process ends when this closes, and so never outlives us.
    input: PipeWriter,
}

impl Witness {
    pub fn start(signals: &SignalSetup) -> io::Result<Self> {
        let (reader, input) = io::pipe()?;
        let mut command = Command::new("/bin/sh");
        let id = spawn(command.args(["-c", SCRIPT]), signals, Some(reader))?;
        Ok(Self { id, input })
    }

    /// Ends it. Returns `None` if it can't tell, as on a system without `cat`.
    pub fn has_seen(self, signal: Signal) -> Option<bool> {
        match self.end()? {
            WaitStatus::Exited(_, 0) => Some(false),
            WaitStatus::Signaled(_, seen, _) => Some(seen == signal),
            _ => None,
        }
    }

    pub fn end(self) -> Option<WaitStatus> {
        drop(self.input);
        // SIGSTOP can't be blocked, and a stopped process would never end.
        let _ = nix::sys::signal::kill(self.id, Signal::SIGCONT);
        waitpid(self.id, None).ok()
    }
}
