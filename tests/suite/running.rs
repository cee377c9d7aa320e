//! The proxy as a process of its own, on a free loopback port.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread::JoinHandle;

pub struct Proxy {
    pub address: String,
    child: Child,
    log: Option<JoinHandle<String>>,
}

impl Proxy {
    /// Before a stand-in that is no Ollama, and is to get no call but the test's own.
    pub fn start(upstream: &str, flags: &[&str]) -> Self {
        Self::spawn(Self::command("", upstream, flags).args(["--server", "generic"]))
    }

    /// `setup` is a line of shell, such as `ulimit -n 32`, that runs first.
    pub fn command(setup: &str, upstream: &str, flags: &[&str]) -> Command {
        // The load test is several times faster with a release build.
        let program = std::env::var("PROMPTPRESS_PROGRAM");
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("{setup}\nexec \"$0\" \"$@\"")])
            .arg(
                program
                    .as_deref()
                    .unwrap_or(env!("CARGO_BIN_EXE_promptpress")),
            )
            .args(["proxy", "--listen", "127.0.0.1:0", "--upstream", upstream])
            .args(flags);
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command
    }

    pub fn spawn(command: &mut Command) -> Self {
        let (mut proxy, mut output) = Self::spawn_unread(command);
        proxy.log = Some(std::thread::spawn(move || {
            let mut log = String::new();
            output.read_to_string(&mut log).map(|_| log).unwrap()
        }));
        proxy
    }

    /// Reads only the first line of its log.
    pub fn spawn_unread(command: &mut Command) -> (Self, BufReader<ChildStderr>) {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (mut output, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        output.read_line(&mut line).unwrap();
        let rest = line.split_once("listening on http://").expect(&line).1;
        let address = rest.split(['"', '\n']).next().unwrap().to_owned();
        (
            Self {
                address,
                child,
                log: None,
            },
            output,
        )
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn at(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn signal(&self) {
        self.send_signal("TERM");
    }

    pub fn send_signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Waits for it to end well, and returns its log.
    pub fn finish(mut self) -> String {
        assert!(self.child.wait().unwrap().success());
        self.log
            .take()
            .map(|log| log.join().unwrap())
            .unwrap_or_default()
    }

    pub fn stop(self) -> String {
        self.signal();
        self.finish()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
