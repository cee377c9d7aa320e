//! Runs the command on Unix so that a shell can't tell it from the command alone.
//!
//! The command shares our process group, and so the terminal. We block the signals that would end or stop us, and
//! install no handler for them, so one that `nohup` has ignored stays ignored in the command. From then on we follow
//! the command: we stop when it stops, and end as it ends.

use super::spawn::{SignalSetup, spawn};
use super::witness::Witness;
use nix::errno::Errno;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigSet, SigmaskHow, kill, raise};
use nix::unistd::Pid;
use rustix::process::{WaitOptions, waitpid};
use std::io;
use std::process::{Command, ExitCode};
use tokio::signal::unix::SignalKind;

/// Each reaches the command once, whether it was sent to us or to the process group.
const PASSED_ON: [Signal; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// The terminal sends these to the whole group, and the command decides whether to stop.
const STOPPING: [Signal; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];
/// Shells add this to the number of the signal that has ended a command.
const AFTER_A_SIGNAL: u8 = 128;

#[derive(Clone, Copy)]
pub enum CommandEnd {
    Exited(u8),
    /// By the signal of this number.
    Killed(i32),
}

pub struct Launcher {
    for_command: SignalSetup,
    for_witness: SignalSetup,
    awaited: SigSet,
}

impl Launcher {
    /// Blocks the signals. Later threads inherit that.
    pub fn before_any_thread() -> io::Result<Self> {
        let passed_on = SigSet::from_iter(PASSED_ON);
        let stopping = SigSet::from_iter(STOPPING);
        let awaited = passed_on | SIGCHLD;
        // With SIGXFSZ blocked, a write past the limit on file size fails like any other.
        let blocked = awaited | stopping | SIGXFSZ;
        Ok(Self {
            for_command: SignalSetup {
                blocked: blocked.thread_swap_mask(SigmaskHow::SIG_BLOCK)?,
                // Rust ignores it in every program.
                reset: SIGPIPE.into(),
            },
            for_witness: SignalSetup {
                blocked: stopping,
                reset: passed_on,
            },
            awaited,
        })
    }

    pub fn run(&self, command: &mut Command) -> io::Result<CommandEnd> {
        // Some systems drop a SIGCHLD that has no handler, though it is blocked.
        let _handler = tokio::signal::unix::signal(SignalKind::child())?;
        let mut witness = Witness::start(&self.for_witness).ok();
        let end = self.start(command).and_then(|child| {
            // Only now, so that the command keeps its own limit.
            let _ = rlimit::increase_nofile_limit(u64::MAX);
            self.wait_for(child, &mut witness)
        });
        witness.and_then(Witness::end);
        end
    }

    fn start(&self, command: &Command) -> io::Result<Pid> {
        match spawn(command, &self.for_command, None) {
            // A shell runs a script that has no `#!` line by itself.
            Err(error) if error.raw_os_error() == Some(Errno::ENOEXEC as i32) => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", r#"exec "$0" "$@""#]);
                shell.arg(command.get_program()).args(command.get_args());
                let added = command.get_envs();
                shell.envs(added.filter_map(|(name, value)| Some((name, value?))));
                spawn(&shell, &self.for_command, None)
            }
            outcome => outcome,
        }
    }

    fn wait_for(&self, child: Pid, witness: &mut Option<Witness>) -> io::Result<CommandEnd> {
        loop {
            let signal = self.awaited.wait()?;
            if signal == SIGCHLD {
                if let Some(end) = follow(child)? {
                    return Ok(end);
                }
                continue;
            }
            // The next one starts first, so that a signal right after this one has a witness too.
            let asked = std::mem::replace(witness, Witness::start(&self.for_witness).ok());
            let has_a_key = matches!(signal, SIGINT | SIGQUIT);
            let went_to_group = asked
                .and_then(|witness| witness.has_seen(signal))
                .unwrap_or(has_a_key);
            if !went_to_group {
                let _ = kill(child, signal);
            }
        }
    }
}

/// Stops for as long as the child is stopped, so that the shell gets its prompt back. Returns the child's end, if any.
fn follow(child: Pid) -> io::Result<Option<CommandEnd>> {
    let changes = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
    // nix's `waitpid` fails for a real-time signal, and the status is then lost.
    let id = rustix::process::Pid::from_raw(child.as_raw());
    let mut were_stopped = false;
    while let Some((_, status)) = waitpid(id, changes)? {
        if let Some(code) = status.exit_status() {
            return Ok(Some(CommandEnd::Exited(code as u8)));
        }
        if let Some(signal) = status.terminating_signal() {
            return Ok(Some(CommandEnd::Killed(signal)));
        }
        let Some(signal) = status.stopping_signal() else {
            return Ok(None);
        };
        take_default_action(signal.try_into()?)?;
        were_stopped = true;
    }
    if were_stopped {
        // Only we were told to go on.
        let _ = kill(child, SIGCONT);
    }
    Ok(None)
}

/// Lets a signal that we block stop or end us.
fn take_default_action(signal: Signal) -> nix::Result<()> {
    // It is raised while blocked, so that it and one that is pending already stop us only once.
    raise(signal)?;
    let only_this = SigSet::from(signal);
    only_this.thread_unblock()?;
    only_this.thread_block()
}

/// Ends us by the command's signal, if that was a request to end: a shell's loop goes on after Ctrl-C unless SIGINT
/// has ended its child. After a crash we only give the status, and so leave no core file.
pub fn end_like(end: CommandEnd) -> ExitCode {
    match end {
        CommandEnd::Exited(code) => code.into(),
        CommandEnd::Killed(number) => {
            if let Ok(signal @ (SIGINT | SIGTERM | SIGHUP)) = Signal::try_from(number) {
                let _ = take_default_action(signal);
            }
            AFTER_A_SIGNAL.saturating_add(number as u8).into()
        }
    }
}
