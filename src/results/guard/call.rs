//! Tells by its call that a result holds file text. In doubt it does: the loss is a few tokens.

use super::access::Access;
use super::names::{FileName, file_name};
use super::shell;
use super::words::*;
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
    pub fn of(full_name: &str) -> Self {
        // An MCP server's name stands before the tool's own.
        let name = full_name.rsplit("__").next().unwrap_or(full_name);
        let lower = name.to_ascii_lowercase();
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
        }
    }

    /// The arguments are JSON or free text. They are not asked for if the name settles it.
    pub fn access<'a>(self, arguments: impl FnOnce() -> Cow<'a, str>, tape: &mut Tape) -> Access {
        if self.by_name == Access::File {
            return Access::File;
        }
        let arguments = arguments();
        let mut judge = ArgumentJudge {
            tool: self,
            has_command: false,
        };
        let by_arguments = match tape.parse_frugally(&arguments) {
            Ok(value) => judge.value(value, Field::Other),
            Err(_) => judge.command(&arguments),
        };
        // Without a command, a shell gives the output of an earlier one.
        if self.runs_commands && !judge.has_command {
            Access::File
        } else {
            self.by_name.max(by_arguments)
        }
    }
}

/// What an argument's name says about its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Path,
    Command,
    /// Where a command runs, or a note for the user.
    Context,
    /// It picks a program that is running already, or feeds one.
    Running,
    /// It picks a page or a note.
    Document,
    /// The name of the tool that this one runs.
    Tool,
    /// An id, which may look like anything.
    Id,
    Other,
}

impl Field {
    fn of(key: &str) -> Self {
        let lower = key.to_ascii_lowercase();
        let mut words =
            identifier_words(key).map(|word| &lower[offset_in(key, word)..][..word.len()]);
        let (before, last) = words
            .clone()
            .fold(("", ""), |(_, before), word| (before, word));
        match (before, last) {
            (_, "file" | "files" | "filename" | "filenames" | "filepath" | "path" | "paths") => {
                Self::Path
            }
            (_, "command" | "commands" | "cmd" | "cmdline" | "script" | "argv" | "keystrokes") => {
                Self::Command
            }
            (_, "cwd" | "workdir" | "description" | "explanation" | "justification") => {
                Self::Context
            }
            _ if words.any(|word| word == "file") => Self::Path,
            ("is", "input") | ("process" | "cell", "id") => Self::Running,
            (owner, "id") if is_shell_word(owner) => Self::Running,
            (
                "page" | "note" | "doc" | "document" | "article" | "issue",
                "id" | "key" | "title" | "slug",
            )
            | ("issue", "number") => Self::Document,
            ("", "tool") | ("tool", "name") => Self::Tool,
            (_, "id") => Self::Id,
            _ => Self::Other,
        }
    }
}

struct ArgumentJudge {
    tool: ToolKind,
    has_command: bool,
}

impl ArgumentJudge {
    fn value(&mut self, value: Value, field: Field) -> Access {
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
                    .map(|word| word.decode_lossy())
                    .collect();
                let lines = words.iter().filter(|word| word.contains(' '));
                let by_entry = Access::most(lines.map(|line| self.command(line)));
                by_entry.max(self.command(&words.join(" ")))
            }
            Kind::Array => Access::most(value.elements().map(|element| self.value(element, field))),
            _ if matches!(value.raw(), "null" | "false" | r#""false""# | r#""""#) => Access::None,
            _ => {
                let by_field = match field {
                    Field::Running => Access::File,
                    Field::Document => Access::Document,
                    _ => Access::None,
                };
                by_field.max(
                    value
                        .literal()
                        .map_or(Access::None, |text| self.text(&text.decode_lossy(), field)),
                )
            }
        }
    }

    fn text(&mut self, text: &str, field: Field) -> Access {
        let ToolKind {
            searches,
            runs_commands,
            ..
        } = self.tool;
        match field {
            Field::Path if searches && file_name(text) != FileName::Named => Access::Search,
            Field::Path => Access::File,
            Field::Command => self.command(text),
            Field::Context if runs_commands => Access::None,
            Field::Id if runs_commands => shell::command_access(text),
            Field::Tool if !runs_commands => {
                ToolKind::of(text).by_name.max(shell::prose_access(text))
            }
            _ if runs_commands => self.command(text),
            _ => match shell::prose_access(text) {
                Access::File if searches && text.contains('*') => Access::Search,
                access => access,
            },
        }
    }

    fn command(&mut self, line: &str) -> Access {
        // A key such as `C-c` goes to a program that is running already.
        let is_key = matches!(
            line.trim_ascii().as_bytes(),
            [] | [b'C', b'-', _] | [b'^', _] | [_]
        );
        self.has_command |= !is_key;
        shell::command_access(line)
    }
}
