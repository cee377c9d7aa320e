//! Finds the files that a command line or a piece of prose names, on any shell. It does not parse:
//! quotes only separate words, so that `sh -c "cat x"` and `open('x.py')` are seen through.

use super::access::Access;
use super::names::{FileName, file_name, without_folder};
use super::programs::*;
use crate::chars::{ByteSet, lower_case};

/// One program of a command line.
#[derive(Clone, Copy)]
pub(super) struct SimpleCommand<'c> {
    pub text: &'c str,
    /// In lower case, without its folder.
    pub program: &'c str,
    /// What follows the program.
    pub operands: &'c str,
    pub input: PipeInput,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PipeInput {
    None,
    Text,
    /// The pipe starts with a program that lists files.
    Names,
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    static SEPARATORS: ByteSet = ByteSet::of(b" \"'`,=;()[]{}<>").with_controls();

    let separates = |byte: u8| SEPARATORS.has(byte);
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.bytes().position(|byte| !separates(byte))?..];
        let word;
        (word, rest) = rest.split_at(rest.bytes().position(separates).unwrap_or(rest.len()));
        Some(word)
    })
}

/// For an argument that is not known to be a command.
pub(super) fn prose_access(text: &str) -> Access {
    let mut start = words(text);
    let is_command = start
        .next()
        .is_some_and(|word| is_plain_reader(word) || word == "git")
        && start.next().is_some();
    let names_file = |word: &str| match file_name(word) {
        FileName::Named | FileName::Pattern => true,
        // A closing tag in prose leaves a word such as `/b`.
        FileName::Rooted => word.len() == text.len() || word.matches(['/', '\\']).count() > 1,
        _ => false,
    };
    if is_command {
        command_access(text)
    } else if words(text).any(names_file) {
        Access::File
    } else {
        Access::None
    }
}

pub(super) fn command_access(line: &str) -> Access {
    judge_line(line, |command| command.access())
}

/// The highest access among the programs of a command line.
pub(super) fn judge_line(line: &str, mut judge: impl FnMut(SimpleCommand) -> Access) -> Access {
    let mut input = PipeInput::None;
    Access::most(line.split_inclusive(['|', ';', '&', '\n']).map(|piece| {
        let text = piece.trim_end_matches(['|', '&']);
        let first = words(text)
            .find(|word| !is_prefix(word))
            .unwrap_or(&text[text.len()..]);
        let operands = &text[crate::json::offset_in(text, first) + first.len()..];
        let program = lower_case(without_folder(first));
        let command = SimpleCommand {
            text,
            program: program.strip_suffix(".exe").unwrap_or(&program),
            operands,
            input,
        };
        // `||` leaves a lone bar.
        input = match input {
            _ if !piece.ends_with('|') || piece == "|" => PipeInput::None,
            PipeInput::None if is_lister(command.program) => PipeInput::Names,
            PipeInput::None => PipeInput::Text,
            earlier => earlier,
        };
        judge(command)
    }))
}

impl SimpleCommand<'_> {
    pub fn has(self, wanted: &[&str]) -> bool {
        words(self.operands).any(|word| wanted.contains(&word))
    }

    pub fn names(self, kind: FileName) -> bool {
        words(self.operands).any(|word| file_name(word) == kind)
    }

    pub fn has_nested_reader(self) -> bool {
        words(self.operands).any(is_nested_reader)
    }

    /// Whether its input comes from a file: `<name`, but not a here-document or another command.
    fn is_redirected(self) -> bool {
        let bytes = self.text.as_bytes();
        memchr::memchr_iter(b'<', bytes).any(|at| {
            let is_doubled = at > 0 && bytes[at - 1] == b'<';
            !is_doubled && !matches!(bytes.get(at + 1), None | Some(b'<' | b'(' | b'='))
        })
    }

    pub fn access(self) -> Access {
        self.known_access().unwrap_or_else(|| {
            let is_script = file_name(self.program) == FileName::Named;
            let names_any = words(self.operands).any(|word| file_name(word) != FileName::No);
            // A program on the command line, or a module such as `json.tool`, may do anything.
            let has_own_code =
                self.has(&["-c", "-e", "--eval", "-", "json.tool"]) || self.text.contains("<<");
            if !is_script && !names_any {
                Access::None
            } else if (is_script || is_runner(self.program)) && !has_own_code {
                Access::Run
            } else {
                Access::File
            }
        })
    }

    /// `None` if all depends on what the program does with the files that it names.
    pub fn known_access(self) -> Option<Access> {
        let program = self.program;
        let is_filter =
            self.input != PipeInput::None && (is_reader(program) || is_searcher(program));
        Some(match program {
            _ if self.is_redirected()
                || is_loop(program)
                || is_poller(program)
                || is_reading_method(program) =>
            {
                Access::File
            }
            "" => Access::None,
            _ if is_lister(program)
                || matches!(
                    program,
                    "cd" | "pushd" | "mkdir" | "set-location" | "du" | "df" | "which"
                ) =>
            {
                file_if(
                    self.has(&["-exec", "-execdir", "-x", "--exec"]) || self.has_nested_reader(),
                )
            }
            _ if is_filter => file_if(self.filter_reads()),
            _ if is_searcher(program) => self.search_access(),
            "git" | "hg" | "svn" | "jj" if self.has(&["grep"]) => Access::Search,
            "git" | "hg" | "svn" | "jj" if self.shows_revision() => Access::File,
            "git" | "hg" | "svn" | "jj" if !self.names(FileName::Named) => Access::None,
            _ if is_reader(program) || self.has_nested_reader() => Access::File,
            _ if is_remote_client(program) => self.remote_access(),
            _ if self.has(&["git"]) && self.has(&["show", "diff"]) => Access::File,
            "unzip" | "tar" | "gzip" | "gunzip" | "xz"
                if self.has(&[
                    "-p",
                    "-c",
                    "-dc",
                    "-O",
                    "-xO",
                    "-xOf",
                    "-xzOf",
                    "--to-stdout",
                ]) =>
            {
                Access::File
            }
            _ => return None,
        })
    }

    /// After a pipe, a filter's words are patterns, unless one is plainly a path.
    fn filter_reads(self) -> bool {
        let is_path = |word: &str| {
            word.contains('/') && !word.contains('\\') && file_name(word) == FileName::Named
        };
        let takes_names = matches!(self.program, "get-content" | "gc" | "type")
            || self.program.starts_with("import-")
            || (self.input == PipeInput::Names && reads_piped_names(self.program));
        takes_names
            || words(self.operands).any(is_path)
            || (matches!(self.program, "cat" | "diff" | "paste") && self.names(FileName::Named))
    }

    fn search_access(self) -> Access {
        let is_recursive = |word: &str| {
            word.starts_with('-') && word.contains(['r', 'R']) && !word.starts_with("--")
        };
        let has_many_files = !self.program.ends_with("grep")
            || words(self.operands).any(is_recursive)
            || self.names(FileName::Pattern);
        if has_many_files && !self.names(FileName::Named) {
            Access::Search
        } else {
            Access::File
        }
    }

    fn shows_revision(self) -> bool {
        let is_patch_flag = |word: &str| {
            matches!(word, "-p" | "--patch")
                || word.starts_with("-L")
                || word.starts_with("-U")
                || word.starts_with("--word-diff")
        };
        let shows = |word: &str| {
            matches!(
                word,
                "show" | "blame" | "cat" | "cat-file" | "format-patch" | "annotate"
            ) || word.split('-').any(|part| part == "diff")
        };
        words(self.operands).any(|word| is_patch_flag(word) || shows(word))
    }

    /// Their slashes are in names of remote things, and their leading dots in queries.
    fn remote_access(self) -> Access {
        let files = || {
            words(self.operands)
                .filter(|word| !word.starts_with('.') && file_name(word) == FileName::Named)
        };
        let fetches_file = files().any(|file| {
            file.contains('/')
                && matches!(
                    self.program,
                    "gh" | "glab" | "curl" | "wget" | "http" | "aws" | "gcloud" | "az"
                )
        });
        let is_forge = matches!(self.program, "gh" | "glab");
        let asks_for_body = self.has(&["view"])
            || words(self.operands)
                .any(|word| word.ends_with(".body") || word.ends_with(".description"));
        if fetches_file
            || self.has(&["diff"])
            || (is_forge
                && (self.has(&["gist", "snippet"]) || self.operands.contains("/contents/")))
        {
            Access::File
        } else if is_forge && asks_for_body {
            if files().next().is_some() {
                Access::File
            } else {
                Access::Document
            }
        } else if files().next().is_some() {
            Access::Run
        } else {
            Access::None
        }
    }
}

/// PowerShell's `[IO.File]::ReadAllText(..)` starts with the class.
fn is_reading_method(program: &str) -> bool {
    program.ends_with("io.file")
}

fn file_if(reads: bool) -> Access {
    if reads { Access::File } else { Access::None }
}
