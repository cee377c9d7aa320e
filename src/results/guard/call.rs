//! Tells by its call that a result holds file text. In doubt it does: the loss is a few tokens.

use super::access::{Access, CallFacts};
use super::names::{FileName, file_name};
use super::tool::ToolKind;
use super::words::is_shell_word;
use super::{narrow, shell};
use crate::chars::identifier_words;
use crate::json::{Kind, Tape, Value, offset_in};
use crate::profile::Guard;
use std::borrow::Cow;

impl ToolKind {
    /// The arguments are JSON or free text. They are not asked for if the name settles it.
    pub fn judge<'a>(
        self,
        guard: Guard,
        arguments: impl FnOnce() -> Cow<'a, str>,
        tape: &mut Tape,
    ) -> CallFacts {
        if self.by_name == Access::File && guard == Guard::Wide {
            return CallFacts {
                access: Access::File,
                ..CallFacts::default()
            };
        }
        let mut judge = ArgumentJudge {
            tool: self,
            guard,
            has_command: false,
            facts: CallFacts::default(),
            adds_numbers: false,
        };
        let arguments = arguments();
        let by_arguments = match tape.parse_frugally(&arguments) {
            Ok(value) => judge.value(value, Field::Other),
            Err(_) => judge
                .script(&arguments)
                .unwrap_or_else(|| judge.command(&arguments)),
        };
        // Without a command, a shell gives the output of an earlier one.
        let polls = self.runs_commands && !judge.has_command;
        CallFacts {
            access: if polls {
                Access::File
            } else {
                self.by_name.max(by_arguments)
            },
            is_verbatim: guard == Guard::Narrow && self.runs_commands && !judge.adds_numbers,
            ..judge.facts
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
    guard: Guard,
    has_command: bool,
    adds_numbers: bool,
    facts: CallFacts,
}

impl ArgumentJudge {
    fn value(&mut self, value: Value, field: Field) -> Access {
        let is_words = |list: Value| list.elements().all(|word| word.kind() == Kind::String);
        match value.kind() {
            Kind::Object => highest(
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
                let by_entry = highest(lines.map(|line| self.command(line)));
                by_entry.max(self.command(&words.join(" ")))
            }
            Kind::Array => highest(value.elements().map(|element| self.value(element, field))),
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
            only_names_paths,
            ..
        } = self.tool;
        let is_narrow = self.guard == Guard::Narrow;
        if is_narrow && matches!(field, Field::Path | Field::Other) && !text.contains('\n') {
            narrow::note_file(text, &mut self.facts);
        }
        match field {
            Field::Path if is_narrow && only_names_paths => Access::None,
            Field::Path if searches && file_name(text) != FileName::Named => Access::Search,
            Field::Path => Access::File,
            Field::Command => self.command(text),
            Field::Context if runs_commands => Access::None,
            Field::Id if runs_commands => shell::command_access(text),
            Field::Tool if !runs_commands && is_narrow => {
                self.tool = ToolKind::of(text);
                self.tool.by_name
            }
            Field::Tool if !runs_commands => {
                ToolKind::of(text).by_name.max(shell::prose_access(text))
            }
            _ if runs_commands => self.command(text),
            _ => match shell::prose_access(text) {
                Access::File if searches && text.contains('*') => Access::Search,
                Access::File
                    if is_narrow && (only_names_paths || narrow::only_mentions_file(text)) =>
                {
                    Access::None
                }
                Access::Run if is_narrow => Access::None,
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
        if self.guard == Guard::Wide {
            return shell::command_access(line);
        }
        for word in shell::words(line) {
            narrow::note_file(word, &mut self.facts);
        }
        self.adds_numbers |= narrow::numbers_lines(line);
        narrow::command_access(line)
    }

    /// For a script that does nothing with files but call other tools: what those calls do.
    fn script(&mut self, code: &str) -> Option<Access> {
        if self.guard == Guard::Wide {
            return None;
        }
        let calls = narrow::tool_calls(code)?;
        self.has_command = true;
        Some(highest(calls.into_iter().map(|(name, arguments)| {
            let inner =
                ToolKind::of(name).judge(self.guard, || arguments.into(), &mut Tape::default());
            self.facts.names_source |= inner.names_source;
            self.facts.names_data |= inner.names_data;
            self.adds_numbers |= !inner.is_verbatim;
            inner.access
        })))
    }
}

/// Unlike [`Access::most`], it looks at all, since each may name a file.
fn highest(accesses: impl Iterator<Item = Access>) -> Access {
    accesses.max().unwrap_or_default()
}
