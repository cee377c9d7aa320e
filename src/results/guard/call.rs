//! Tells by its call that a result holds file text. In doubt it does: the loss is a few tokens.

use super::access::{Access, CallFacts};
use super::names::{FileName, file_name};
use super::tool::ToolKind;
use super::words::is_shell_word;
use super::{narrow, shell};
use crate::chars::{identifier_words, lower_case};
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
            adds_numbers: false,
            facts: CallFacts {
                access: self.by_name,
                ..CallFacts::default()
            },
        };
        let arguments = arguments();
        match tape.parse_frugally(&arguments) {
            Ok(value) => judge.value(value, Field::Other),
            Err(_) => judge.code(&arguments),
        }
        // Without a command, a shell gives the output of an earlier one.
        if self.runs_commands && !judge.has_command {
            judge.facts.access = Access::File;
        }
        CallFacts {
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
        let lower = lower_case(key);
        let (mut before, mut last, mut has_file) = ("", "", false);
        for word in identifier_words(key) {
            (before, last) = (last, &lower[offset_in(key, word)..][..word.len()]);
            has_file |= last == "file";
        }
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
            _ if has_file => Self::Path,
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
    /// Raises the call's access. Once nothing is higher, `access` is not asked.
    fn raise(&mut self, access: impl FnOnce() -> Access) {
        if !self.facts.is_file_text() {
            self.facts.access = self.facts.access.max(access());
        }
    }

    fn value(&mut self, value: Value, field: Field) {
        // The narrow guard goes on, since it also asks which files are named.
        if self.guard == Guard::Wide && self.facts.is_file_text() {
            return;
        }
        let is_words = |list: Value| list.elements().all(|word| word.kind() == Kind::String);
        match value.kind() {
            Kind::Object => {
                for (key, member) in value.members() {
                    self.value(member, Field::of(key.0));
                }
            }
            Kind::Array if field == Field::Command && is_words(value) => {
                let words: Vec<_> = value
                    .elements()
                    .filter_map(Value::literal)
                    .map(|word| word.decode_lossy())
                    .collect();
                for line in words.iter().filter(|word| word.contains(' ')) {
                    self.command(line);
                }
                self.command(&words.join(" "));
            }
            Kind::Array => {
                for element in value.elements() {
                    self.value(element, field);
                }
            }
            _ if matches!(value.raw(), "null" | "false" | r#""false""# | r#""""#) => {}
            _ => {
                self.raise(|| match field {
                    Field::Running => Access::File,
                    Field::Document => Access::Document,
                    _ => Access::None,
                });
                if let Some(text) = value.literal() {
                    self.text(&text.decode_lossy(), field);
                }
            }
        }
    }

    fn text(&mut self, text: &str, field: Field) {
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
            Field::Path if is_narrow && only_names_paths => {}
            Field::Path if searches && file_name(text) != FileName::Named => {
                self.raise(|| Access::Search);
            }
            Field::Path => self.raise(|| Access::File),
            Field::Command => self.command(text),
            Field::Context if runs_commands => {}
            Field::Id if runs_commands => self.raise(|| shell::command_access(text)),
            Field::Tool if !runs_commands && is_narrow => {
                let tool = ToolKind::of(text);
                self.tool = tool;
                self.raise(|| tool.by_name);
            }
            Field::Tool if !runs_commands => {
                self.raise(|| ToolKind::of(text).by_name.max(shell::prose_access(text)));
            }
            _ if runs_commands => self.command(text),
            _ => self.raise(|| match shell::prose_access(text) {
                Access::File if searches && text.contains('*') => Access::Search,
                Access::File
                    if is_narrow && (only_names_paths || narrow::only_mentions_file(text)) =>
                {
                    Access::None
                }
                Access::Run if is_narrow => Access::None,
                access => access,
            }),
        }
    }

    fn command(&mut self, line: &str) {
        // A key such as `C-c` goes to a program that is running already.
        let is_key = matches!(
            line.trim_ascii().as_bytes(),
            [] | [b'C', b'-', _] | [b'^', _] | [_]
        );
        self.has_command |= !is_key;
        if self.guard == Guard::Wide {
            return self.raise(|| shell::command_access(line));
        }
        for word in shell::words(line) {
            narrow::note_file(word, &mut self.facts);
        }
        self.adds_numbers |= narrow::numbers_lines(line);
        self.raise(|| narrow::command_access(line));
    }

    /// A script that does nothing with files but call other tools does what those calls do. Any
    /// other code is taken for a command.
    fn code(&mut self, code: &str) {
        let calls = match self.guard {
            Guard::Wide => None,
            Guard::Narrow => narrow::tool_calls(code),
        };
        let Some(calls) = calls else {
            return self.command(code);
        };
        self.has_command = true;
        for (name, arguments) in calls {
            let inner =
                ToolKind::of(name).judge(self.guard, || arguments.into(), &mut Tape::default());
            self.facts.named = self.facts.named.max(inner.named);
            self.adds_numbers |= !inner.is_verbatim;
            self.raise(|| inner.access);
        }
    }
}
