//! One client does not hurt the others. `tests/load.rs` has the same at full size.

use super::raw_http::*;
use crate::running::Proxy;
use crate::server::*;
use crate::support::*;
use serde_json::json;
use tokio::io::AsyncWriteExt;

#[tokio::test(flavor = "multi_thread")]
async fn a_body_that_stalls_gets_408_in_its_apis_shape() {
    let server = Server::ok().await;
    let proxy = Proxy::start(&server.url, &["--body-timeout", "0.3"]);
    for (path, shape) in [
        ("/v1/messages", r#""type":"error""#),
        ("/api/blobs/a", "--body-timeout"),
    ] {
        let request = posting(path, &noisy());
        let mut client = Socket::to(&proxy, &request[..request.len() - 5]).await;
        assert_eq!(client.status().await, 408);
        assert!(client.rest().await.contains(shape));
    }
    assert_eq!(Socket::to(&proxy, "POST /v1/mess").await.rest().await, "");
    assert_eq!(server.all().len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silent_upstream_gives_504_or_ends_its_stream() {
    let (upstream, proxy) = Upstream::behind_proxy(&["--upstream-timeout", "1"]).await;
    let (mut client, _server) = upstream.open_stream(&proxy).await;
    assert!(
        !client.rest().await.ends_with("0\r\n\r\n"),
        "the stream must not look whole"
    );

    let (status, body) = post(proxy.at("/api/chat"), "{}").await;
    assert_eq!(
        (status, parse(&body)),
        (
            504,
            json!({"error": "promptpress: the upstream was silent for longer than --upstream-timeout"})
        )
    );
    assert_eq!(proxy.stop().matches("the upstream was silent").count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_stops_reading_is_let_go() {
    let (upstream, proxy) = Upstream::behind_proxy(&["--body-timeout", "0.5"]).await;
    let (_client, mut server) = upstream.open_stream(&proxy).await;
    let chunk = format!("10000\r\n{}\r\n", "a".repeat(0x10000));
    soon(async { while server.0.write_all(chunk.as_bytes()).await.is_ok() {} }).await;
    assert!(proxy.stop().contains("the client left or stopped reading"));
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_ends_open_streams_and_websockets_after_the_grace() {
    let (upstream, proxy) = Upstream::behind_proxy(&["--shutdown-timeout", "0.2"]).await;
    let (mut stream, _server) = upstream.open_stream(&proxy).await;
    let (mut websocket, _other) = upstream.open_websocket(&proxy).await;
    let log = proxy.stop();
    assert!(
        log.contains("still open after --shutdown-timeout") && log.contains("Requests: 2,"),
        "{log}"
    );
    assert_eq!([stream.rest().await, websocket.rest().await], ["", ""]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_websocket_carries_on_through_the_grace() {
    let (upstream, proxy) = Upstream::behind_proxy(&[]).await;
    let (mut client, mut server) = upstream.open_websocket(&proxy).await;
    proxy.signal();
    until_it_stops_listening(&proxy).await;
    // A proxy that did not wait would be gone long before the last of these.
    for _ in 0..2000 {
        client.say("ping").await;
        server.until("ping").await;
        server.say("pong").await;
        client.until("pong").await;
    }
    drop((client, server));
    assert!(!proxy.finish().contains("--shutdown-timeout"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_log_that_nobody_reads_stops_nothing() {
    let server = Server::ok().await;
    let (proxy, _unread) = Proxy::spawn_unread(&mut Proxy::command("", &server.url, &[]));
    // Together their lines are many times what a pipe holds.
    for _ in 0..200 {
        assert_eq!(get(proxy.at(&"/long".repeat(400))).await.0, 200);
    }
    soon(tokio::task::spawn_blocking(|| proxy.stop()))
        .await
        .unwrap();
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn it_raises_its_limit_of_descriptors_and_says_when_they_run_out() {
    let upstream = Upstream::new().await;
    let proxy = Proxy::spawn(&mut Proxy::command(
        "ulimit -Sn 24; ulimit -Hn 40",
        &upstream.url(),
        &[],
    ));
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", proxy.id())).unwrap();
    let files = limits.split_once("Max open files").unwrap().1;
    assert_eq!(files.split_whitespace().next(), Some("40"));

    const HEALTH: &str = "GET /promptpress/health HTTP/1.1\r\nhost: localhost\r\n\r\n";
    let mut clients = Vec::new();
    let is_free = |number| std::fs::read_link(format!("/proc/{}/fd/{number}", proxy.id())).is_err();
    while (0..40).any(is_free) {
        let mut client = Socket::to(&proxy, HEALTH).await;
        client.until("}").await;
        clients.push(client);
    }
    clients[0].say(&posting(CHAT, "{}")).await;
    assert_eq!(clients[0].status().await, 503);
    assert!(
        clients[0]
            .until("}}")
            .await
            .contains("out of file descriptors")
    );

    let mut late = Socket::to(&proxy, HEALTH).await;
    clients.clear();
    assert_eq!(late.status().await, 200);
}

fn of_size(bytes: usize, result: &str) -> String {
    let mut messages = vec![json!({"role": "user", "content": "a".repeat(bytes)})];
    messages.extend(turn("c", "get_order", "{}", result));
    json!({"messages": messages}).to_string()
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_over_the_cap_wait_their_turn_and_are_rewritten() {
    let (upstream, proxy) = Upstream::behind_proxy(&["--max-buffered-bytes", "300000"]).await;
    let (large, rewritten) = (of_size(200_000, PRETTY), of_size(200_000, TIGHT));
    let first = tokio::spawn(post(proxy.at(CHAT), large.clone()));
    let mut holding = upstream.accept().await;
    holding.until(&rewritten).await;

    let first_bytes = large.len();
    let second = tokio::spawn(post(proxy.at(CHAT), large));
    until_it_holds_over(&proxy, first_bytes).await;
    // A small request passes the one that waits.
    let small = tokio::spawn(post(proxy.at("/v1/messages"), "{}"));
    let mut passing = upstream.accept().await;
    assert!(passing.head().await.starts_with("POST /v1/messages"));
    passing
        .say("HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
        .await;
    assert_eq!(small.await.unwrap().0, 204);

    holding
        .say("HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
        .await;
    let mut next = upstream.accept().await;
    next.until(&rewritten).await;
    next.say(OK).await;
    assert_eq!(
        [first.await.unwrap().0, second.await.unwrap().0],
        [204, 200]
    );
    metrics_with(&proxy, "promptpress_buffered_bytes 0\n").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn bodies_that_are_each_over_the_cap_all_get_through() {
    let server = Server::ok().await;
    let proxy = Proxy::start(&server.url, &["--max-buffered-bytes", "100000"]);
    let requests = (0..6).map(|_| post(proxy.at(CHAT), of_size(600_000, PRETTY)));
    for (status, _) in futures_util::future::join_all(requests).await {
        assert_eq!(status, 200);
    }
    assert!(
        server
            .all()
            .iter()
            .all(|received| received.body == of_size(600_000, TIGHT))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_held_response_counts_and_never_waits() {
    for kind in ["application/json", "application/octet-stream"] {
        let flags = ["--fail-on-cut", "--max-buffered-bytes", "100000"];
        let (upstream, proxy) = Upstream::behind_proxy(&flags).await;
        let answer = tokio::spawn(post(proxy.at(CHAT), "{}"));
        let mut server = upstream.accept().await;
        server.until("{}").await;
        let start = format!("{{\"a\":\"{}", "a".repeat(499_994));
        server
            .say(&format!(
                "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: 500002\r\n\r\n{start}"
            ))
            .await;
        metrics_with(&proxy, "promptpress_buffered_bytes 50000").await;
        server.say("\"}").await;
        assert_eq!(answer.await.unwrap(), (200, start + "\"}"));
        metrics_with(&proxy, "promptpress_buffered_bytes 0\n").await;
    }
}
