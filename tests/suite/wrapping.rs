//! `promptpress run`. Each of its variables names a stand-in.

use crate::cli::{file, program, run_command};
use crate::server::Server;
use crate::support::*;
use serde_json::json;
use std::process::Command;

const VARIABLES: [&str; 4] = [
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "OLLAMA_HOST",
    "GOOGLE_GEMINI_BASE_URL",
];

fn wrapped(server: &Server, arguments: &[&str]) -> Command {
    let mut command = program();
    command
        .arg("run")
        .args(arguments)
        .envs(VARIABLES.map(|name| (name, &server.url)));
    command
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
    let script = r#"
        rest=${OPENAI_BASE_URL#http://127.0.0.1:}
        exec 3<>/dev/tcp/127.0.0.1/${rest%%/*}
        printf 'POST /%s/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\nconnection: close\r\ncontent-length: %s\r\n\r\n%s' "${rest#*/}" ${#0} "$0" >&3
        cat <&3"#;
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
    assert!(status == 0 && out.starts_with(b"HTTP/1.1 200"), "{message}");
    let received = server.last();
    assert_eq!(received.target, "/team/v1/chat/completions");
    assert_eq!(
        parse(str::from_utf8(&received.body).unwrap())["messages"][1]["content"],
        TIGHT
    );
    let saved = body.len() - received.body.len();
    assert!(
        message.contains(&format!(
            "requests to a model: 1, failed: 0. Saved {saved} of {}",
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
        message.contains(&format!("Would save {saved} of")),
        "{message}"
    );
    assert_eq!(server.last().body, body);
}

#[tokio::test(flavor = "multi_thread")]
async fn ctrl_c_does_not_end_it_and_other_signals_reach_the_command() {
    let server = Server::ok().await;
    for signal in ["TERM", "HUP"] {
        let script = format!(
            "trap 'exit 1' INT; trap 'exit 9' {signal}; kill -INT $PPID; kill -QUIT $PPID; kill -{signal} $PPID; \
             for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 1; done"
        );
        assert_eq!(
            run_command(&mut wrapped(&server, &["--", "sh", "-c", &script]), "").0,
            9
        );
    }
}
