//! Tells whether a word names a file.

use super::access::NamedFiles;
use crate::base::chars::ByteSet;

const LONGEST_EXTENSION: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileName {
    No,
    /// Has a slash, as `bin/deploy` and `origin/main` do.
    Relative,
    /// Starts like a path, but may be a folder.
    Rooted,
    Pattern,
    /// Has an extension or a well-known name.
    Named,
}

/// A word with none of these names a file only if the name is well known.
static SIGNS: ByteSet = ByteSet::of(b"./\\:#!?");

pub(super) fn without_folder(path: &str) -> &str {
    let last_slash = path.bytes().rposition(|byte| matches!(byte, b'/' | b'\\'));
    &path[last_slash.map_or(0, |at| at + 1)..]
}

/// Most words have no sign, and the callers' loops should pass them without a call.
#[inline]
pub(super) fn file_name(word: &str) -> FileName {
    if word.bytes().any(|byte| SIGNS.has(byte)) {
        file_name_with_signs(word)
    } else if is_well_known(word) {
        FileName::Named
    } else {
        FileName::No
    }
}

fn file_name_with_signs(word: &str) -> FileName {
    let word = word.trim_end_matches(['.', ':', '!', '?']);
    if word.as_bytes().windows(3).any(|three| three == b"://") {
        return if word.starts_with("file://") || is_raw_url(word) {
            FileName::Named
        } else {
            FileName::No
        };
    }
    if word.starts_with("/dev/") {
        return FileName::No;
    }
    let base = without_folder(word);
    let has_folder = base.len() < word.len();
    // A line number may follow the name, and a revision may stand before it.
    let is_named = base
        .split([':', '#'])
        .any(|part| is_well_known(part) || has_extension(part, has_folder));
    let is_rooted = matches!(
        word.as_bytes(),
        [b'/' | b'~' | b'$' | b'%' | b'.', _, ..] | [_, b':', b'\\' | b'/', ..]
    );
    match (is_named, has_folder) {
        (true, _) if word.contains('*') => FileName::Pattern,
        (true, _) => FileName::Named,
        (false, true) if is_rooted => FileName::Rooted,
        (false, true) => FileName::Relative,
        (false, false) => FileName::No,
    }
}

fn is_well_known(name: &str) -> bool {
    (name.len() > 4
        && name.ends_with("file")
        && !name.ends_with("rofile")
        && name.starts_with(|c: char| c.is_ascii_uppercase()))
        || matches!(
            name,
            "makefile" | "justfile" | "README" | "LICENSE" | "CHANGELOG" | "CODEOWNERS" | "BUILD"
        )
}

fn has_extension(name: &str, has_folder: bool) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return false;
    };
    let is_address = !has_folder
        && (stem.contains('@') && !stem.starts_with('@')
            || matches!(
                extension,
                "com" | "org" | "net" | "io" | "edu" | "gov" | "ai"
            ));
    let is_abbreviation = matches!(name, "e.g" | "i.e" | "U.S" | "a.m" | "p.m");
    (1..=LONGEST_EXTENSION).contains(&extension.len())
        && extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !is_address
        && !is_abbreviation
}

/// Whether a step of a URL's path leads to files as they are.
pub(super) fn is_raw_step(step: &str) -> bool {
    matches!(step, "raw" | "blob" | "plain" | "contents")
}

/// Whether a URL gives a file as it is. Pages and APIs have extensions too, but few kinds.
fn is_raw_url(url: &str) -> bool {
    let Some((_, rest)) = url.split_once("://") else {
        return false;
    };
    let (address, query) = rest.split_once(['?', '#']).unwrap_or((rest, ""));
    let Some((host, path)) = address.split_once('/') else {
        return false;
    };
    let is_raw_host = host
        .split('.')
        .any(|label| matches!(label, "raw" | "gist" | "unpkg" | "jsdelivr"));
    let is_revision = |step: &str| matches!(step, "main" | "master" | "HEAD" | "trunk");
    let name = path.rsplit('/').next().unwrap_or(path);
    let names_file = is_well_known(name)
        || match name.rsplit_once('.') {
            Some((stem, "json" | "xml" | "html")) => {
                path.split('/').any(is_revision)
                    || stem.ends_with("config")
                    || matches!(stem, "package" | "composer" | "pom")
            }
            Some((
                _,
                "htm" | "shtml" | "php" | "asp" | "aspx" | "jsp" | "cgi" | "cfm" | "do" | "rss"
                | "atom" | "pdf" | "git",
            )) => false,
            _ => has_extension(name, false),
        };
    is_raw_host
        || names_file
        || path.split('/').any(is_raw_step)
        || query.split(['&', '=']).any(|word| word == "raw")
}

/// The kind of file that a word names.
pub(super) fn named_file(word: &str) -> NamedFiles {
    if !matches!(file_name(word), FileName::Named | FileName::Pattern) {
        return NamedFiles::None;
    }
    let name = without_folder(word);
    let name = name
        .split([':', '#', '?'])
        .rfind(|part| part.contains('.'))
        .unwrap_or(name);
    match name.rsplit_once('.') {
        Some(("", _)) | None => NamedFiles::Data,
        Some((_, "csv" | "tsv" | "pdf" | "docx" | "xlsx" | "pptx")) => NamedFiles::Table,
        Some((_, extension)) if is_source_extension(extension) => NamedFiles::Source,
        Some(_) => NamedFiles::Data,
    }
}

/// Whether a word is the address of a server on this machine, with or without a scheme and a path.
pub(super) fn is_loopback_address(word: &str) -> bool {
    let address = word.split_once("://").map_or(word, |(_, rest)| rest);
    let host = address.split([':', '/']).next().unwrap_or(address);
    matches!(host, "localhost" | "127.0.0.1" | "0.0.0.0") || address.starts_with("::1")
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
    )
}
