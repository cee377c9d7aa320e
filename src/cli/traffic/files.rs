//! Finds the files to read.

use crate::cli::logs;
use anyhow::{Result, anyhow, ensure};
use std::path::{Path, PathBuf};

const LOG_ENDINGS: &[&str] = &[".jsonl", ".jsonl.zst"];
const ALL_ENDINGS: &[&str] = &[".jsonl", ".jsonl.zst", ".json", ".ndjson", ".har"];

#[derive(Clone, Copy)]
pub enum FileChoice<'p> {
    /// Files of any kind, and folders of them.
    Named(&'p [PathBuf]),
    /// The folders in which agents keep their logs.
    UsualLogs,
}

impl FileChoice<'_> {
    pub(super) fn files(self) -> Result<Vec<Result<PathBuf>>> {
        match self {
            Self::Named(paths) => Ok(paths.iter().flat_map(|path| named_by(path)).collect()),
            Self::UsualLogs => usual_logs(),
        }
    }
}

fn named_by(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let mut found = under(path, ALL_ENDINGS);
    if found.is_empty() {
        let folder = path.display();
        found.push(Err(anyhow!(
            "{folder}: no .json, .jsonl or .har file in this folder"
        )));
    }
    found
}

fn usual_logs() -> Result<Vec<Result<PathBuf>>> {
    let folders = logs::usual_folders();
    let present = folders.iter().filter(|folder| folder.is_dir());
    let found: Vec<_> = present
        .flat_map(|folder| under(folder, LOG_ENDINGS))
        .collect();
    let names: Vec<_> = folders
        .iter()
        .map(|folder| folder.to_string_lossy())
        .collect();
    ensure!(
        !found.is_empty(),
        "no log of Claude Code or Codex is in {}. Name the files to read, \
         or record some with `promptpress run --record traffic.jsonl -- COMMAND`",
        names.join(", ")
    );
    Ok(found)
}

fn under(folder: &Path, endings: &[&str]) -> Vec<Result<PathBuf>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
        // An agent may make its log before it has anything to write.
        let is_empty = entry.metadata().is_ok_and(|metadata| metadata.len() == 0);
        entry.file_type().is_file()
            && endings.iter().any(|ending| name.ends_with(ending))
            && !is_empty
            && !logs::is_beside_logs(entry.path())
    };
    let entries = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name();
    entries
        .into_iter()
        .filter(|entry| entry.as_ref().map_or(true, is_wanted))
        .map(|entry| Ok(entry?.into_path()))
        .collect()
}
