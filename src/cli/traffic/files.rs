//! Finds the files to read, and puts them in order.
//!
//! An agent may be writing to its folder meanwhile, and keeps other files there. Neither is a failure.

use super::records;
use crate::cli::input;
use crate::cli::logs::{self, LogStart};
use anyhow::{Result, anyhow, ensure};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const LOG_ENDINGS: &[&str] = &[".jsonl", ".jsonl.zst"];
const ALL_ENDINGS: &[&str] = &[".jsonl", ".jsonl.zst", ".json", ".ndjson", ".har"];

#[derive(Clone, Copy)]
pub enum FileChoice<'p> {
    /// Files of any kind, and folders of them.
    Named(&'p [PathBuf]),
    /// The folders in which agents keep their logs.
    DefaultLogs,
}

pub(super) struct FoundFile {
    pub path: PathBuf,
    /// It was found in a folder that holds agents' logs.
    pub is_among_logs: bool,
    log: Option<LogStart>,
}

impl FoundFile {
    fn new(path: PathBuf) -> Self {
        // A pipe can be read only once.
        let may_be_log = has_ending(&path, LOG_ENDINGS) && path.is_file();
        let first_record = may_be_log.then(|| records::first(&path)).flatten();
        Self {
            log: first_record.and_then(|record| LogStart::read(&path, &record)),
            is_among_logs: false,
            path,
        }
    }
}

impl FileChoice<'_> {
    pub(super) fn files(self) -> Result<Vec<Result<FoundFile>>> {
        let mut files = match self {
            Self::Named(paths) => paths.iter().flat_map(|path| named_by(path)).collect(),
            Self::DefaultLogs => default_logs()?,
        };
        logs::sort_parents_first(&mut files, |file| file.as_ref().ok()?.log?.thread);
        Ok(files)
    }
}

fn named_by(path: &Path) -> Vec<Result<FoundFile>> {
    if !path.is_dir() {
        return vec![Ok(FoundFile::new(path.to_owned()))];
    }
    let mut found = under(path, ALL_ENDINGS);
    if found.is_empty() {
        let folder = input::name(path);
        found.push(Err(anyhow!(
            "{folder}: no .json, .jsonl or .har file in this folder"
        )));
    }
    if found.iter().flatten().any(|file| file.log.is_some()) {
        mark_as_among_logs(&mut found);
    }
    found
}

fn default_logs() -> Result<Vec<Result<FoundFile>>> {
    let folders = logs::default_folders();
    let present = folders.iter().filter(|folder| folder.is_dir());
    let mut found: Vec<_> = present
        .flat_map(|folder| under(folder, LOG_ENDINGS))
        .collect();
    let names: Vec<_> = folders.iter().map(|folder| input::name(folder)).collect();
    ensure!(
        !found.is_empty(),
        "no log of Claude Code or Codex is in {}. Name the files to read, \
         or record some with `promptpress run --record traffic.jsonl --provider NAME -- COMMAND`",
        names.join(", ")
    );
    mark_as_among_logs(&mut found);
    Ok(found)
}

fn mark_as_among_logs(files: &mut [Result<FoundFile>]) {
    for file in files.iter_mut().flatten() {
        file.is_among_logs = true;
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_ascii_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
}

fn under(folder: &Path, endings: &[&str]) -> Vec<Result<FoundFile>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        // An agent may make its log before it has anything to write.
        let is_empty = entry.metadata().is_ok_and(|metadata| metadata.len() == 0);
        entry.file_type().is_file()
            && has_ending(entry.path(), endings)
            && !is_empty
            && !logs::is_beside_logs(entry.path())
    };
    let entries = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name();
    entries
        .into_iter()
        .filter(|entry| match entry {
            Ok(entry) => is_wanted(entry),
            Err(error) => may_hide_files(error, endings),
        })
        .map(|entry| Ok(FoundFile::new(entry?.into_path())))
        .collect()
}

/// A link back to a folder above hides none. Nor does an entry that has gone meanwhile, or a dead link by another name.
fn may_hide_files(error: &walkdir::Error, endings: &[&str]) -> bool {
    match (error.io_error(), error.path()) {
        (None, _) => false,
        (Some(_), Some(path)) if path.is_symlink() && !path.is_dir() => has_ending(path, endings),
        (Some(error), _) => error.kind() != ErrorKind::NotFound,
    }
}
