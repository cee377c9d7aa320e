//! Reads the JSON values of a file: one value, an array of them, or JSON Lines.

use crate::cli::input;
use crate::json::JsonError;
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

/// A file is taken for JSON Lines if one of so many first lines is a whole object.
const TELLING_LINES: usize = 16;
const BUFFER_BYTES: usize = 1 << 16;

/// One JSON value of a file.
pub struct Record<'j> {
    /// The file and line.
    pub place: String,
    pub json: &'j str,
}

/// Why a line, or the rest of a file, gives no record.
pub enum Flaw {
    /// It is not JSON, or not UTF-8.
    Malformed(Error),
    /// The file ends within a row, as one does that is still being written.
    Unfinished(Error),
    /// The file does not exist.
    Missing(Error),
    Unreadable(Error),
}

impl Flaw {
    fn of_reading(name: &str, error: io::Error) -> Self {
        let flaw = match error.kind() {
            ErrorKind::NotFound => Self::Missing,
            // zstd's frame has no end yet.
            ErrorKind::UnexpectedEof => Self::Unfinished,
            _ => Self::Unreadable,
        };
        flaw(anyhow!("can't read {name}: {error}"))
    }

    /// `text` is the line, or the whole file, that the error is about.
    fn of_text(text: &[u8], error: Error) -> Self {
        if is_start_of_row(text) {
            Self::Unfinished(error)
        } else {
            Self::Malformed(error)
        }
    }
}

/// Whether it is one line of JSON that goes wrong only at its end.
fn is_start_of_row(text: &[u8]) -> bool {
    text.starts_with(b"{")
        && !text.contains(&b'\n')
        && serde_json::from_slice::<IgnoredAny>(text)
            .is_err_and(|error| error.is_eof() || error.column() >= text.len())
}

type Each<'e> = &'e mut dyn FnMut(Result<Record, Flaw>) -> Result<()>;

/// The first record of a file, if it has one.
pub fn first(path: &Path) -> Option<String> {
    let mut first = None;
    let _stopped = read(path, &ProgressBar::hidden(), &mut |record| {
        first = record.ok().map(|record| record.json.to_owned());
        ensure!(first.is_none(), "the rest is not needed");
        Ok(())
    });
    first
}

/// Gives a file's records to `each`, and stops only if that fails. A bad line is an error of its own.
/// JSON Lines in UTF-8 are read a line at a time, and any other file whole.
pub fn read(path: &Path, progress: &ProgressBar, each: Each) -> Result<()> {
    let name = input::name(path);
    let mut start = Vec::new();
    let opened = input::open(path).and_then(|file| {
        let mut file: Box<dyn Read> = Box::new(progress.wrap_read(file));
        if path.extension().is_some_and(|ending| ending == "zst") {
            file = Box::new(zstd::Decoder::new(file)?);
        }
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
        let has_lines = starts_with_lines(&mut reader, &mut start)?;
        if !has_lines {
            reader.read_to_end(&mut start)?;
        }
        Ok(has_lines.then_some(reader))
    });
    match opened {
        Ok(Some(rest)) => read_lines(start.chain(rest), &name, each),
        Ok(None) => match input::decode(&start).context(name.clone()) {
            Ok(text) => read_whole(&text, &name, each),
            Err(error) => each(Err(Flaw::of_text(&start, error))),
        },
        Err(error) => each(Err(Flaw::of_reading(&name, error))),
    }
}

fn is_whole_object(line: &str) -> bool {
    line.starts_with('{') && JsonError::check(line).is_ok()
}

/// Reads the first lines into `start`. The very first may be one whose writing was interrupted.
fn starts_with_lines(reader: &mut impl BufRead, start: &mut Vec<u8>) -> io::Result<bool> {
    for _ in 0..TELLING_LINES {
        let from = start.len();
        reader.read_until(b'\n', start)?;
        let Ok(line) = input::decode(&start[from..]) else {
            continue;
        };
        let is_utf16 = start[..start.len().min(4)].contains(&0);
        // A value that starts at the margin and goes on, as in an array with an element on each line.
        if is_utf16 || line.starts_with('[') || line.trim_end() == "{" {
            break;
        }
        if is_whole_object(&line) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn read_lines(mut reader: impl BufRead, name: &str, each: Each) -> Result<()> {
    let mut line = Vec::new();
    for number in 1u64.. {
        line.clear();
        if let Err(error) = reader.read_until(b'\n', &mut line) {
            return each(Err(Flaw::of_reading(name, error)));
        }
        match json_in(&line, name, number) {
            Ok(Some(json)) => each(Ok(Record {
                place: format!("{name}:{number}"),
                json,
            }))?,
            Ok(None) => {}
            Err(error) => each(Err(Flaw::of_text(&line, error)))?,
        }
        // What is appended from now on is the rest of this line.
        if !line.ends_with(b"\n") {
            break;
        }
    }
    Ok(())
}

/// `None` for a blank line.
fn json_in<'l>(line: &'l [u8], name: &str, number: u64) -> Result<Option<&'l str>> {
    let Ok(line) = str::from_utf8(line.strip_suffix(b"\n").unwrap_or(line)) else {
        bail!("{name}: line {number} is not UTF-8; save the file as UTF-8");
    };
    let json = line.trim_start_matches('\u{feff}');
    match JsonError::check(json) {
        Ok(()) => Ok(Some(json)),
        Err(_) if json.trim().is_empty() => Ok(None),
        Err(error) => bail!(
            "{name}: not JSON at line {number}, column {}: {}",
            error.column(),
            error.cause()
        ),
    }
}

fn read_whole(text: &str, name: &str, each: Each) -> Result<()> {
    match JsonError::check(text) {
        Err(_) if text.lines().any(is_whole_object) => {
            return read_lines(text.as_bytes(), name, each);
        }
        Err(error) => {
            let error = Error::new(error).context(name.to_owned());
            return each(Err(Flaw::of_text(text.as_bytes(), error)));
        }
        Ok(()) => {}
    }
    let elements: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
    let values = match elements[..] {
        [] => vec![text.trim()],
        _ => elements.into_iter().map(RawValue::get).collect(),
    };
    let mut line = 1;
    let mut counted = 0;
    values.into_iter().try_for_each(|json| {
        let start = json.as_ptr().addr() - text.as_ptr().addr();
        line += text[std::mem::replace(&mut counted, start)..start]
            .matches('\n')
            .count();
        each(Ok(Record {
            place: format!("{name}:{line}"),
            json,
        }))
    })
}

#[test]
fn a_row_may_be_unfinished_at_any_byte() {
    let row = r#"{"a":[-1.5e+3,true,null],"é":"\u00e9\n"}"#.as_bytes();
    assert!((1..row.len()).all(|end| is_start_of_row(&row[..end])));
    for text in ["{}", "{\"a\n", "{}\r{}\r", "{oops, and more"] {
        assert!(!is_start_of_row(text.as_bytes()), "{text}");
    }
}
