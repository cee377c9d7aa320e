//! Where the log goes.

use clap::ValueEnum;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};

/// Past this many lines that standard error has not taken, further ones are dropped.
const MAX_WAITING_LINES: usize = 16_384;
const MAX_KEPT_WARNINGS: usize = 3;

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// A thread of its own writes the log, so that a reader who stalls holds up no request. Dropping the
/// guard waits a moment for the last lines.
pub fn start(format: LogFormat) -> WorkerGuard {
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_WAITING_LINES)
        .finish(std::io::stderr());
    let log = tracing_subscriber::fmt()
        .with_writer(writer)
        .with_target(false)
        .log_internal_errors(false);
    match format {
        LogFormat::Text => log.init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
    guard
}

/// The first few warnings, each once.
#[derive(Debug, Default)]
pub struct KeptWarnings(Mutex<Vec<String>>);

impl KeptWarnings {
    pub fn lines(&self) -> Vec<String> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

/// The log writes a whole line at a time.
impl Write for &KeptWarnings {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes).trim().to_owned();
        let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if lines.len() < MAX_KEPT_WARNINGS && !lines.contains(&line) {
            lines.push(line);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts a log that writes nothing.
pub fn keep_warnings() -> Arc<KeptWarnings> {
    let warnings = Arc::<KeptWarnings>::default();
    tracing_subscriber::fmt()
        .with_writer(Arc::clone(&warnings))
        .with_max_level(tracing::Level::WARN)
        .with_target(false)
        .with_level(false)
        .without_time()
        .init();
    warnings
}
