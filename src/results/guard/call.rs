//! Tells by its call that a result holds file text. In doubt it does: the loss is a few tokens.

use super::access::Access;
use super::shell::{self, FileName};
use crate::chars::identifier_words;
use crate::json::{Kind, Tape, Value, offset_in};
use std::borrow::Cow;

/// What a tool's name says about it.
#[derive(Clone, Copy)]
pub(crate) struct ToolKind {
    by_name: Access,
    searches: bool,
    runs_commands: bool,
}

impl ToolKind {
    pub fn of(name: &str) -> Self {
        // An MCP server's name stands before the tool's own.
        let name = name.rsplit("__").next().unwrap_or(name);
        let lower = name.to_ascii_lowercase();
        let words: Vec<&str> = identifier_words(name)
            .map(|word| &lower[offset_in(name, word)..][..word.len()])
            .collect();
        let has = |test: fn(&str) -> bool| words.iter().any(|word| test(word));
        let searches = has(is_search_word) && !has(is_verb);
        let is_about_files = has(is_file_word);
        let is_about_text =
            has(is_verb) && words.iter().all(|word| is_verb(word) || is_text_word(word));
        let by_name = if is_about_text || (is_about_files && !searches) {
            Access::File
        } else if is_about_files || has(|word| matches!(word, "grep" | "rg" | "ripgrep")) {
            Access::Search
        } else {
            Access::None
        };
        Self {
            by_name,
            searches,
            runs_commands: has(is_shell_word),
        }
    }

    /// The arguments are JSON or free text. They are not asked for if the name settles it.
    pub fn access<'a>(self, arguments: impl FnOnce() -> Cow<'a, str>, tape: &mut Tape) -> Access {
        if self.by_name == Access::File {
            return Access::File;
        }
        let arguments = arguments();
        let by_arguments = match tape.parse(&arguments) {
            Ok(value) => self.value(value, Field::Other),
            Err(_) => shell::command_access(&arguments),
        };
        self.by_name.max(by_arguments)
    }
}

fn is_file_word(word: &str) -> bool {
    matches!(
        word,
        "fs" | "editor" | "diff" | "diffs" | "cat" | "notebook" | "blob" | "blame" | "multiedit"
    ) || (word.as_bytes().windows(4).any(|four| four == b"file") && !word.contains("profile"))
}

fn is_verb(word: &str) -> bool {
    matches!(
        word,
        "read"
            | "view"
            | "open"
            | "show"
            | "edit"
            | "write"
            | "patch"
            | "replace"
            | "insert"
            | "scroll"
            | "goto"
            | "head"
            | "tail"
            | "viewer"
            | "reader"
    )
}

/// Words that leave a verb such as `read` about text, where `read_email` or `pull_request_read` is not.
fn is_text_word(word: &str) -> bool {
    matches!(
        word.strip_suffix('s').unwrap_or(word),
        "apply"
            | "buffer"
            | "chunk"
            | "code"
            | "config"
            | "content"
            | "doc"
            | "document"
            | "down"
            | "function"
            | "item"
            | "line"
            | "many"
            | "multi"
            | "multiple"
            | "note"
            | "page"
            | "range"
            | "resource"
            | "script"
            | "search"
            | "source"
            | "str"
            | "string"
            | "symbol"
            | "text"
            | "tool"
            | "up"
            | "and"
            | "in"
    )
}

fn is_search_word(word: &str) -> bool {
    matches!(
        word,
        "grep" | "rg" | "ripgrep" | "glob" | "search" | "find" | "list" | "ls"
    )
}

fn is_shell_word(word: &str) -> bool {
    matches!(
        word,
        "bash"
            | "sh"
            | "zsh"
            | "shell"
            | "terminal"
            | "powershell"
            | "pwsh"
            | "cmd"
            | "command"
            | "exec"
    )
}

/// What an argument's name says about its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Path,
    Command,
    /// Where a command runs, or a note for the user.
    Context,
    Other,
}

impl Field {
    fn of(key: &str) -> Self {
        let last = identifier_words(key)
            .last()
            .unwrap_or_default()
            .to_ascii_lowercase();
        match &*last {
            "file" | "files" | "filename" | "filenames" | "filepath" | "path" | "paths" => {
                Self::Path
            }
            "command" | "commands" | "cmd" | "cmdline" | "script" | "argv" | "keystrokes" => {
                Self::Command
            }
            "cwd" | "workdir" | "description" | "explanation" | "justification" => Self::Context,
            _ if identifier_words(key).any(|word| word.eq_ignore_ascii_case("file")) => Self::Path,
            _ => Self::Other,
        }
    }
}

impl ToolKind {
    fn value(&self, value: Value, field: Field) -> Access {
        let is_words = |list: Value| list.elements().all(|word| word.kind() == Kind::String);
        match value.kind() {
            Kind::Object => Access::most(
                value
                    .members()
                    .map(|(key, member)| self.value(member, Field::of(key.0))),
            ),
            Kind::Array if field == Field::Command && is_words(value) => {
                let words: Vec<_> = value
                    .elements()
                    .filter_map(Value::literal)
                    .map(|w| w.decode_lossy())
                    .collect();
                let by_entry = words
                    .iter()
                    .filter(|word| word.contains(' '))
                    .map(|line| shell::command_access(line));
                Access::most(by_entry).max(shell::command_access(&words.join(" ")))
            }
            Kind::Array => Access::most(value.elements().map(|element| self.value(element, field))),
            _ => value
                .literal()
                .map_or(Access::None, |text| self.text(&text.decode_lossy(), field)),
        }
    }

    fn text(&self, text: &str, field: Field) -> Access {
        match field {
            _ if text.is_empty() => Access::None,
            Field::Path if self.searches && shell::file_name(text) != FileName::Named => {
                Access::Search
            }
            Field::Path => Access::File,
            Field::Command => shell::command_access(text),
            Field::Context if self.runs_commands => Access::None,
            _ if self.runs_commands => shell::command_access(text),
            _ => match shell::prose_access(text) {
                Access::File if self.searches && text.contains('*') => Access::Search,
                access => access,
            },
        }
    }
}
