//! Finds the files that a command line or a piece of prose names, on any shell. It does not parse: quotes
//! only separate words, so that `sh -c "cat x"` and `open('x.py')` are seen through.

use super::access::Access;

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

pub(super) fn file_name(word: &str) -> FileName {
    if !word
        .bytes()
        .any(|byte| matches!(byte, b'.' | b'/' | b'\\' | b':' | b'#' | b'!' | b'?'))
    {
        return if is_well_known(word) {
            FileName::Named
        } else {
            FileName::No
        };
    }
    let word = word.trim_end_matches(['.', ':', '!', '?']);
    if word.as_bytes().windows(3).any(|three| three == b"://") {
        return if word.starts_with("file://") {
            FileName::Named
        } else {
            FileName::No
        };
    }
    if word.starts_with("/dev/") {
        return FileName::No;
    }
    let has_folder = word.contains(['/', '\\']);
    let base = word.rsplit(['/', '\\']).next().unwrap_or(word);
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

fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    let separates = |c| {
        matches!(
            c,
            '\0'..=' '
                | '"'
                | '\''
                | '`'
                | '('
                | ')'
                | '['
                | ']'
                | '{'
                | '}'
                | '<'
                | '>'
                | ','
                | '='
                | ';'
        )
    };
    text.split(separates).filter(|word| !word.is_empty())
}

/// For an argument that is not known to be a command.
pub(super) fn prose_access(text: &str) -> Access {
    let mut start = words(text);
    let is_command = start
        .next()
        .is_some_and(|word| is_plain_reader(word) || word == "git")
        && start.next().is_some();
    let names_file = || {
        words(text).any(|word| match file_name(word) {
            FileName::Named | FileName::Pattern => true,
            // A closing tag in prose leaves a word such as `/b`.
            FileName::Rooted => word.len() == text.len() || word.matches(['/', '\\']).count() > 1,
            _ => false,
        })
    };
    if is_command {
        command_access(text)
    } else if names_file() {
        Access::File
    } else {
        Access::None
    }
}

pub(super) fn command_access(line: &str) -> Access {
    let (mut most, mut piped) = (Access::None, false);
    for command in line.split_inclusive(['|', ';', '&', '\n']) {
        most = most.max(simple_command(command.trim_end_matches(['|', '&']), piped));
        if most == Access::File {
            break;
        }
        // `||` leaves a lone bar.
        piped = command.ends_with('|') && command != "|";
    }
    most
}

fn simple_command(command: &str, piped: bool) -> Access {
    let mut words = words(command).skip_while(|word| is_prefix(word));
    let Some(first) = words.next() else {
        return Access::None;
    };
    let program = first
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(first)
        .to_ascii_lowercase();
    let program = program.strip_suffix(".exe").unwrap_or(&program);
    let names = |kinds: &[FileName]| words.clone().any(|word| kinds.contains(&file_name(word)));
    let has = |wanted: &[&str]| words.clone().any(|word| wanted.contains(&word));
    let nested_reader = || words.clone().any(is_plain_reader);
    let redirected = command.as_bytes().contains(&b'<')
        && (command.contains("< ") && !command.contains("<<") || command.contains("$(<"));

    let reads = match program {
        _ if redirected => true,
        "xargs" | "parallel" => true,
        "cd" | "pushd" | "mkdir" | "set-location" | "ls" | "dir" | "tree" | "find" | "fd"
        | "du" | "df" | "which" => has(&["-exec", "-execdir", "-x", "--exec"]) || nested_reader(),
        // After a pipe, a filter's words are patterns, unless one is plainly a path.
        _ if piped && (is_reader(program) || is_searcher(program)) => {
            words.clone().any(|word| {
                word.contains('/') && !word.contains('\\') && file_name(word) == FileName::Named
            }) || (matches!(program, "cat" | "diff" | "paste") && names(&[FileName::Named]))
        }
        _ if is_searcher(program) => {
            let is_recursive = |word: &str| {
                word.starts_with('-') && word.contains(['r', 'R']) && !word.starts_with("--")
            };
            let many_files = !program.ends_with("grep")
                || words.clone().any(is_recursive)
                || names(&[FileName::Pattern]);
            return if many_files && !names(&[FileName::Named]) {
                Access::Search
            } else {
                Access::File
            };
        }
        "git" | "hg" | "svn" | "jj" if has(&["grep"]) => return Access::Search,
        "git" | "hg" | "svn" | "jj" => {
            has(&[
                "show",
                "diff",
                "blame",
                "cat",
                "cat-file",
                "format-patch",
                "annotate",
                "-p",
                "--patch",
                "-L",
            ]) || names(&[FileName::Named])
        }
        _ if is_reader(program) => true,
        // Their slashes are in names of remote things, and their leading dots in queries.
        _ if is_remote_client(program) => {
            has(&["diff"])
                || nested_reader()
                || words
                    .clone()
                    .any(|w| !w.starts_with('.') && file_name(w) == FileName::Named)
        }
        _ => {
            nested_reader()
                || has(&["git"]) && has(&["show", "diff"])
                || words.clone().any(|word| file_name(word) != FileName::No)
                || file_name(program) == FileName::Named
        }
    };
    if reads { Access::File } else { Access::None }
}

/// Words that stand before the program that is really run.
fn is_prefix(word: &str) -> bool {
    matches!(
        word,
        "sudo"
            | "env"
            | "time"
            | "timeout"
            | "nohup"
            | "do"
            | "then"
            | "else"
            | "if"
            | "$"
            | "bash"
            | "sh"
            | "zsh"
            | "powershell"
            | "pwsh"
            | "cmd"
            | "/c"
    ) || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

/// Programs that print files, and whose names are no common words.
fn is_plain_reader(word: &str) -> bool {
    matches!(
        word,
        "cat"
            | "sed"
            | "awk"
            | "grep"
            | "egrep"
            | "rg"
            | "bat"
            | "nl"
            | "tac"
            | "zcat"
            | "head"
            | "tail"
    ) || word.eq_ignore_ascii_case("get-content")
}

fn is_reader(program: &str) -> bool {
    is_plain_reader(program)
        || matches!(
            program,
            "less"
                | "more"
                | "type"
                | "gc"
                | "jq"
                | "yq"
                | "cut"
                | "sort"
                | "uniq"
                | "paste"
                | "diff"
                | "patch"
                | "od"
                | "xxd"
                | "strings"
                | "pr"
                | "fold"
                | "expand"
                | "column"
                | "gawk"
                | "perl"
                | "ed"
                | "vi"
                | "vim"
                | "view"
                | "open"
                | "apply_patch"
        )
}

fn is_searcher(program: &str) -> bool {
    matches!(
        program,
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" | "findstr" | "select-string" | "sls"
    )
}

fn is_remote_client(program: &str) -> bool {
    matches!(
        program,
        "gh" | "glab"
            | "curl"
            | "wget"
            | "http"
            | "kubectl"
            | "oc"
            | "helm"
            | "docker"
            | "podman"
            | "aws"
            | "gcloud"
            | "az"
            | "npm"
            | "pnpm"
            | "yarn"
            | "pip"
            | "pip3"
            | "apt"
            | "apt-get"
            | "brew"
    )
}
