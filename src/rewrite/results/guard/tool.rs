//! What a tool's name says about it.

use super::access::Access;
use super::words::*;
use crate::base::chars::{identifier_words, lower_case};
use crate::json::offset_in;

#[derive(Clone, Copy)]
pub(crate) struct ToolKind {
    pub(super) by_name: Access,
    pub(super) path_use: PathUse,
    pub(super) searches: bool,
    pub(super) runs_commands: bool,
    pub(super) runs_programs: bool,
    /// It is known to put numbers before the lines of a file.
    pub(super) numbers_lines: bool,
    /// Given only a path, it gives all of that file. `tail_file` and `get_selection` don't.
    pub(super) reads_whole_files: bool,
    /// Only its arguments tell whether it gives a file, as for `fetch` and `call_tool`.
    pub(super) is_proxy: bool,
}

/// What a tool does with a path that it is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathUse {
    Reads,
    /// It runs, tests or describes it.
    Names,
    /// It lists the names in that folder.
    Lists,
    /// It asks a web server for it.
    Requests,
}

impl ToolKind {
    pub fn of(full_name: &str) -> Self {
        // An MCP server's name stands before the tool's own.
        let server_end = full_name
            .as_bytes()
            .windows(2)
            .rposition(|two| two == b"__");
        let name = &full_name[server_end.map_or(0, |at| at + "__".len())..];
        let lower = lower_case(name);
        let words: Vec<&str> = identifier_words(name)
            .map(|word| &lower[offset_in(name, word)..][..word.len()])
            .collect();
        let has = |test: fn(&str) -> bool| words.iter().any(|word| test(word));
        let is_running = |word: &str| matches!(word, "run" | "execute");
        let runs_programs = has(is_program_word)
            && (has(is_running) || words.iter().all(|word| is_program_word(word)));
        let mut kind = Self {
            by_name: Access::None,
            path_use: PathUse::of(&words),
            searches: has(is_search_word) && !has(is_verb),
            runs_commands: has(is_shell_word),
            runs_programs,
            numbers_lines: name == "Read" || name.starts_with("str_replace"),
            reads_whole_files: words.iter().all(|word| is_whole_file_word(word)),
            is_proxy: has(is_proxy_word),
        };
        // The server's name counts here, as in `mcp__clipboard__get`.
        kind.by_name = if names_editor_text(full_name) {
            Access::File
        } else {
            kind.access_by(&words)
        };
        kind
    }

    fn access_by(self, words: &[&str]) -> Access {
        let has = |test: fn(&str) -> bool| words.iter().any(|word| test(word));
        // `fs_get` reads a file, but `fs_directory_tree` does what `directory_tree` does.
        let tells_its_work =
            self.runs_commands || matches!(self.path_use, PathUse::Names | PathUse::Lists);
        let mut own_words = words
            .iter()
            .skip_while(|word| tells_its_work && is_server_prefix(word));
        let is_about_files =
            self.path_use != PathUse::Lists && own_words.any(|word| is_file_word(word));
        let is_about_text =
            has(is_verb) && words.iter().all(|word| is_verb(word) || is_text_word(word));
        let is_about_code = has(is_code_word) && !has(is_everyday_qualifier);
        let polls = has(is_stream_word)
            || (has(is_process_word) && has(is_poll_word))
            || matches!(words, ["process" | "poll" | "wait" | "await"]);
        // Another agent quotes the files that it has read.
        let asks_agent = matches!(words, ["task"] | [.., "agent"])
            || has(|word| matches!(word, "subagent" | "delegate"));
        if is_about_text
            || is_about_code
            || polls
            || asks_agent
            || (is_about_files && !self.searches)
        {
            Access::File
        } else if is_about_files || has(|word| matches!(word, "grep" | "rg" | "ripgrep")) {
            Access::Search
        } else if self.runs_programs {
            Access::Run
        } else if has(is_document_word) && !self.searches && !has(is_browser_word) {
            Access::Document
        } else {
            Access::None
        }
    }
}

pub(super) fn names_editor_text(name: &str) -> bool {
    identifier_words(name).any(|word| is_editor_word(&lower_case(word)))
}

impl PathUse {
    fn of(words: &[&str]) -> Self {
        let has = |test: fn(&str) -> bool| words.iter().any(|word| test(word));
        let lists_folder = has(|word| matches!(word, "list" | "ls"))
            && has(|word| matches!(word, "dir" | "directory" | "folder"));
        if has(is_verb) {
            Self::Reads
        } else if lists_folder || matches!(words, [.., "tree"]) {
            Self::Lists
        } else if has(is_path_user_word) {
            Self::Names
        } else if has(is_web_word) {
            Self::Requests
        } else {
            Self::Reads
        }
    }
}
