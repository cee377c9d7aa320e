//! Where the agents keep their logs.

use std::env;
use std::path::{Path, PathBuf};

/// Each of these may not exist.
pub fn default_folders() -> Vec<PathBuf> {
    let home = |variable: &str, default: &str| {
        let named = env::var_os(variable).filter(|folder| !folder.is_empty());
        named
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(default)))
    };
    let claude = home("CLAUDE_CONFIG_DIR", ".claude").map(|home| home.join("projects"));
    let codex = home("CODEX_HOME", ".codex")
        .into_iter()
        .flat_map(|home| ["sessions", "archived_sessions"].map(|folder| home.join(folder)));
    claude.into_iter().chain(codex).collect()
}

/// Claude Code keeps indexes and tools' long results among its logs.
pub fn is_beside_logs(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name == "sessions-index.json"
        || name.ends_with(".meta.json")
        || file
            .parent()
            .is_some_and(|folder| folder.ends_with("tool-results"))
}
