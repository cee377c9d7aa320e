//! Under `promptpress run`, a command takes signals, stops and ends as it does alone.

use crate::wrapping::script;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdout, Command, Stdio};

/// Keeps a shell alive for a minute at most, in steps between which it runs its traps.
const IDLE: &str = "n=0; while [ $((n += 1)) -lt 1200 ]; do sleep 0.05; done";

/// `run` in a process group of its own, as a shell starts it.
struct Job {
    id: Pid,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Job {
    /// The shell that starts it runs `before` first.
    #[expect(clippy::zombie_processes, reason = "`wait` takes its status")]
    fn after(before: &str, command: &[&str]) -> Self {
        let mut child = Command::new("sh")
            .args(["-c", &format!("{before}\nexec \"$@\""), "sh"])
            .args([env!("CARGO_BIN_EXE_promptpress"), "run", "--"])
            .args(command)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("OPENAI_BASE_URL", "http://127.0.0.1:9")
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            id: Pid::from_raw(child.id() as i32),
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
        }
    }

    fn of(script: &str) -> Self {
        Self::after("", &["sh", "-c", script])
    }

    fn line(&mut self) -> Option<String> {
        self.lines.next().map(Result::unwrap)
    }

    fn expect(&mut self, line: &str) {
        assert_eq!(self.line().as_deref(), Some(line));
    }

    fn signal_run_alone(&self, signal: Signal) {
        kill(self.id, signal).unwrap();
    }

    fn wait(&self) -> WaitStatus {
        waitpid(self.id, Some(WaitPidFlag::WUNTRACED)).unwrap()
    }
}

#[test]
fn a_signal_reaches_the_command_once_whether_it_goes_to_run_or_to_the_group() {
    let mut job = Job::of(&format!(
        "trap 'echo signal' USR1; trap 'exit 9' TERM; echo ready; {IDLE}"
    ));
    job.expect("ready");
    job.signal_run_alone(SIGUSR1);
    job.expect("signal");

    // While `run` is stopped, a second signal from it can't merge with the first.
    job.signal_run_alone(SIGSTOP);
    assert_eq!(job.wait(), WaitStatus::Stopped(job.id, SIGSTOP));
    killpg(job.id, SIGUSR1).unwrap();
    job.expect("signal");
    job.signal_run_alone(SIGCONT);
    job.signal_run_alone(SIGTERM);
    assert_eq!(job.line(), None);
    assert_eq!(job.wait(), WaitStatus::Exited(job.id, 9));
}

#[test]
fn an_ignored_signal_stays_ignored_and_no_other_becomes_so() {
    let mut job = Job::after("trap '' HUP", &["sh", "-c", "kill -HUP 0; echo alive"]);
    job.expect("alive");
    assert_eq!(job.wait(), WaitStatus::Exited(job.id, 0));

    let job = Job::of("kill -PIPE $$");
    assert_eq!(job.wait(), WaitStatus::Exited(job.id, 128 + SIGPIPE as i32));
}

#[test]
fn a_signal_that_ends_the_command_ends_run_too() {
    let job = Job::of("kill -TERM $$");
    assert_eq!(job.wait(), WaitStatus::Signaled(job.id, SIGTERM, false));
}

#[cfg(target_os = "linux")]
#[test]
fn a_real_time_signal_gives_its_status_too() {
    let job = Job::of("kill -40 $$");
    assert_eq!(job.wait(), WaitStatus::Exited(job.id, 128 + 40));
}

#[test]
fn it_stops_when_the_command_stops_and_only_then() {
    for (target, signal) in [("$$", SIGTSTP), ("0", SIGTSTP), ("$$", SIGSTOP)] {
        let mut job = Job::of(&format!("kill -{} {target}; echo again", signal as i32));
        assert_eq!(job.wait(), WaitStatus::Stopped(job.id, signal));
        job.signal_run_alone(SIGCONT);
        job.expect("again");
        assert_eq!(job.wait(), WaitStatus::Exited(job.id, 0));
    }
    let job = Job::of("trap '' TSTP; kill -TSTP 0");
    assert_eq!(job.wait(), WaitStatus::Exited(job.id, 0));
}

#[test]
fn a_script_without_a_first_line_runs_as_in_a_shell() {
    let path = script("plain", "echo \"$1\" ${NO_PROXY}");
    let mut job = Job::after("", &[&path, "a  b"]);
    job.expect("a  b 127.0.0.1");
    assert_eq!(job.wait(), WaitStatus::Exited(job.id, 0));
}
