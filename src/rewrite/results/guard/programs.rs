//! The classes of programs. Their names are in lower case, unless a function says otherwise.

/// Words that stand before the program that is really run.
pub(super) fn is_prefix(word: &str) -> bool {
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
            | "elif"
            | "while"
            | "until"
            | "!"
            | "exec"
            | "command"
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
pub(super) fn is_plain_reader(word: &str) -> bool {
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

pub(super) fn is_reader(program: &str) -> bool {
    // Such as `bzcat`, `xzless` and PowerShell's `Import-Csv`.
    let is_variant = ["cat", "less", "dump"]
        .iter()
        .any(|ending| program.ends_with(ending))
        || ["import-c", "import-powershelld", "format-hex"]
            .iter()
            .any(|start| program.starts_with(start));
    is_variant
        || is_plain_reader(program)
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
                | "dd"
                | "rev"
                | "base64"
                | "iconv"
                | "comm"
                | "join"
                | "fmt"
                | "sdiff"
                | "colordiff"
                | "delta"
                | "fc"
                | "nano"
                | "nvim"
                | "emacs"
                | "pygmentize"
                | "xmllint"
                | "crontab"
                | "pbpaste"
                | "wl-paste"
                | "xclip"
                | "xsel"
                | "get-clipboard"
        )
}

pub(super) fn is_searcher(program: &str) -> bool {
    matches!(
        program,
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" | "findstr" | "select-string" | "sls"
    )
}

/// Programs that print what a service answers.
pub(super) fn is_service_client(program: &str) -> bool {
    matches!(
        program,
        "gh" | "glab" | "curl" | "wget" | "http" | "aws" | "gcloud" | "az"
    )
}

/// Those, and the managers of containers and packages, which also run the user's programs.
pub(super) fn is_remote_client(program: &str) -> bool {
    is_service_client(program)
        || matches!(
            program,
            "kubectl"
                | "oc"
                | "helm"
                | "docker"
                | "podman"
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

/// A manager's subcommands that ask about what it manages.
pub(super) fn is_query_word(word: &str) -> bool {
    matches!(
        word,
        "get"
            | "describe"
            | "inspect"
            | "list"
            | "ls"
            | "ps"
            | "images"
            | "view"
            | "info"
            | "show"
            | "search"
            | "outdated"
            | "audit"
            | "status"
            | "top"
            | "version"
    )
}

/// A client's subcommands that show what a program of the user's prints, or copy a file out.
pub(super) fn is_running_word(word: &str) -> bool {
    matches!(
        word,
        "run" | "exec" | "attach" | "logs" | "invoke" | "ssh" | "cp"
    )
}

/// A word that reads a file wherever it stands in a command, in any case.
pub(super) fn is_nested_reader(word: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "readalltext",
        "readalllines",
        "readallbytes",
        "readfile",
        "readfilesync",
        "read_text",
        "readlines",
        "file_get_contents",
        "select-string",
    ];
    let ends_with = |ending: &&str| {
        word.len()
            .checked_sub(ending.len())
            .is_some_and(|start| word.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    is_plain_reader(word)
        || matches!(word, "less" | "jq" | "yq" | "xxd" | "base64" | "gc" | "sls")
        || ENDINGS.iter().any(ends_with)
}

/// Programs that run another for each name that they are given, or read a line of input.
pub(super) fn is_loop(program: &str) -> bool {
    matches!(
        program,
        "xargs"
            | "parallel"
            | "%"
            | "foreach"
            | "foreach-object"
            | "forfiles"
            | "read"
            | "mapfile"
            | "readarray"
    )
}

pub(super) fn is_lister(program: &str) -> bool {
    matches!(
        program,
        "ls" | "dir"
            | "tree"
            | "find"
            | "fd"
            | "gci"
            | "get-childitem"
            | "gi"
            | "get-item"
            | "resolve-path"
    )
}

/// PowerShell's readers take names from a pipe, not text. `cat` is one of their aliases.
pub(super) fn reads_piped_names(program: &str) -> bool {
    matches!(
        program,
        "cat" | "select-string" | "sls" | "more" | "format-hex"
    )
}

/// Programs that show what another has printed, or will print.
pub(super) fn is_poller(program: &str) -> bool {
    matches!(
        program,
        "fg" | "wait" | "tmux" | "screen" | "zellij" | "receive-job" | "rcjb"
    )
}

/// Programs that run, build, test or move the files that they are given.
pub(super) fn is_runner(program: &str) -> bool {
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    matches!(
        unversioned,
        "python"
            | "pytest"
            | "py"
            | "tox"
            | "nox"
            | "uv"
            | "poetry"
            | "mypy"
            | "pyright"
            | "flake"
            | "pylint"
            | "coverage"
            | "node"
            | "npx"
            | "bun"
            | "bunx"
            | "deno"
            | "tsx"
            | "ts-node"
            | "tsc"
            | "jest"
            | "vitest"
            | "mocha"
            | "eslint"
            | "cargo"
            | "rustc"
            | "go"
            | "golangci-lint"
            | "java"
            | "javac"
            | "mvn"
            | "gradle"
            | "gradlew"
            | "dotnet"
            | "swift"
            | "xcodebuild"
            | "ruby"
            | "rspec"
            | "rake"
            | "bundle"
            | "php"
            | "phpunit"
            | "mix"
            | "rscript"
            | "make"
            | "cmake"
            | "ctest"
            | "ninja"
            | "bazel"
            | "just"
            | "mise"
            | "gcc"
            | "g++"
            | "cc"
            | "clang"
            | "clang++"
            | "git"
            | "source"
            | "export"
            | "rm"
            | "mv"
            | "touch"
            | "chmod"
            | "chown"
            | "ln"
            | "stat"
            | "wc"
    )
}
