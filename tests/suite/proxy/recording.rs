//! `--record`, and what `replay` makes of its file.

use super::raw_http::*;
use crate::cli::{file, run};
use crate::running::Proxy;
use crate::server::*;
use crate::support::*;
use http::{Request, Response};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

const USAGE: &str = r#"{"usage":{"prompt_tokens":900}}"#;

fn lines(path: &str) -> Vec<Value> {
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(parse)
        .collect()
}

fn replayed(path: &str) -> (Vec<Value>, String) {
    let (_, out, message) = run(&["replay", path], "");
    let verdicts = str::from_utf8(&out).unwrap().lines();
    (
        verdicts.map(|line| parse(line)["verdict"].take()).collect(),
        message,
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn a_line_has_both_bodies_and_no_secret_and_only_its_owner_reads_it() {
    let server = Server::start(|_| {
        let response = Response::builder().header("set-cookie", "SECRET");
        response
            .header("content-type", "application/json")
            .body(full(USAGE))
            .unwrap()
    })
    .await;
    let path = file("recordings/one.jsonl", "");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    let proxy = Proxy::start(&server.url, &["--record", &path]);
    let request = Request::post(proxy.at("/v1/chat/completions?key=SECRET"))
        .header("authorization", "SECRET");
    text(request.body(full(noisy())).unwrap()).await;
    post(proxy.at("/v1/keys"), "SECRET").await;
    proxy.stop();

    let [mut line] = lines(&path).try_into().unwrap();
    assert!(
        line["time"].take().as_str().unwrap().ends_with('Z') && line["duration_ms"].take().is_u64()
    );
    assert_eq!(
        line,
        json!({
            "version": 1, "time": null, "duration_ms": null, "path": CHAT, "request": noisy(), "sent": clean(),
            "status": 200, "response_content_type": "application/json", "response": USAGE,
        })
    );
    assert_eq!(
        std::fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(replayed(&path), (vec![json!("clear")], String::new()));
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_exchanges_keep_to_their_own_lines() {
    let server = Server::start(|received| {
        let echo = str::from_utf8(&received.body).unwrap();
        Response::new(frames(vec![data(&echo[..10]), data(&echo[10..])]))
    })
    .await;
    let path = file("recordings/many.jsonl", "");
    let proxy = Proxy::start(&server.url, &["--record", &path]);
    let body = |id: usize| json!({"id": id, "user": id.to_string().repeat(20_000)}).to_string();
    futures_util::future::join_all((0..50).map(|id| post(proxy.at(CHAT), body(id)))).await;
    proxy.stop();

    let mut lines = lines(&path);
    lines.sort_by_key(|line| parse(line["request"].as_str().unwrap())["id"].as_u64());
    assert_eq!(lines.len(), 50);
    for (id, line) in lines.iter().enumerate() {
        assert!(
            line["request"] == body(id) && line["response"] == body(id),
            "{id}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_compressed_response_and_one_that_never_came_replay() {
    let path = file("recordings/odd.jsonl", "");
    let (upstream, proxy) = Upstream::behind_proxy(&["--record", &path]).await;
    let answer = tokio::spawn(post(proxy.at(CHAT), noisy()));
    upstream.accept().await.until(&clean()).await;
    assert_eq!(answer.await.unwrap().0, 502);
    proxy.stop();

    let server = Server::start(|_| {
        let body = full(zstd::encode_all(USAGE.as_bytes(), 0).unwrap());
        Response::builder()
            .header("content-encoding", "zstd")
            .body(body)
            .unwrap()
    })
    .await;
    let proxy = Proxy::start(&server.url, &["--record", &path]);
    post(proxy.at(CHAT), noisy()).await;
    proxy.stop();
    assert_eq!(
        replayed(&path),
        (vec![json!("unknown"), json!("clear")], String::new())
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interrupted_write_loses_only_its_own_line() {
    let server = Server::start(|_| Response::new(full(USAGE))).await;
    let path = file(
        "recordings/torn.jsonl",
        r#"{"version":1,"path":"/api/chat","requ"#,
    );
    let proxy = Proxy::start(&server.url, &["--record", &path]);
    post(proxy.at(CHAT), noisy()).await;
    proxy.stop();
    let (verdicts, message) = replayed(&path);
    assert!(
        verdicts == ["clear"] && message.contains("torn.jsonl: not JSON at line 1,"),
        "{message}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_can_not_grow_warns_once_and_fails_no_request() {
    let server = Server::start(|_| Response::new(full(USAGE))).await;
    let path = file("recordings/full.jsonl", "");
    let setup = "trap '' XFSZ; ulimit -f 4";
    let proxy = Proxy::spawn(&mut Proxy::command(
        setup,
        &server.url,
        &["--record", &path],
    ));
    for _ in 0..12 {
        assert_eq!(post(proxy.at(CHAT), noisy()).await, (200, USAGE.to_owned()));
    }
    let log = proxy.stop();
    assert_eq!(log.matches("can't write the recording").count(), 1, "{log}");
    assert!((1..12).contains(&replayed(&path).0.len()));
}

#[tokio::test(flavor = "multi_thread")]
async fn credentials_in_the_body_stay_out_and_what_the_model_reads_stays_in() {
    let server = Server::start(|_| Response::new(full(r#"{"error":"bad key SECRET-0001"}"#))).await;
    let path = file("recordings/secrets.jsonl", "");
    let proxy = Proxy::start(&server.url, &["--record", &path]);
    let mcp = json!({"type": "mcp", "server_url": "https://a.test/s/SECRET/mcp", "authorization": "SECRET", "headers": {"X-Own": "SECRET"}});
    let schema = json!({"$comment": "c", "properties": {"password": {"description": "KEPT"}}});
    let request = json!({
        "api_key": "SECRET-0001",
        "prompt_cache_key": "KEPT",
        "mcp_servers": [{"url": "https://me:SECRET@a.test", "authorization_token": "SECRET"}],
        "data_sources": [{"parameters": {"authentication": {"type": "KEPT", "connection_string": "SECRET \" SECRET"}}}],
        "tools": [mcp, {"function": {"name": "t", "parameters": schema}}],
        "input": [{"type": "additional_tools", "tools": [mcp]}, {"result": {"key": "KEPT"}}],
        "environment": {
            "env": {"ANY": {"value": "SECRET"}},
            "network": {"allowlist": [{"domain": "KEPT", "transform": [{"X-Own": "SECRET"}]}]},
            "sources": [{"source": "https://SECRET@a.test/repository"}],
        },
        "webhook_config": {"uris": ["https://a.test/hooks/SECRET", "https://b.test/?SECRET"]},
        "messages": [{"role": "assistant", "content": [{"type": "tool_use", "input": {"token": "KEPT"}}]}],
    })
    .to_string();
    for body in [&request[..], &request[..request.len() - 1]] {
        post(proxy.at(CHAT), body.to_owned()).await;
        assert!(String::from_utf8_lossy(&server.last().body).contains("SECRET-0001"));
    }
    proxy.stop();
    for line in lines(&path) {
        assert!(!line.to_string().contains("SECRET"), "{line}");
        assert_eq!(line["request"].as_str().unwrap().matches("KEPT").count(), 6);
    }
    assert!(parse(lines(&path)[0]["sent"].as_str().unwrap()).is_object());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hang_up_opens_the_recording_anew_and_a_limit_on_its_size_fails_no_request() {
    let server = Server::ok().await;
    let path = file("recordings/rotated.jsonl", "");
    let proxy = Proxy::spawn(&mut Proxy::command(
        "ulimit -f 4",
        &server.url,
        &["--record", &path],
    ));
    for _ in 0..3 {
        assert_eq!(
            post(
                proxy.at(CHAT),
                json!({"user": "x".repeat(3000)}).to_string()
            )
            .await
            .0,
            200
        );
    }
    std::fs::rename(&path, format!("{path}.1")).unwrap();
    proxy.send_signal("HUP");
    while !std::path::Path::new(&path).exists() {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    post(proxy.at(CHAT), "{}").await;
    assert!(proxy.stop().contains("can't write the recording"));
    assert_eq!(lines(&path).last().unwrap()["request"], "{}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_names_a_repair_and_a_replay_gives_the_verdicts_that_asking_gave() {
    use crate::templates::{DROPS, KEEPS, Local};
    let body = json!({"model": "m", "messages": [{"role": "user", "content": "U"}, {"role": "system", "content": "A"}]});
    type MakeServer = fn() -> Local;
    let cases: [(MakeServer, &[&str], &str); 4] = [
        (
            || Local::llama(DROPS),
            &[],
            "repaired system messages (folded 1) status=200 verdict=\"clear\"",
        ),
        (
            || Local::llama(KEEPS),
            &[],
            "\"m\" status=200 verdict=\"clear\"",
        ),
        (
            || Local::llama(DROPS),
            &["--fold-messages", "never"],
            "\"m\" status=200 verdict=\"unknown\" reason=\"messages_in_doubt\"",
        ),
        (
            Local::other,
            &[],
            "\"m\" status=200 verdict=\"unknown\" reason=\"messages_in_doubt\"",
        ),
    ];
    for (local, flags, logged) in cases {
        let server = Server::start(move |received| {
            local().respond(&received.target, &received.body).map(full)
        })
        .await;
        let path = file("recordings/repaired.jsonl", "");
        let proxy = Proxy::spawn(Proxy::command("", &server.url, flags).args(["--record", &path]));
        post(proxy.at(CHAT), body.to_string()).await;
        let log = proxy.stop();
        assert!(log.contains(logged), "{log}");
        assert_eq!(
            log.contains("never turns this off"),
            flags.is_empty(),
            "{log}"
        );
        let verdict = logged.split("verdict=\"").nth(1).unwrap();
        let (verdict, _) = verdict.split_once('"').unwrap();
        assert_eq!(replayed(&path), (vec![json!(verdict)], String::new()));
    }
}
