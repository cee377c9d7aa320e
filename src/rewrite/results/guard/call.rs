//! Tells by its call that a result holds file text. In doubt it does: the loss is a few tokens.

use super::access::{Access, CallFacts, NamedFiles, Numbering};
use super::names::{FileName, file_name, is_raw_step, named_file, without_folder};
use super::tool::{PathUse, ToolKind, names_editor_text};
use super::words::{is_editor_word, is_raw_word, is_shell_word};
use super::{scripts, shell};
use crate::base::chars::{identifier_words, lower_case};
use crate::json::{Kind, Tape, Value, offset_in};

const HTTP_METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

impl ToolKind {
    /// What the name alone says, if it says that the result is file text.
    pub fn as_file_tool(self) -> Option<CallFacts> {
        (self.by_name == Access::File).then(|| CallFacts::default().as_file_call())
    }

    /// The arguments are JSON or free text. Empty ones may be unknown.
    pub fn judge(self, arguments: &str, tape: &mut Tape) -> CallFacts {
        let mut judge = ArgumentJudge {
            tool: self,
            has_command: false,
            may_pick_lines: false,
            asks_for_raw: false,
            facts: CallFacts {
                access: self.by_name,
                is_printed: self.runs_commands || self.runs_programs,
                ..CallFacts::default()
            },
        };
        match tape.parse_bounded(arguments) {
            Ok(value) => judge.value(value, Field::Other),
            Err(_) => judge.code(arguments),
        }
        let mut facts = judge.facts;
        // Without a command, a shell gives the output of an earlier one.
        if self.runs_commands && !judge.has_command {
            facts.access = Access::File;
            facts.numbering = Numbering::Absent;
        }
        if self.is_proxy && arguments.is_empty() {
            facts.access = Access::File;
        }
        if self.numbers_lines {
            facts.numbering = Numbering::Added;
        }
        facts.is_whole_file =
            judge.tool.reads_whole_files && !facts.is_printed && !judge.may_pick_lines;
        if judge.asks_for_raw {
            facts.access = Access::File;
            facts.numbering = Numbering::Absent;
            facts.is_whole_file = false;
        }
        facts
    }
}

/// What an argument's name says about its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Path,
    Command,
    /// Where a command runs, or a note for the user.
    Context,
    /// It picks or feeds a program that is running already, such as a shell or an editor.
    Running,
    /// It picks a page or a note.
    Document,
    /// The name of the tool that this one runs.
    Tool,
    /// It says which repository, revision or server holds a file.
    Origin,
    /// A switch for raw output.
    Raw,
    /// An id, which may look like anything.
    Id,
    Other,
}

impl Field {
    fn of(key: &str) -> Self {
        let lower = lower_case(key);
        let mut before = "";
        let mut last = "";
        let mut has_file = false;
        let mut has_raw = false;
        let mut has_editor = false;
        for word in identifier_words(key) {
            before = last;
            last = &lower[offset_in(key, word)..][..word.len()];
            has_file |= last == "file";
            has_raw |= is_raw_word(last);
            has_editor |= is_editor_word(last);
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
            _ if has_raw => Self::Raw,
            _ if has_editor => Self::Running,
            ("", "owner" | "repo" | "repository" | "ref" | "branch" | "sha" | "server")
            | ("server", "name") => Self::Origin,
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
    may_pick_lines: bool,
    asks_for_raw: bool,
    facts: CallFacts,
}

impl ArgumentJudge {
    /// Raises the call's access. Once nothing is higher, `access` is not asked.
    fn raise(&mut self, access: impl FnOnce() -> Access) {
        if !self.facts.reads_file() {
            self.facts.access = self.facts.access.max(access());
        }
    }

    fn value(&mut self, value: Value, field: Field) {
        let is_words = |list: Value| list.elements().all(|word| word.kind() == Kind::String);
        match value.kind() {
            Kind::Object => {
                let method = value.get("method").literal().unwrap_or_default().0;
                if HTTP_METHODS
                    .iter()
                    .any(|known| known.eq_ignore_ascii_case(method))
                {
                    self.tool.path_use = PathUse::Requests;
                }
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
                self.may_pick_lines |= picks_lines(value, field);
                self.asks_for_raw |= asks_for_raw(value, field);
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
            path_use,
            searches,
            runs_commands,
            ..
        } = self.tool;
        if matches!(field, Field::Path | Field::Origin | Field::Other) && !text.contains('\n') {
            self.record_file(text);
        }
        if !runs_commands && is_editor_action(text) {
            self.raise(|| Access::File);
        }
        match field {
            Field::Path => self.raise(|| path_access(text, path_use, searches)),
            // For a tool that is no shell, one word is more likely an action than a program.
            Field::Command if !runs_commands && text.bytes().all(is_in_action) => {
                self.raise(|| match shell::command_access(text) {
                    Access::Run => Access::None,
                    access => access,
                });
            }
            Field::Command => self.command(text),
            Field::Context if runs_commands => {}
            Field::Id if runs_commands => self.raise(|| shell::prose_access(text)),
            Field::Tool if !runs_commands => {
                let tool = ToolKind::of(text);
                self.tool = tool;
                self.facts.is_printed |= tool.runs_commands || tool.runs_programs;
                self.raise(|| tool.by_name);
            }
            _ if runs_commands => self.command(text),
            _ => self.raise(|| match shell::prose_access(text) {
                Access::File if searches && text.contains('*') => Access::Search,
                Access::File if !text.contains(' ') => path_access(text, path_use, false),
                access => access,
            }),
        }
    }

    fn record_file(&mut self, word: &str) {
        if self.facts.named != NamedFiles::Data {
            self.facts.named = self.facts.named.max(named_file(word));
        }
    }

    /// Line numbers count as added only if every part of the call that prints a file adds them.
    fn record_numbering(&mut self, numbering: Numbering) {
        if self.facts.numbering != Numbering::Absent {
            self.facts.numbering = numbering;
        }
    }

    fn command(&mut self, line: &str) {
        // A key such as `C-c` goes to a program that is running already.
        let is_key = matches!(
            line.trim_ascii().as_bytes(),
            [] | [b'C', b'-', _] | [b'^', _] | [_]
        );
        self.has_command |= !is_key;
        self.facts.is_printed |= !is_key;
        self.may_pick_lines = true;
        for word in shell::words(line) {
            self.record_file(word);
            self.asks_for_raw |= matches!(word, "--raw" | "--raw-output");
        }
        let access = shell::command_access(line);
        if access == Access::File {
            self.record_numbering(shell::numbering(line));
        }
        self.raise(|| access);
    }

    /// A script that does nothing with files but call other tools does what those calls do. Any
    /// other code is taken for a command.
    fn code(&mut self, code: &str) {
        let Some(calls) = scripts::tool_calls(code) else {
            return self.command(code);
        };
        self.has_command = true;
        self.may_pick_lines = true;
        self.facts.is_printed = false;
        for (name, arguments) in calls {
            let inner = ToolKind::of(name).judge(arguments, &mut Tape::default());
            self.facts.named = self.facts.named.max(inner.named);
            self.facts.is_printed |= inner.is_printed;
            if inner.reads_file() {
                self.record_numbering(inner.numbering);
            }
            self.raise(|| inner.access);
        }
    }
}

/// Any argument may, unless it only says which file is meant.
fn picks_lines(value: Value, field: Field) -> bool {
    match field {
        // As in `app.py:5` and `app.py#L5`.
        Field::Path => value
            .literal()
            .is_none_or(|path| without_folder(path.0).contains([':', '#'])),
        Field::Origin | Field::Context | Field::Tool => false,
        _ => true,
    }
}

/// As `"raw": true` and `"format": "raw"` do.
fn asks_for_raw(value: Value, field: Field) -> bool {
    const LONGEST_RAW_WORD: usize = "uncompressed".len();
    let text = value.raw().trim_matches('"');
    match field {
        Field::Raw => text == "1" || text.eq_ignore_ascii_case("true"),
        _ => text.len() <= LONGEST_RAW_WORD && is_raw_word(&lower_case(text)),
    }
}

/// Such as `get_selection` or `clipboard`, for a tool that does one of several things.
fn is_editor_action(text: &str) -> bool {
    const LONGEST_ACTION: usize = 32;
    let is_name = || {
        text.bytes()
            .all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-'))
    };
    text.len() <= LONGEST_ACTION && is_name() && names_editor_text(text)
}

fn is_in_action(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte == b'_'
}

fn path_access(path: &str, path_use: PathUse, searches: bool) -> Access {
    let is_file = file_name(path) == FileName::Named;
    let is_url_path = || path.starts_with('/') && !path.split('/').any(is_raw_step);
    match path_use {
        PathUse::Lists if !is_file => Access::None,
        PathUse::Requests if !is_file && is_url_path() => Access::None,
        PathUse::Lists | PathUse::Names => Access::Run,
        _ if searches && !is_file => Access::Search,
        PathUse::Reads | PathUse::Requests => Access::File,
    }
}
