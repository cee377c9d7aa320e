use super::access::Access;
use super::words::*;
use crate::chars::{identifier_words, lower_case};
use crate::json::offset_in;

/// What a tool's name says about it.
#[derive(Clone, Copy)]
pub(crate) struct ToolKind {
    pub(super) by_name: Access,
    pub(super) searches: bool,
    pub(super) runs_commands: bool,
    /// It lists, runs or tests the paths that it is given.
    pub(super) only_names_paths: bool,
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
        let searches = has(is_search_word) && !has(is_verb);
        let is_about_files = has(is_file_word);
        let is_about_text =
            has(is_verb) && words.iter().all(|word| is_verb(word) || is_text_word(word));
        let is_about_code = has(is_code_word) && !has(is_everyday_qualifier);
        let polls = has(is_stream_word)
            || (has(is_process_word) && has(is_poll_word))
            || matches!(words[..], ["process" | "poll" | "wait" | "await"]);
        let by_name = if is_about_text || is_about_code || polls || (is_about_files && !searches) {
            Access::File
        } else if is_about_files || has(|word| matches!(word, "grep" | "rg" | "ripgrep")) {
            Access::Search
        } else if has(is_document_word) && !searches && !has(is_browser_word) {
            Access::Document
        } else {
            Access::None
        };
        Self {
            by_name,
            searches,
            runs_commands: has(is_shell_word),
            only_names_paths: has(is_path_user_word) && !has(is_verb),
        }
    }
}
