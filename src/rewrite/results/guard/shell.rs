//! Tells what a command line or a piece of prose does with files, on any shell. It does not parse:
//! quotes only separate words, so that `sh -c "cat x"` and `open('x.py')` are seen through.
//!
//! No list can hold every way to print a file. So only listings and the answers of known clients are
//! free, and any other program is taken for the user's own.

use super::access::{Access, Numbering};
use super::names::{FileName, file_name, is_loopback_address, without_folder};
use super::programs::*;
use crate::base::chars::{ByteSet, lower_case};
use crate::json::offset_in;
use std::borrow::Cow;

/// Prose of fewer words may be a file's name, or a command.
const MIN_PROSE_WORDS: usize = 4;

/// One program of a command line.
#[derive(Clone, Copy)]
struct SimpleCommand<'c> {
    text: &'c str,
    /// In lower case, without its folder.
    program: &'c str,
    /// What follows the program.
    operands: &'c str,
    input: PipeInput,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PipeInput {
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
    let reads = |word: &str| {
        is_nested_reader(word) || matches!(word, "open" | "git" | "require" | "import")
    };
    let is_prose = || {
        text.split_ascii_whitespace()
            .nth(MIN_PROSE_WORDS - 1)
            .is_some()
    };
    if is_command {
        command_access(text)
    } else if !words(text).any(names_file) {
        Access::None
    } else if is_prose() && !words(text).any(reads) {
        Access::Run
    } else {
        Access::File
    }
}

/// The highest access among the programs of a command line.
pub(super) fn command_access(line: &str) -> Access {
    let line = without_written_text(line);
    let mut input = PipeInput::None;
    let mut quote = None;
    let mut latest = Access::Run;
    Access::most(line.split_inclusive(['|', ';', '&', '\n']).map(|piece| {
        // The signs in a client's quoted URL or query start no other program.
        let is_in_query = quote.is_some() && latest < Access::Run;
        quote = quote_after(piece, quote);
        let text = if is_in_query {
            ""
        } else {
            piece.trim_end_matches(['|', '&'])
        };
        let first = program_word(text);
        let program = lower_case(without_folder(first));
        let command = SimpleCommand {
            text,
            program: program.strip_suffix(".exe").unwrap_or(&program),
            operands: &text[offset_in(text, first) + first.len()..],
            input,
        };
        // `||` leaves a lone bar.
        input = match input {
            _ if !piece.ends_with('|') || piece == "|" => PipeInput::None,
            PipeInput::None if is_lister(command.program) => PipeInput::Names,
            PipeInput::None => PipeInput::Text,
            earlier => earlier,
        };
        // Only a program that is known takes a query. `sh -c "cd a; make"` starts with one, and does not.
        let is_quoted_itself = quote_after(&text[..offset_in(text, first)], None).is_some();
        let access = command.access();
        latest = if is_quoted_itself {
            Access::Run
        } else {
            access
        };
        access
    }))
}

/// The quote that is open at the end of `piece`. A lone apostrophe counts only to the end of its line.
fn quote_after(piece: &str, mut open: Option<u8>) -> Option<u8> {
    let mut bytes = piece.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, open) {
            (b'\n', _) => open = None,
            (b'\\', None | Some(b'"')) => _ = bytes.next(),
            (b'"' | b'\'', None) => open = Some(byte),
            _ if open == Some(byte) => open = None,
            _ => {}
        }
    }
    open
}

/// The word that names the program, or the empty end of the text.
fn program_word(mut text: &str) -> &str {
    while let Some(word) = words(text).next() {
        let rest = &text[offset_in(text, word) + word.len()..];
        text = match rest.strip_prefix('=').and_then(after_plain_value) {
            Some(after_variable) => after_variable,
            None if is_prefix(word) => rest,
            None => return word,
        };
    }
    &text[text.len()..]
}

/// What follows a variable's value, unless that runs a command.
fn after_plain_value(text: &str) -> Option<&str> {
    let (value, rest) = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split_once(quote)?,
        _ => text.split_at(text.find([' ', '\t', '\n']).unwrap_or(text.len())),
    };
    (!value.contains(['(', '`'])).then_some(rest)
}

/// Whether each file that the line prints goes through a program that numbers its lines.
pub(super) fn numbering(line: &str) -> Numbering {
    let numbers_lines = |pipeline: &str| {
        let mut previous = "";
        words(pipeline).any(|word| {
            let is_flag = previous == "cat" && word.starts_with('-') && word.contains(['n', 'b']);
            previous = word;
            is_flag || word == "nl"
        })
    };
    let mut pipelines = line
        .split([';', '&', '\n'])
        .flat_map(|list| list.split("||"));
    let prints_no_raw_file =
        |pipeline: &str| numbers_lines(pipeline) || command_access(pipeline) < Access::File;
    if numbers_lines(line) && pipelines.all(prints_no_raw_file) {
        Numbering::Added
    } else {
        Numbering::Absent
    }
}

fn is_written_to_file(command: &str) -> bool {
    let is_to_file = |(at, _): (usize, &str)| {
        !command[..at].ends_with('2')
            && !command[at + 1..]
                .trim_start_matches(['>', ' '])
                .starts_with("/dev/")
    };
    command.match_indices('>').next().is_some_and(is_to_file)
        && !command.trim_end().ends_with('>')
        && !command.contains(['(', '`'])
}

/// The line without the here-documents that `cat` writes to a file. Their text is no command.
fn without_written_text(line: &str) -> Cow<'_, str> {
    if !line.contains("<<") {
        return line.into();
    }
    let mut kept = String::new();
    let mut lines = line.split_inclusive('\n');
    while let Some(line) = lines.next() {
        kept.push_str(line);
        let command = line.rsplit(['&', ';']).next().unwrap_or(line);
        let end = command
            .split_once("<<")
            .and_then(|(_, rest)| words(rest.trim_start_matches('-')).next());
        if let Some(end) = end
            && words(command).next() == Some("cat")
            && is_written_to_file(command)
        {
            lines.find(|line| line.trim() == end);
        }
    }
    kept.into()
}

impl SimpleCommand<'_> {
    fn has(self, wanted: &[&str]) -> bool {
        words(self.operands).any(|word| wanted.contains(&word))
    }

    fn names(self, kind: FileName) -> bool {
        words(self.operands).any(|word| file_name(word) == kind)
    }

    fn has_nested_reader(self) -> bool {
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

    fn access(self) -> Access {
        if self.only_writes_files() {
            return Access::Run;
        }
        self.known_access().unwrap_or_else(|| {
            let is_script = file_name(self.program) == FileName::Named;
            let names_any = words(self.operands).any(|word| file_name(word) != FileName::No);
            // A program on the command line, or a module such as `json.tool`, may do anything.
            let has_own_code =
                self.has(&["-c", "-e", "--eval", "-", "json.tool"]) || self.text.contains("<<");
            let runs_its_files = (is_script || is_runner(self.program)) && !has_own_code;
            if runs_its_files || !(is_script || names_any) {
                Access::Run
            } else {
                Access::File
            }
        })
    }

    fn only_writes_files(self) -> bool {
        match self.program {
            "cat" | "echo" | "printf" => is_written_to_file(self.text),
            "sed" | "perl" => words(self.operands).any(|word| {
                matches!(word, "-i" | "-pi" | "-Ei" | "--in-place") || word.starts_with("-i.")
            }),
            "cp" => !self.operands.contains("/dev/"),
            _ => false,
        }
    }

    /// `None` if all depends on what the program does with the files that it names.
    fn known_access(self) -> Option<Access> {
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
                    "cd" | "pushd"
                        | "mkdir"
                        | "set-location"
                        | "du"
                        | "df"
                        | "which"
                        | "export"
                        | "sleep"
                ) =>
            {
                file_if(
                    self.has(&["-exec", "-execdir", "-x", "--exec"]) || self.has_nested_reader(),
                )
            }
            _ if is_filter && self.filter_reads() => Access::File,
            _ if is_filter && self.prints_raw_strings() => Access::Run,
            _ if is_filter => Access::None,
            _ if is_searcher(program) => self.search_access(),
            "git" | "hg" | "svn" | "jj" if self.has(&["grep"]) => Access::Search,
            "git" | "hg" | "svn" | "jj" if self.shows_revision() => Access::File,
            "git" | "hg" | "svn" | "jj" if !self.names(FileName::Named) => Access::Run,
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
            || self.program == "base64"
            || words(self.operands).any(is_path)
            || (matches!(self.program, "cat" | "diff" | "paste") && self.names(FileName::Named))
    }

    /// Whether it takes strings out of a record and prints them bare. Such a string is a document.
    fn prints_raw_strings(self) -> bool {
        let is_raw_flag = |word: &str| match word.strip_prefix('-') {
            Some(long) if long.starts_with('-') => {
                long.starts_with("-raw") || long == "-join-output"
            }
            Some(short) => short.contains(['r', 'j']),
            None => false,
        };
        match self.program {
            "jq" => words(self.operands).any(is_raw_flag),
            "yq" => true,
            client if is_remote_client(client) && self.has(&["--format"]) => !self.has(&["json"]),
            client if is_remote_client(client) => self.has(&[
                "--jq",
                "--template",
                "jsonpath",
                "-ojsonpath",
                "go-template",
                "text",
                "tsv",
            ]),
            _ => false,
        }
    }

    fn search_access(self) -> Access {
        let is_recursive = |word: &str| {
            word.starts_with('-') && word.contains(['r', 'R']) && !word.starts_with("--")
        };
        let hides_paths = |word: &str| match word.strip_prefix('-') {
            Some(long) if long.starts_with('-') => long == "-no-filename",
            Some(short) if self.program == "rg" => short.contains('I'),
            Some(short) => short.contains('h') && self.program.ends_with("grep"),
            None => false,
        };
        if words(self.operands).any(hides_paths) {
            return Access::File;
        }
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
        let fetches_file =
            is_service_client(self.program) && files().any(|file| file.contains('/'));
        let is_query = is_service_client(self.program) || words(self.operands).any(is_query_word);
        // A server on this machine is most likely the one that the user is working on.
        let reaches_own_program =
            words(self.operands).any(|word| is_running_word(word) || is_loopback_address(word));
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
        } else if !is_query
            || reaches_own_program
            || self.prints_raw_strings()
            || files().next().is_some()
        {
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
