//! Reads the JSON values of a file: one value, an array of them, or JSON Lines.

use crate::cli::input;
use crate::json::JsonError;
use anyhow::{Context, Result, anyhow};
use indicatif::ProgressBar;
use serde_json::value::RawValue;
use std::io::{BufRead, BufReader, Read};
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

type Each<'e> = &'e mut dyn FnMut(Result<Record>) -> Result<()>;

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
    match opened.with_context(|| format!("can't read {name}")) {
        Ok(Some(rest)) => read_lines(start.chain(rest), &name, each),
        Ok(None) => match input::decode(&start).context(name.clone()) {
            Ok(text) => read_whole(&text, &name, each),
            Err(error) => each(Err(error)),
        },
        Err(error) => each(Err(error)),
    }
}

fn is_whole_object(line: &str) -> bool {
    line.starts_with('{') && JsonError::check(line).is_ok()
}

/// Reads the first lines into `start`. The very first may be one whose writing was interrupted.
fn starts_with_lines(reader: &mut impl BufRead, start: &mut Vec<u8>) -> std::io::Result<bool> {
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

fn read_lines(reader: impl BufRead, name: &str, each: Each) -> Result<()> {
    for (number, line) in (1..).zip(reader.split(b'\n')) {
        let line = match line {
            Ok(line) => line,
            Err(error) => return each(Err(anyhow!("can't read {name}: {error}"))),
        };
        let Ok(json) = str::from_utf8(&line).map(|line| line.trim_start_matches('\u{feff}')) else {
            each(Err(anyhow!(
                "{name}: line {number} is not UTF-8; save the file as UTF-8"
            )))?;
            continue;
        };
        match JsonError::check(json) {
            Ok(()) => each(Ok(Record {
                place: format!("{name}:{number}"),
                json,
            }))?,
            Err(_) if json.trim().is_empty() => {}
            Err(error) => each(Err(anyhow!(
                "{name}: not JSON at line {number}, column {}: {}",
                error.column(),
                error.cause()
            )))?,
        }
    }
    Ok(())
}

fn read_whole(text: &str, name: &str, each: Each) -> Result<()> {
    match JsonError::check(text) {
        Err(_) if text.lines().any(is_whole_object) => {
            return read_lines(text.as_bytes(), name, each);
        }
        Err(error) => return each(Err(error).context(name.to_owned())),
        Ok(()) => {}
    }
    let elements: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
    let values = match elements[..] {
        [] => vec![text.trim()],
        _ => elements.into_iter().map(RawValue::get).collect(),
    };
    let (mut line, mut counted) = (1, 0);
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
