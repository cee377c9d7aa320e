//! The classes of words that tools' names are made of. All are in lower case.

pub(super) fn is_file_word(word: &str) -> bool {
    matches!(
        word,
        "fs" | "editor" | "diff" | "diffs" | "cat" | "notebook" | "blob" | "blame" | "multiedit"
    ) || (word.as_bytes().windows(4).any(|four| four == b"file") && !word.contains("profile"))
}

/// The words in the name of a tool that does no more than give a file.
pub(super) fn is_whole_file_word(word: &str) -> bool {
    is_server_prefix(word)
        || matches!(
            singular(word),
            "read" | "view" | "open" | "show" | "get" | "cat" | "file" | "text" | "content"
        )
}

/// Words for text that an editor holds. It comes from a file, or goes into one.
pub(super) fn is_editor_word(word: &str) -> bool {
    matches!(
        singular(word),
        "selection" | "selected" | "clipboard" | "pasteboard" | "buffer" | "bufnr"
    )
}

/// Words by which a call asks for its result as it is.
pub(super) fn is_raw_word(word: &str) -> bool {
    matches!(word, "raw" | "verbatim" | "uncompressed")
}

pub(super) fn is_verb(word: &str) -> bool {
    matches!(
        word,
        "read"
            | "view"
            | "open"
            | "show"
            | "edit"
            | "write"
            | "patch"
            | "replace"
            | "insert"
            | "scroll"
            | "goto"
            | "head"
            | "tail"
            | "viewer"
            | "reader"
    )
}

/// Words that leave a verb such as `read` about text, where `read_email` or `pull_request_read` is not.
pub(super) fn is_text_word(word: &str) -> bool {
    matches!(
        word.strip_suffix('s').unwrap_or(word),
        "apply"
            | "chunk"
            | "code"
            | "config"
            | "content"
            | "doc"
            | "document"
            | "down"
            | "function"
            | "item"
            | "line"
            | "many"
            | "multi"
            | "multiple"
            | "note"
            | "page"
            | "range"
            | "resource"
            | "script"
            | "search"
            | "source"
            | "str"
            | "string"
            | "symbol"
            | "text"
            | "tool"
            | "up"
            | "and"
            | "in"
    )
}

pub(super) fn is_search_word(word: &str) -> bool {
    matches!(
        word,
        "grep" | "rg" | "ripgrep" | "glob" | "search" | "find" | "list" | "ls"
    )
}

pub(super) fn is_shell_word(word: &str) -> bool {
    matches!(
        word,
        "bash"
            | "sh"
            | "zsh"
            | "shell"
            | "terminal"
            | "powershell"
            | "pwsh"
            | "cmd"
            | "command"
            | "exec"
    )
}

/// Words for something that has a shell's output to fetch.
pub(super) fn is_process_word(word: &str) -> bool {
    is_shell_word(word)
        || matches!(
            singular(word),
            "process" | "job" | "task" | "session" | "background" | "bg" | "console" | "pane"
        )
}

/// Words for coming back to something that runs.
pub(super) fn is_poll_word(word: &str) -> bool {
    matches!(
        singular(word),
        "output"
            | "poll"
            | "wait"
            | "await"
            | "input"
            | "interact"
            | "attach"
            | "capture"
            | "key"
            | "send"
            | "resume"
            | "continue"
    )
}

/// Words that by themselves speak of a running program.
pub(super) fn is_stream_word(word: &str) -> bool {
    matches!(word, "stdin" | "stdout" | "pty" | "tty" | "tmux" | "repl")
}

pub(super) fn is_code_word(word: &str) -> bool {
    matches!(
        singular(word),
        "code"
            | "codebase"
            | "snippet"
            | "symbol"
            | "source"
            | "sourcegraph"
            | "cell"
            | "notebook"
            | "jupyter"
            | "ipynb"
            | "function"
            | "definition"
            | "declaration"
            | "implementation"
            | "usage"
            | "hunk"
            | "patch"
            | "gist"
            | "raw"
            | "script"
            | "lsp"
            | "ast"
            | "semantic"
            | "readme"
            | "template"
    )
}

/// Words after which `code`, `source` or `usage` is no program's.
pub(super) fn is_everyday_qualifier(word: &str) -> bool {
    matches!(
        word,
        "zip"
            | "postal"
            | "country"
            | "area"
            | "airport"
            | "currency"
            | "language"
            | "promo"
            | "discount"
            | "coupon"
            | "error"
            | "status"
            | "exit"
            | "qr"
            | "bar"
            | "verification"
            | "data"
            | "payment"
            | "cpu"
            | "memory"
            | "disk"
            | "token"
    )
}

/// Words for texts that people write, and that agents fetch in order to edit them.
pub(super) fn is_document_word(word: &str) -> bool {
    matches!(
        singular(word),
        "page"
            | "note"
            | "doc"
            | "document"
            | "wiki"
            | "article"
            | "issue"
            | "body"
            | "draft"
            | "post"
            | "comment"
            | "memo"
            | "markdown"
            | "content"
            | "text"
            | "description"
            | "prompt"
            | "canvas"
            | "confluence"
            | "notion"
            | "obsidian"
            | "pr"
            | "pull"
            | "discussion"
            | "story"
            | "ticket"
    )
}

/// A browser's page is looked at, not written back.
pub(super) fn is_browser_word(word: &str) -> bool {
    matches!(
        word,
        "browser" | "snapshot" | "screenshot" | "navigate" | "click" | "playwright" | "puppeteer"
    )
}

/// Words for what is done to a path without printing a file.
pub(super) fn is_path_user_word(word: &str) -> bool {
    matches!(
        singular(word),
        "tree"
            | "directory"
            | "dir"
            | "folder"
            | "test"
            | "pytest"
            | "build"
            | "lint"
            | "compile"
            | "status"
            | "stat"
            | "info"
            | "metadata"
    )
}

/// Words by which clients say which server a tool is from.
pub(super) fn is_server_prefix(word: &str) -> bool {
    matches!(word, "mcp" | "fs" | "filesystem")
}

/// Words for what runs the user's code when a tool is named after it, as `run_tests` and `python` are.
pub(super) fn is_program_word(word: &str) -> bool {
    matches!(
        singular(word),
        "test"
            | "pytest"
            | "build"
            | "program"
            | "app"
            | "python"
            | "ipython"
            | "node"
            | "javascript"
            | "ssh"
            | "container"
            | "formatter"
    )
}

/// Words for a tool whose `path` is a URL's.
pub(super) fn is_web_word(word: &str) -> bool {
    matches!(word, "http" | "api" | "rest" | "request" | "endpoint")
}

/// Words for a tool that gives whatever its arguments ask for: it fetches any address, or runs another tool.
pub(super) fn is_proxy_word(word: &str) -> bool {
    is_web_word(word)
        || matches!(
            word,
            "fetch"
                | "download"
                | "url"
                | "curl"
                | "wget"
                | "git"
                | "gh"
                | "tool"
                | "invoke"
                | "dispatch"
        )
}

fn singular(word: &str) -> &str {
    if word.ends_with("ss") {
        word
    } else {
        word.strip_suffix('s').unwrap_or(word)
    }
}
