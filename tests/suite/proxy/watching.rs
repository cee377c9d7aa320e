//! Health, metrics and the log.

use super::raw_http::*;
use crate::cache::{claude, claudes_usage, swap_tools};
use crate::running::Proxy;
use crate::server::*;
use crate::support::*;
use http::Response;
use serde_json::Value;

#[tokio::test(flavor = "multi_thread")]
async fn health_needs_no_upstream_and_is_not_counted() {
    let (_upstream, proxy) = Upstream::behind_proxy(&[]).await;
    assert_eq!(
        get(proxy.at("/promptpress/health")).await,
        (200, r#"{"status":"ok"}"#.to_owned())
    );
    assert!(proxy.stop().contains("Requests: 0,"));
}

#[tokio::test(flavor = "multi_thread")]
async fn savings_verdicts_and_misses_reach_the_metrics_the_log_and_the_totals() {
    let server = Server::start(|received| {
        let is_claude = received.target == "/v1/messages";
        Response::new(full(if is_claude {
            claudes_usage(0, 20_950).to_string()
        } else {
            "{}".to_owned()
        }))
    })
    .await;
    let proxy = Proxy::start(&server.url, &[]);
    let mut spoilt = claude("SECRET", 2);
    swap_tools(&mut spoilt);
    for request in [claude("SECRET", 1), spoilt] {
        post(proxy.at("/v1/messages"), request.to_string()).await;
    }
    post(proxy.at(CHAT), noisy()).await;

    let metrics = metrics_with(&proxy, "promptpress_requests_total{status=\"200\"} 3\n").await;
    for line in [
        "promptpress_saved_tokens_estimate_total 5",
        "promptpress_verdicts_total{verdict=\"unknown\",reason=\"no_usage\"} 1",
        "promptpress_cache_misses_total{miss=\"changed\"} 1",
        "promptpress_cache_lost_tokens_total{miss=\"changed\"} 20950",
        "promptpress_upstream_errors_total 0",
        "promptpress_response_start_seconds_count 3",
    ] {
        assert!(
            metrics.lines().any(|stated| stated == line),
            "{line}: {metrics}"
        );
    }
    let log = proxy.stop();
    for part in [
        "WARN the order of tools changed at tools[1]; 20,950 tokens were not read from the cache",
        "verdict=\"unknown\" reason=\"no_usage\"",
        "totals: Gained: about 5 tokens saved (modelled, from 22 of ",
        "Requests: 3, failed: 0. Cut or too long: 0, not judged: 1. Cache misses: 1, for which 20,950 tokens were read again.",
    ] {
        assert_eq!(log.matches(part).count(), 1, "{part}: {log}");
    }
    assert!(!log.contains("SECRET"), "{log}");
}

#[tokio::test(flavor = "multi_thread")]
async fn each_failure_has_its_line() {
    let (upstream, proxy) = Upstream::behind_proxy(&["--log-format", "json"]).await;
    let (mut client, server) = upstream.open_stream(&proxy).await;
    drop(server);
    client.rest().await;

    // One client leaves in mid-stream, and one before any answer. The upstream hears of both.
    let (client, mut server) = upstream.open_stream(&proxy).await;
    let waiting = Socket::to(&proxy, &posting("/api/chat", "{}")).await;
    let mut thinking = upstream.accept().await;
    thinking.until("{}").await;
    outlast(HALF_CLOSE_TIME).await;
    drop((client, waiting));
    assert_eq!([server.rest().await, thinking.rest().await], ["", ""]);

    metrics_with(&proxy, "promptpress_upstream_errors_total 1\n").await;
    let lines: Vec<Value> = proxy.stop().lines().map(parse).collect();
    let warnings = |part: &str| {
        let has_part = |line: &&Value| line["message"].as_str().unwrap().contains(part);
        lines
            .iter()
            .filter(has_part)
            .filter(|line| line["level"] == "WARN")
            .count()
    };
    assert_eq!(
        [warnings("the upstream failed"), warnings("the client left")],
        [1, 2],
        "{lines:#?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_models_name_can_not_forge_a_line() {
    let server = Server::start(|_| Response::new(full(r#"{"usage":{"prompt_tokens":1}}"#))).await;
    let proxy = Proxy::start(&server.url, &[]);
    let message = serde_json::json!({"role": "user", "content": crate::cuts::words(1000)});
    let body = serde_json::json!({"model": "m\nforged\u{1b}[2J", "messages": [message]});
    post(proxy.at(CHAT), body.to_string()).await;
    let log = proxy.stop();
    assert!(
        log.contains("forged") && !log.contains("\nforged") && !log.contains('\u{1b}'),
        "{log}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_is_an_overflow_and_a_refused_websocket_no_failure() {
    let refusal = r#"{"error":{"code":"context_length_exceeded"}}"#;
    let server =
        Server::start(move |_| Response::builder().status(400).body(full(refusal)).unwrap()).await;
    let proxy = Proxy::start(&server.url, &["--refuse-websockets"]);
    post(proxy.at(CHAT), "{}").await;
    let upgrade = http::Request::get(proxy.at("/v1/responses")).header("upgrade", "websocket");
    assert_eq!(text(upgrade.body(full("")).unwrap()).await.0, 426);
    let log = proxy.stop();
    assert!(
        log.contains(r#"verdict="overflow""#) && log.contains("Requests: 2, failed: 0."),
        "{log}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dry_run_changes_nothing_wherever_it_is_set() {
    let server = Server::start(|_| Response::new(full(r#"{"usage":{"prompt_tokens":9}}"#))).await;
    let settings = crate::cli::file("dry.json", r#"{"dry_run": true}"#);
    let long = serde_json::json!({"model": "m", "messages": [{"role": "user", "content": crate::cuts::words(900)}]}).to_string();
    let packed = zstd::encode_all(long.as_bytes(), 1).unwrap();
    for (setup, flags) in [
        ("", &["--dry-run"][..]),
        ("", &["--config", &settings]),
        ("export PROMPTPRESS_DISABLE=1", &[]),
    ] {
        let flags = [flags, &["--fail-on-cut", "--decode-zstd"]].concat();
        let proxy = Proxy::spawn(&mut Proxy::command(setup, &server.url, &flags));
        assert_eq!(post(proxy.at(CHAT), long.clone()).await.0, 200);
        let request = http::Request::post(proxy.at(CHAT))
            .header("content-encoding", "zstd")
            .header("accept-encoding", "gzip");
        text(request.body(full(packed.clone())).unwrap()).await;
        assert!(server.last().body == packed && server.last().headers["accept-encoding"] == "gzip");
    }
    assert_eq!(server.all().len(), 6);
}
