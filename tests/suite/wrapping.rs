//! Which servers `promptpress run` stands before, and what it tells of them. Only stand-ins get requests.

use crate::cli::{file, program, run_command};
use crate::server::{Server, full};
use crate::support::*;
use http::Response;
use serde_json::json;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// Defines `ask URL METHOD BODY [HEADER]`, which prints the response's status.
const ASK: &str = r#"ask() {
    rest=${1#http://127.0.0.1:}
    exec 3<>/dev/tcp/127.0.0.1/${rest%%/*}
    printf '%s /%s HTTP/1.1\r\nhost: 127.0.0.1\r\nconnection: close\r\n%s\r\ncontent-length: %s\r\n\r\n%s' \
        "$2" "${rest#*/}" "${4:-accept: */*}" ${#3} "$3" >&3
    sed -n '1s/^HTTP.1.1 \([0-9]*\).*/\1/p' <&3
}
"#;

/// `run` with none of the user's variables.
fn bare(arguments: &[&str]) -> Command {
    let mut command = program();
    command.arg("run").args(arguments).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command
}

fn wrapped(server: &Server, arguments: &[&str]) -> Command {
    let mut command = bare(arguments);
    command.env("OPENAI_BASE_URL", server.at("/v1"));
    command
}

pub fn script(name: &str, text: &str) -> String {
    // A file that this process had open for writing could be busy when another test's child has inherited it.
    let source = file(&format!("scripts/{name}.source"), text);
    let path = source.strip_suffix(".source").unwrap().to_owned();
    let copied = Command::new("cp").args([&source, &path]).status().unwrap();
    assert!(copied.success());
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path
}

fn printed(command: &mut Command) -> (String, String) {
    let (status, out, message) = run_command(command, "");
    assert_eq!(status, 0, "{message}");
    (String::from_utf8(out).unwrap(), message)
}

#[test]
fn a_variable_that_is_unset_stays_unset() {
    let names = |command: &mut Command| {
        let (out, _) = printed(command);
        let names = out.lines().filter_map(|line| Some(line.split_once('=')?.0));
        let mut names: Vec<_> = names.filter(|&name| name != "PATH").collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(
        names(bare(&["--", "env"]).env("OLLAMA_HOST", "127.0.0.1:9")),
        "NO_PROXY OLLAMA_HOST no_proxy"
    );
    assert_eq!(
        names(&mut bare(&["--provider", "openai", "--", "env"])),
        "NO_PROXY OPENAI_API_BASE OPENAI_BASE_URL no_proxy"
    );
}

#[test]
fn without_a_server_that_it_can_read_the_command_is_not_started() {
    let refusal = |command: &mut Command| {
        let (status, out, message) = run_command(command.args(["--", "echo", "started"]), "");
        assert_eq!((status, &*out), (1, &b""[..]), "{message}");
        message
    };
    assert!(refusal(bare(&[]).env("OPENAI_BASE_URL", " ")).contains("add --provider"));
    let both = ["--provider", "openai", "--provider", "chatgpt"];
    assert!(refusal(&mut bare(&both)).contains("give only one"));
    for value in [
        &b"http://secret\xff.test"[..],
        b"secret.test",
        b"ftp://secret.test",
        b"http://secret.test:port",
        b"http://secret test",
        b"http://:80/secret",
    ] {
        let mut command = bare(&["--provider", "gemini"]);
        let message = refusal(command.env("GEMINI_API_BASE", OsStr::from_bytes(value)));
        assert!(
            message.contains("GEMINI_API_BASE") && !message.contains("secret"),
            "{message}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_summary_names_each_server_and_counts_failures_and_what_passed_unread() {
    let (fine, idle) = (Server::ok().await, Server::ok().await);
    let refusing = Server::start(|_| Response::builder().status(401).body(full("")).unwrap()).await;
    let text = ASK.to_owned()
        + r#"
        ask $OPENAI_BASE_URL/chat/completions POST '{"messages":[]}'
        ask $OPENAI_BASE_URL/chat/completions POST 'packed' 'content-encoding: gzip'
        ask $OPENAI_BASE_URL/audio/speech POST '{}'
        ask $OPENAI_BASE_URL/models GET ''
        ask $ANTHROPIC_API_BASE/v1/messages POST '{"messages":[]}'"#;
    let mut command = wrapped(&fine, &["--server", "generic", "--", "bash", "-c", &text]);
    command.env("ANTHROPIC_API_BASE", &refusing.url);
    let (out, message) = printed(command.env("OLLAMA_HOST", &idle.url));
    assert_eq!(out, "200\n200\n200\n200\n401\n");
    for line in [
        format!(
            "requests to {}: 4, passed unread: 2 (compressed: 1, unknown_route: 1).",
            fine.url
        ),
        format!("requests to {}: 1, passed unread: 0.", refusing.url),
        "requests to a model: 3, failed: 1.".to_owned(),
    ] {
        assert!(message.contains(&line), "{message}");
    }
    assert!(!message.contains(&format!("{}:", idle.url)), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_is_led_to_its_server_over_http_and_its_sign_in_goes_to_no_other() {
    let server = Server::ok().await;
    let text = format!(
        r#"#!/usr/bin/env bash
        {ASK}
        url=${{2#openai_base_url=}}/responses
        echo $1 ${{@:3}}
        ask $url GET '' 'upgrade: websocket'
        ask $url POST '{{"input":[]}}' 'chatgpt-account-id: 7'"#
    );
    let codex = script("codex", &text);
    let arguments = ["--server", "generic", "--", &codex, "exec", "Go"];
    let (out, _) = printed(&mut wrapped(&server, &arguments));
    assert_eq!(out, "-c exec Go\n426\n200\n");
    assert_eq!(server.last().target, "/v1/responses");

    // The stand-in is the office's proxy here, and would get any request for that host.
    let mut command = bare(&arguments);
    command.env("OPENAI_BASE_URL", "http://other.test/v1");
    let (out, message) = printed(command.env("HTTP_PROXY", &server.url));
    assert_eq!((&*out, server.all().len()), ("-c exec Go\n426\n403\n", 1));
    assert!(message.contains("Use --provider chatgpt"), "{message}");
}

#[test]
fn gemini_cli_is_told_what_its_settings_need() {
    let gemini = script("gemini", "#!/bin/sh\n");
    let (_, message) = printed(&mut bare(&["--provider", "gemini", "--", &gemini]));
    assert!(message.contains("selectedType"), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_keeps_its_streams_and_its_status() {
    let server = Server::ok().await;
    let script = "cat; echo $NO_PROXY $no_proxy; exit 7";
    let mut command = wrapped(&server, &["--", "sh", "-c", script]);
    command.env("NO_PROXY", "a.test").env_remove("no_proxy");
    let (status, out, message) = run_command(&mut command, "ahoy\n");
    assert_eq!(
        (status, &*out),
        (7, &b"ahoy\na.test,127.0.0.1 a.test,127.0.0.1\n"[..])
    );
    assert!(
        message.contains("no request to a model came") && message.contains("OLLAMA_HOST"),
        "{message}"
    );

    let status = |arguments: &[&str]| run_command(&mut wrapped(&server, arguments), "").0;
    assert_eq!(status(&["--", "sh", "-c", "kill -KILL $$"]), 137);
    assert_eq!(status(&["--", "/no/such/program"]), 127);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_is_rewritten_recorded_and_summed_up() {
    let server = Server::ok().await;
    let body = json!({"messages": turn("c", "get_order", "{}", PRETTY)}).to_string();
    let recording = file("run.jsonl", "");
    let script = &format!(r#"{ASK} ask $OPENAI_BASE_URL/chat/completions POST "$0""#);
    let mut command = wrapped(
        &server,
        &[
            "--record",
            &recording,
            "--allow-cuts",
            "--",
            "bash",
            "-c",
            script,
            &body,
        ],
    );
    let (status, out, message) =
        run_command(command.env("OPENAI_BASE_URL", server.at("/team/v1")), "");
    assert!(status == 0 && out == b"200\n", "{message}");
    let received = server.last();
    assert_eq!(received.target, "/team/v1/chat/completions");
    assert_eq!(
        parse(str::from_utf8(&received.body).unwrap())["messages"][1]["content"],
        TIGHT
    );
    let saved = body.len() - received.body.len();
    assert!(
        message.starts_with(&format!(
            "promptpress: Gained: about 1 token saved (modelled, from {saved} of {} bytes).",
            body.len()
        )),
        "{message}"
    );
    assert_eq!(
        std::fs::read_to_string(recording).unwrap().lines().count(),
        1
    );

    let mut command = wrapped(&server, &["--dry-run", "--", "bash", "-c", script, &body]);
    let (_, _, message) = run_command(command.env("OPENAI_BASE_URL", server.at("/v1")), "");
    assert!(
        message.contains(&format!(
            "nothing in a dry run; without it, about 1 token saved (modelled, from {saved} of"
        )),
        "{message}"
    );
    assert_eq!(server.last().body, body);
}
