//! What the narrow guard knows beyond the wide one: which calls only name a file, and whether a
//! file could itself be the JSON that a result looks like.

use super::access::{Access, CallFacts, NamedFiles};
use super::names::{FileName, file_name, without_folder};
use super::programs::is_nested_reader;
use super::shell::{self, SimpleCommand, words};
use crate::json::value_end;
use crate::limits::MAX_ITEM_DEPTH;
use std::borrow::Cow;

pub(super) fn command_access(line: &str) -> Access {
    shell::judge_line(&without_written_text(line), |command| {
        match command.access() {
            Access::Run => Access::None,
            Access::File if prints_no_file(command) => Access::None,
            access => access,
        }
    })
}

/// Commands that the wide guard holds back for the files that they write, or use as keys.
fn prints_no_file(command: SimpleCommand) -> bool {
    match command.program {
        "cat" | "echo" | "printf" => is_written_to_file(command.text),
        "sed" | "perl" => words(command.operands).any(|word| {
            matches!(word, "-i" | "-pi" | "-Ei" | "--in-place") || word.starts_with("-i.")
        }),
        "cp" => !command.operands.contains("/dev/"),
        "ssh" | "scp" | "ssh-keygen" | "rsync" => {
            !command.has_nested_reader() && !command.text.contains('<')
        }
        _ => false,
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

/// Whether prose speaks of a file, and is neither its name nor code that reads it.
pub(super) fn only_mentions_file(text: &str) -> bool {
    const LEAST_WORDS: usize = 4;
    let reads = |word: &str| {
        is_nested_reader(word) || matches!(word, "open" | "git" | "require" | "import")
    };
    text.split_ascii_whitespace().nth(LEAST_WORDS - 1).is_some() && !words(text).any(reads)
}

/// Whether a command line may put numbers before a file's lines.
pub(super) fn numbers_lines(line: &str) -> bool {
    let mut previous = "";
    words(line).any(|word| {
        let is_flag = previous == "cat" && word.starts_with('-') && word.contains(['n', 'b']);
        previous = word;
        is_flag || matches!(word, "nl" | "bat" | "pr")
    })
}

pub(super) fn note_file(word: &str, facts: &mut CallFacts) {
    if facts.named == NamedFiles::Data
        || !matches!(file_name(word), FileName::Named | FileName::Pattern)
    {
        return;
    }
    let name = without_folder(word);
    let name = name
        .split([':', '#', '?'])
        .rfind(|part| part.contains('.'))
        .unwrap_or(name);
    let is_source = name
        .rsplit_once('.')
        .is_some_and(|(stem, extension)| !stem.is_empty() && is_source_extension(extension));
    facts.named = if is_source {
        NamedFiles::Source
    } else {
        NamedFiles::Data
    };
}

/// No file with one of these is a JSON value.
fn is_source_extension(extension: &str) -> bool {
    matches!(
        extension,
        "c" | "h"
            | "cc"
            | "cpp"
            | "hpp"
            | "cs"
            | "go"
            | "rs"
            | "zig"
            | "java"
            | "kt"
            | "scala"
            | "swift"
            | "m"
            | "dart"
            | "py"
            | "pyi"
            | "rb"
            | "php"
            | "pl"
            | "lua"
            | "r"
            | "jl"
            | "ex"
            | "exs"
            | "erl"
            | "hs"
            | "ml"
            | "clj"
            | "js"
            | "mjs"
            | "cjs"
            | "jsx"
            | "ts"
            | "tsx"
            | "vue"
            | "svelte"
            | "html"
            | "css"
            | "scss"
            | "xml"
            | "svg"
            | "sh"
            | "bash"
            | "zsh"
            | "ps1"
            | "bat"
            | "sql"
            | "prisma"
            | "graphql"
            | "proto"
            | "tf"
            | "nix"
            | "toml"
            | "ini"
            | "md"
            | "mdx"
            | "rst"
            | "tex"
            | "csv"
            | "tsv"
            | "pdf"
            | "docx"
            | "xlsx"
            | "pptx"
    )
}

/// The calls in a script, each as a tool's name and a JSON object: `tools.run({"cmd": "ls"})`.
/// `None` if there are none, or if the rest of the script may read a file or call a tool.
pub(super) fn tool_calls(code: &str) -> Option<Vec<(&str, &str)>> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_harmless = |code: &str| {
        words(code).all(|word| !word.contains('.') && !is_nested_reader(word) && word != "open")
    };
    let mut calls = Vec::new();
    let mut rest = code;
    while let Some(at) = rest.find("({") {
        let before = rest[..at].trim_end_matches(is_in_name);
        let name = &rest[before.len()..at];
        let before = before.strip_suffix('.')?.trim_end_matches(is_in_name);
        let arguments = &rest[at + 1..];
        let end = value_end(arguments, MAX_ITEM_DEPTH).ok()?;
        if !is_harmless(before) {
            return None;
        }
        calls.push((name, &arguments[..end]));
        rest = &arguments[end..];
    }
    (!calls.is_empty() && is_harmless(rest)).then_some(calls)
}
