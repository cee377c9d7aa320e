//! Reads request bodies and recorded exchanges from files and folders, as JSON, a JSON array or JSON Lines.

use crate::input;
use anyhow::{Context, Result, anyhow};
use promptpress::JsonError;
use serde_json::value::RawValue;
use std::path::{Path, PathBuf};

/// One JSON value of a file.
pub struct Record {
    /// The file and line.
    pub place: String,
    pub json: String,
}

/// The files that the paths name: themselves, or the `.json`, `.jsonl` and `.ndjson` files under a folder.
pub fn files(paths: &[PathBuf]) -> Vec<Result<PathBuf>> {
    let is_json = |path: &Path| {
        path.extension().is_some_and(|ending| {
            ["json", "jsonl", "ndjson"]
                .iter()
                .any(|known| ending.eq_ignore_ascii_case(known))
        })
    };
    let under = |folder: &PathBuf| -> Vec<Result<PathBuf>> {
        let entries = walkdir::WalkDir::new(folder)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let wanted =
            |entry: &walkdir::DirEntry| entry.file_type().is_file() && is_json(entry.path());
        let found: Vec<_> = entries
            .filter(|entry| entry.as_ref().map_or(true, wanted))
            .map(|entry| Ok(entry?.into_path()))
            .collect();
        if found.is_empty() {
            vec![Err(anyhow!(
                "{}: no .json or .jsonl file in this folder",
                folder.display()
            ))]
        } else {
            found
        }
    };
    paths
        .iter()
        .flat_map(|path| {
            if path.is_dir() {
                under(path)
            } else {
                vec![Ok(path.clone())]
            }
        })
        .collect()
}

/// A file's records. A bad line is an error of its own, and the others are still read.
pub fn read(path: &Path) -> Vec<Result<Record>> {
    let (name, text) = match input::read_text(path) {
        Ok(text) => (input::name(path), text),
        Err(error) => return vec![Err(error)],
    };
    let Err(error) = JsonError::check(&text) else {
        let list: Option<Vec<&RawValue>> = serde_json::from_str(&text)
            .ok()
            .filter(|list: &Vec<_>| !list.is_empty());
        let values = list.map_or(vec![text.trim()], |list| {
            list.into_iter().map(RawValue::get).collect()
        });
        let (mut line, mut counted) = (1, 0);
        let record = |json: &str| {
            let start = json.as_ptr().addr() - text.as_ptr().addr();
            line += text[std::mem::replace(&mut counted, start)..start]
                .matches('\n')
                .count();
            Ok(Record {
                place: format!("{name}:{line}"),
                json: json.to_owned(),
            })
        };
        return values.into_iter().map(record).collect();
    };
    let lines = || {
        text.lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
    };
    if !lines().any(|(line, _)| line.starts_with('{') && JsonError::check(line).is_ok()) {
        return vec![Err(error).context(name)];
    }
    let record = |(line, number): (&str, usize)| match JsonError::check(line) {
        Ok(()) => Ok(Record {
            place: format!("{name}:{number}"),
            json: line.to_owned(),
        }),
        Err(error) => Err(anyhow!(
            "{name}: not JSON at line {number}, column {}: {}",
            error.column(),
            error.cause()
        )),
    };
    lines().map(record).collect()
}
