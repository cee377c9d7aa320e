//! Starts a process with a signal mask of its own. `Command::spawn` would give it ours, in which signals are blocked.

use nix::libc::STDIN_FILENO;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp};
use nix::sys::signal::SigSet;
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::io::{self, PipeReader};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

/// How a new process takes signals. Any other that we ignore, it ignores too.
pub struct SignalSetup {
    pub blocked: SigSet,
    /// These get their default action.
    pub reset: SigSet,
}

/// It takes the program, the arguments and the added variables of `command`. Without `input`, it has our streams.
pub fn spawn(
    command: &Command,
    signals: &SignalSetup,
    input: Option<PipeReader>,
) -> io::Result<Pid> {
    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_sigmask(&signals.blocked)?;
    attributes.set_sigdefault(&signals.reset)?;
    attributes.set_flags(
        PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF,
    )?;
    let mut actions = PosixSpawnFileActions::init()?;
    if let Some(input) = &input {
        actions.add_dup2(input.as_raw_fd(), STDIN_FILENO)?;
    }

    let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
    let added = command.get_envs();
    variables.extend(added.filter_map(|(name, value)| Some((name.into(), value?.into()))));
    let environment = variables
        .into_iter()
        .map(|(name, value)| c_string(&[name, value].join(OsStr::new("="))))
        .collect::<io::Result<Vec<_>>>()?;
    let words = std::iter::once(command.get_program())
        .chain(command.get_args())
        .map(c_string)
        .collect::<io::Result<Vec<_>>>()?;
    Ok(posix_spawnp(
        &words[0],
        &actions,
        &attributes,
        &words,
        &environment,
    )?)
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_bytes())?)
}
