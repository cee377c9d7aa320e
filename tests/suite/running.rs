//! The proxy as a process of its own, on a free loopback port.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

pub struct Proxy {
    pub address: String,
    child: Child,
    log: Option<JoinHandle<String>>,
}

impl Proxy {
    pub fn start(upstream: &str, flags: &[&str]) -> Self {
        // The load test is several times faster with a release build.
        let program = std::env::var("PROMPTPRESS_PROGRAM");
        let mut command = Command::new(
            program
                .as_deref()
                .unwrap_or(env!("CARGO_BIN_EXE_promptpress")),
        );
        command
            .args(["proxy", "--listen", "127.0.0.1:0", "--upstream", upstream])
            .args(flags);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (mut output, mut log) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        output.read_line(&mut log).unwrap();
        let address = log
            .split_once("listening on http://")
            .expect(&log)
            .1
            .trim()
            .to_owned();
        let log = std::thread::spawn(move || output.read_to_string(&mut log).map(|_| log).unwrap());
        Self {
            address,
            child,
            log: Some(log),
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn at(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn signal(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -TERM {}", self.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Waits for it to end well, and returns its log.
    pub fn finish(mut self) -> String {
        assert!(self.child.wait().unwrap().success());
        self.log.take().unwrap().join().unwrap()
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
