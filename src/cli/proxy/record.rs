//! `--record`: appends each exchange to a file as one line of JSON.

use super::budget::Claim;
use super::secrets;
use crate::cli::gains::Effects;
use crate::cli::traffic::{RECORDING_VERSION, write_effects, write_findings};
use crate::cut::Findings;
use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{HeaderName, header, response};
use serde_json::json;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_WAITING_LINES: usize = 1024;
/// No further line waits for the disk while this many bytes do.
const MAX_WAITING_BYTES: usize = 128 << 20;
/// Lines up to this size go to the file in one write, so that processes can share it.
const WRITE_BYTES: usize = 4 << 20;
const TELLING_BYTES: u64 = 64;
const RECORDING_KEYS: [&str; 7] = [
    "duration_ms",
    "version",
    "time",
    "path",
    "request",
    "status",
    "response",
];

/// One thread writes all lines, so that they never mix and no request waits for the disk.
pub struct ExchangeRecorder {
    lines: SyncSender<RecorderOrder>,
    writer: Mutex<Option<JoinHandle<()>>>,
    waiting_bytes: Arc<AtomicUsize>,
    fell_behind: Once,
}

enum RecorderOrder {
    Write(Box<Line>),
    /// Open the file by its name again, since it may have been rotated.
    Reopen,
    Finish,
}

struct Line {
    time: jiff::Timestamp,
    duration: Duration,
    path: String,
    request: Bytes,
    sent: Option<Bytes>,
    head: Option<ResponseFacts>,
    response: Vec<u8>,
    findings: Findings,
    effects: Effects,
}

impl Line {
    fn bytes(&self) -> usize {
        self.request.len() + self.sent.as_ref().map_or(0, Bytes::len) + self.response.len()
    }
}

struct ResponseFacts {
    status: u16,
    content_type: Option<String>,
    encoding: Option<String>,
}

/// An exchange under way. It is written when its last clone is dropped.
#[derive(Clone)]
pub struct RecordDraft(Arc<Mutex<OpenLine>>);

struct OpenLine {
    recorder: Arc<ExchangeRecorder>,
    began: Instant,
    line: Option<Line>,
    /// The room that the request takes, which is held for as long as this is.
    _claim: Arc<Claim>,
}

impl ExchangeRecorder {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let file =
            open_private(path).with_context(|| format!("can't record to {}", path.display()))?;
        let (lines, received) = sync_channel(MAX_WAITING_LINES);
        let waiting_bytes = Arc::new(AtomicUsize::new(0));
        let waiting = Arc::clone(&waiting_bytes);
        let path = path.to_owned();
        let writer = std::thread::spawn(move || write_lines(&path, file, received, &waiting));
        Ok(Arc::new(Self {
            lines,
            writer: Mutex::new(Some(writer)),
            waiting_bytes,
            fell_behind: Once::new(),
        }))
    }

    /// `path` has no query, which may hold a key.
    pub fn begin(self: &Arc<Self>, path: &str, request: Bytes, claim: Arc<Claim>) -> RecordDraft {
        let line = Line {
            time: jiff::Timestamp::now(),
            duration: Duration::ZERO,
            path: path.to_owned(),
            request,
            sent: None,
            head: None,
            response: Vec::new(),
            findings: Findings::default(),
            effects: Effects::default(),
        };
        RecordDraft(Arc::new(Mutex::new(OpenLine {
            recorder: Arc::clone(self),
            began: Instant::now(),
            line: Some(line),
            _claim: claim,
        })))
    }

    fn queue(&self, line: Line) {
        let bytes = line.bytes();
        let has_room = self.waiting_bytes.fetch_add(bytes, Relaxed) < MAX_WAITING_BYTES;
        if !has_room
            || self
                .lines
                .try_send(RecorderOrder::Write(Box::new(line)))
                .is_err()
        {
            self.waiting_bytes.fetch_sub(bytes, Relaxed);
            self.fell_behind.call_once(|| {
                tracing::warn!("the recording's disk is too slow, so some exchanges are left out")
            });
        }
    }

    /// It waits if the disk is far behind.
    pub fn reopen(&self) {
        let _ = self.lines.send(RecorderOrder::Reopen);
    }

    /// Waits until all finished exchanges are written.
    pub fn finish(&self) {
        let writer = self
            .writer
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        if let (Ok(()), Some(writer)) = (self.lines.send(RecorderOrder::Finish), writer) {
            let _ = writer.join();
        }
    }
}

impl RecordDraft {
    fn edit(&self, change: impl FnOnce(&mut Line)) {
        let mut open: MutexGuard<OpenLine> = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.line.as_mut().map(change);
    }

    /// The server's count is that of the rewritten body, so verdicts need it too.
    pub fn record_sent(&self, body: Bytes) {
        self.edit(|line| {
            line.sent = Some(body).filter(|body| *body != line.request);
            // Only the last attempt is recorded.
            line.head = None;
            line.response = Vec::new();
        });
    }

    pub fn record_head(&self, head: &response::Parts) {
        let text = |name: HeaderName| Some(head.headers.get(name)?.to_str().ok()?.to_owned());
        let facts = ResponseFacts {
            status: head.status.as_u16(),
            content_type: text(header::CONTENT_TYPE),
            encoding: text(header::CONTENT_ENCODING),
        };
        self.edit(|line| line.head = Some(facts));
    }

    pub fn record_chunk(&self, chunk: &[u8]) {
        self.edit(|line| {
            line.response
                .extend(chunk.iter().take(MAX_RESPONSE_BYTES - line.response.len()))
        });
    }

    /// Records a response of ours, unless the server has answered.
    pub fn record_own_response(&self, head: &response::Parts, body: &[u8]) {
        let mut is_answered = false;
        self.edit(|line| is_answered = line.head.is_some());
        if !is_answered {
            self.record_head(head);
            self.record_chunk(body);
        }
    }

    pub fn record_findings(&self, findings: Findings, effects: Effects) {
        self.edit(|line| {
            line.findings = findings;
            line.effects = effects;
        });
    }
}

impl Drop for OpenLine {
    fn drop(&mut self) {
        if let Some(line) = self.line.take() {
            let duration = self.began.elapsed();
            self.recorder.queue(Line { duration, ..line });
        }
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).append(true).create(true);
    if path.is_file() && !may_be_recording(&File::open(path)?)? {
        return Err(io::Error::other("it holds something else than a recording"));
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
        const OWNER_ONLY: u32 = 0o600;
        let file = options.mode(OWNER_ONLY).open(path)?;
        if file.metadata()?.is_file() {
            file.set_permissions(PermissionsExt::from_mode(OWNER_ONLY))?;
        }
        Ok(file)
    }
    #[cfg(not(unix))]
    options.open(path)
}

/// Whether it is empty, or starts like a line of ours or of the user's own making.
fn may_be_recording(file: &File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(TELLING_BYTES).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let first_key = start
        .trim_start_matches(['\u{feff}', '\r', '\n'])
        .split(':')
        .next()
        .unwrap_or_default()
        .trim_end();
    Ok(RECORDING_KEYS
        .iter()
        .any(|key| format!("{{\"{key}\"").starts_with(first_key))
        && first_key != "{")
}

fn write_lines(
    path: &Path,
    mut file: File,
    orders: Receiver<RecorderOrder>,
    waiting_bytes: &AtomicUsize,
) {
    let mut has_warned = false;
    for order in orders {
        let line = match order {
            RecorderOrder::Write(line) => *line,
            RecorderOrder::Finish => return,
            RecorderOrder::Reopen => {
                match open_private(path) {
                    Ok(new) => (file, has_warned) = (new, false),
                    Err(error) => tracing::warn!(
                        "can't open the recording anew, so it goes on in the old file: {error}"
                    ),
                }
                continue;
            }
        };
        let bytes = line.bytes();
        let outcome = write_line(&file, line);
        waiting_bytes.fetch_sub(bytes, Relaxed);
        if let Err(error) = outcome
            && !std::mem::replace(&mut has_warned, true)
        {
            tracing::warn!(
                "can't write the recording: {error}. Requests go on, and are recorded again when it can"
            );
        }
    }
}

/// Whether a write has been interrupted, in this process or an earlier one.
fn ends_in_mid_line(mut file: &File) -> bool {
    let mut last = [0];
    let is_file = file.metadata().is_ok_and(|metadata| metadata.is_file());
    is_file
        && file.seek(SeekFrom::End(-1)).is_ok()
        && file.read_exact(&mut last).is_ok()
        && last != *b"\n"
}

fn write_line(file: &File, line: Line) -> io::Result<()> {
    let mut facts = json!({
        "time": format!("{:.3}", line.time),
        "duration_ms": line.duration.as_millis() as u64,
        "path": line.path,
    });
    let mut bodies = vec![("request", String::from_utf8_lossy(&line.request))];
    bodies.extend(
        line.sent
            .as_deref()
            .map(|sent| ("sent", String::from_utf8_lossy(sent))),
    );
    if let Some(head) = line.head {
        facts["status"] = head.status.into();
        bodies.extend(
            head.content_type
                .map(|kind| ("response_content_type", kind.into())),
        );
        bodies.extend(
            head.encoding
                .map(|encoding| ("response_content_encoding", encoding.into())),
        );
        bodies.push(match str::from_utf8(&line.response) {
            Ok(text) => ("response", text.into()),
            Err(_) => (
                "response_base64",
                BASE64_STANDARD.encode(&line.response).into(),
            ),
        });
    }
    write_findings(line.findings, &mut facts);
    write_effects(line.effects, &mut facts);
    secrets::redact(
        bodies
            .iter_mut()
            .filter(|(key, _)| matches!(*key, "request" | "sent" | "response"))
            .map(|(_, text)| text),
    );
    let mut out = BufWriter::with_capacity(WRITE_BYTES, file);
    let mut write = || {
        let line_break = if ends_in_mid_line(file) { "\n" } else { "" };
        // The first key tells a recording from another file.
        write!(out, "{line_break}{{\"version\":{RECORDING_VERSION}")?;
        for (key, value) in facts.as_object().into_iter().flatten() {
            write!(out, ",\"{key}\":{value}")?;
        }
        for (key, text) in &bodies {
            write!(out, ",\"{key}\":")?;
            serde_json::to_writer(&mut out, text)?;
        }
        out.write_all(b"}\n")?;
        out.flush()
    };
    let outcome = write();
    // Dropping it whole would try a failed write again.
    let _ = out.into_parts();
    outcome
}
