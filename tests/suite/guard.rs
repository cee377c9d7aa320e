//! File text and diffs are left alone.

use crate::support::*;
use promptpress::{Profile, Reason, Rewriter, Settings, ToolCall};
use serde_json::json;

fn is_left(tool: &str, arguments: &str) -> bool {
    Rewriter::default()
        .compact(PRETTY, ToolCall::new().name(tool).arguments(arguments))
        .text
        == PRETTY
}

fn command(line: &str) -> String {
    json!({"command": line, "description": "Look at it"}).to_string()
}

#[test]
fn tools_that_read_files_are_told_by_name() {
    for tool in [
        "Read",
        "view",
        "read_file",
        "fs_read",
        "mcp__gh__get_file_contents",
        "str_replace",
        "apply_patch",
        "Grep",
    ] {
        assert!(is_left(tool, "{}"), "{tool}");
    }
    for tool in [
        "get_order",
        "get_user_profile",
        "mcp__github__pull_request_read",
        "TodoWrite",
        "mcp__filesys__ping",
        "",
    ] {
        assert!(!is_left(tool, "{}"), "{tool}");
    }
}

#[test]
fn without_its_arguments_a_call_that_may_give_a_file_is_left_alone() {
    let files = [
        PRETTY,
        "# Notes  \n\nA hard break  \nand more        \n",
        "def f():        \n    return 1\n",
        "     1\tid,name\n     2\t7,Ada\n",
        r#"{"content": [{"type": "text", "text": "a fixture"}]}"#,
    ];
    let readers = ["read_file", "file_read", "get_file_contents", "git_diff"];
    let shells = ["bash", "shell_run", "sandbox_exec", "terminal"];
    let proxies = [
        "fetch",
        "WebFetch",
        "http_get",
        "github_api",
        "download",
        "git",
        "execute-tool",
        "use_mcp_tool",
    ];
    for profile in [Profile::Safe, Profile::Lean, Profile::Dense2] {
        let rewriter = Rewriter::new(profile);
        let compact = |text, tool| rewriter.compact(text, ToolCall::new().name(tool)).text;
        for tool in [&readers[..], &shells, &proxies].concat() {
            for file in files {
                assert_eq!(compact(file, tool), file, "{profile} {tool}");
            }
        }
        assert_eq!(compact(PRETTY, "get_order"), TIGHT);
    }
    assert!(!is_left("fetch", r#"{"url": "https://a.test/orders/7"}"#));
}

#[test]
fn arguments_that_name_a_file_count_for_any_tool() {
    for arguments in [
        r#"{"filePath": "notes"}"#,
        r#"{"params": {"paths": ["a", "b"]}}"#,
        r#"{"target": "src/main.zig"}"#,
        r#"{"uri": "file:///etc/hosts"}"#,
        r#"{"where": "C:\\Users\\me\\todo"}"#,
        r#"{"code": "print(open('conf.toml').read())"}"#,
        r#"{"command": ["bash", "-lc", "cat notes"]}"#,
        "cat notes",
    ] {
        assert!(is_left("run", arguments), "{arguments}");
    }
    for arguments in [
        r#"{"email": "a.b@example.co.uk"}"#,
        r#"{"url": "https://x.test/a.json"}"#,
        r#"{"repo": "o/r", "v": "1.2"}"#,
    ] {
        assert!(!is_left("lookup", arguments), "{arguments}");
    }
}

#[test]
fn commands_that_show_a_file_count_on_any_shell() {
    for line in [
        "cat notes",
        "sed -n 1,20p a.c",
        "cd /w && nl -ba Makefile | head",
        "git -C /w show HEAD~1",
        "git log -p",
        "grep -A 3 main src/x",
        "rg foo",
        "Get-Content notes",
        "type notes",
        "myviewer bin/deploy",
        "unheard-of Dockerfile",
        "tr a b < notes",
        "false || less notes",
        "ls | xargs show",
        "kubectl exec web -- cat /etc/motd",
        "gh pr diff 7",
        "gh api repos/o/r/contents/package.json",
        "python3 -m json.tool .eslintrc",
    ] {
        assert!(is_left("bash", &command(line)), "{line}");
    }
    for line in [
        "gh api repos/o/r",
        "gh api /repos/o/r --paginate",
        "curl -s https://x.test/a.json | jq .items | head -5",
        "cd /w/app && npm outdated 2>/dev/null",
        "kubectl get deploy/web -o json",
    ] {
        assert!(!is_left("bash", &command(line)), "{line}");
    }
}

#[test]
fn diffs_and_numbered_views_are_told_by_content() {
    for text in [
        "@@ -1 +1 @@\n-a \n+b\n",
        "\u{1b}[36m@@ -1 +1 @@\u{1b}[m\n \n",
        "2c2\n< a \n---\n> b\n",
        "*** Begin Patch\n \n",
        "Here it is:\n41 a \n42 b\n",
        "     9\tonly line \n",
        "1→a \n",
    ] {
        let compacted = Rewriter::default().compact(text, ToolCall::new());
        assert_eq!(
            (&*compacted.text, compacted.passed_over),
            (text, Some(Reason::FileText))
        );
    }
    assert_eq!(
        promptpress::compact(&format!("1. first{PADDING}\n2. second\n---{PADDING}\n")),
        "1. first\n2. second\n---\n"
    );
}

#[test]
fn the_settings_can_overrule_the_guard() {
    let read = json!({"messages": turn("c", "read_file", "{}", PRETTY)}).to_string();
    assert_eq!(
        rewrite(Settings::new(), &read).1.passed_over,
        [(Reason::FileCall, 1)]
    );
    assert_eq!(
        rewrite(Settings::new().compact_tool("read_*"), &read)
            .1
            .results
            .changed,
        1
    );

    let orphan =
        json!({"messages": [{"role": "tool", "tool_call_id": "c", "content": PRETTY}]}).to_string();
    assert_eq!(
        rewrite(Settings::new(), &orphan).1.passed_over,
        [(Reason::UnknownCall, 1)]
    );
    assert_eq!(
        rewrite(Settings::new().compact_unknown_calls(true), &orphan)
            .1
            .results
            .changed,
        1
    );

    let (body, report) = rewrite(
        Settings::new().leave_tool("get_*").compact_tool("*"),
        &noisy(),
    );
    assert_eq!(
        (body, report.passed_over),
        (noisy(), vec![(Reason::Excluded, 2)])
    );
}
