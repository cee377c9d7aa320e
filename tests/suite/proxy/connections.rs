//! What would have worked without the proxy works with it.

use super::raw_http::*;
use crate::cli::run_command;
use crate::running::Proxy;
use crate::server::*;
use crate::support::*;
use http::Response;
use tokio::io::AsyncWriteExt;

/// A connection that has served one request, and has just been given a second, which is unread.
async fn reused(upstream: &Upstream, proxy: &Proxy) -> (Socket, Socket) {
    let mut client = Socket::to(proxy, &posting(CHAT, "{}")).await;
    let mut server = upstream.accept().await;
    server.until("{}").await;
    server.say(OK).await;
    client.until("\r\n\r\nok").await;
    // The connection goes back to the pool a moment after its response.
    metrics_with(proxy, "promptpress_requests_total{status=\"200\"} 1").await;
    client.say(&posting(CHAT, &noisy())).await;
    server.0.get_ref().peek(&mut [0]).await.unwrap();
    (client, server)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pooled_connection_that_closes_with_the_request_unread_is_replaced() {
    let (upstream, proxy) = Upstream::behind_proxy(&[]).await;
    let (mut client, server) = reused(&upstream, &proxy).await;
    drop(server);
    let mut fresh = upstream.accept().await;
    fresh.until(&clean()).await;
    fresh.say(OK).await;
    assert_eq!(client.status().await, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_that_the_upstream_may_have_worked_on_is_not_sent_again() {
    // Nothing accepts a second connection, so a request that went again would hang.
    let (upstream, proxy) = Upstream::behind_proxy(&[]).await;
    let (mut client, mut server) = reused(&upstream, &proxy).await;
    server.say("H").await;
    drop(server);
    assert_eq!(client.status().await, 502);

    let (second, other) = Upstream::behind_proxy(&[]).await;
    let (mut client, mut server) = reused(&second, &other).await;
    server.until(&clean()).await;
    outlast(STALE_CONNECTION_TIME).await;
    drop(server);
    assert_eq!(client.status().await, 502);

    let mut client = Socket::to(&proxy, &posting(CHAT, "{}")).await;
    upstream.accept().await.until("{}").await;
    assert_eq!(client.status().await, 502);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_early_refusal_of_a_large_body_reaches_the_client() {
    let (upstream, proxy) = Upstream::behind_proxy(&[]).await;
    let body = bytes::Bytes::from(format!("{{\"a\":\"{}\"}}", "a".repeat(8 << 20)));
    for path in [CHAT, "/v1/files"].repeat(3) {
        let answer = tokio::spawn(post(proxy.at(path), body.clone()));
        let mut server = upstream.accept().await;
        server.head().await;
        server
            .say(
                "HTTP/1.1 401 Unauthorized\r\nconnection: close\r\ncontent-length: 6\r\n\r\nno key",
            )
            .await;
        drop(server);
        assert_eq!(answer.await.unwrap(), (401, "no key".to_owned()), "{path}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_offices_proxy_is_used_with_its_credentials() {
    const CREDENTIALS: &str = "Basic dXNlcjpTRUNSRVQ=";
    let office = Upstream::new().await;
    let url = office.url().replace("//", "//user:SECRET@");

    let proxy = Proxy::spawn(Proxy::command("", "http://models.test", &[]).env("HTTP_PROXY", &url));
    let answer = tokio::spawn(post(proxy.at(CHAT), "{}"));
    let mut relay = office.accept().await;
    let head = relay.until("{}").await;
    assert!(
        head.starts_with("POST http://models.test/v1/chat/completions ")
            && head.contains(CREDENTIALS),
        "{head}"
    );
    relay.say(OK).await;
    assert_eq!(answer.await.unwrap().0, 200);

    let proxy =
        Proxy::spawn(Proxy::command("", "https://models.test", &[]).env("https_proxy", &url));
    let answer = tokio::spawn(post(proxy.at(CHAT), "{}"));
    let mut tunnel = office.accept().await;
    let head = tunnel.head().await;
    assert!(
        head.starts_with("CONNECT models.test:443 ") && head.contains(CREDENTIALS),
        "{head}"
    );
    tunnel
        .say("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
        .await;
    let (status, body) = answer.await.unwrap();
    assert!(
        status == 502 && body.contains("HTTPS_PROXY") && !body.contains("SECRET"),
        "{body}"
    );
    assert!(!proxy.stop().contains("SECRET"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_offices_proxy_is_not_used_for_loopback_or_what_no_proxy_names() {
    let (server, office) = (Server::ok().await, Server::ok().await);
    let proxy = Proxy::spawn(Proxy::command("", &server.url, &[]).env("HTTP_PROXY", &office.url));
    assert_eq!(post(proxy.at(CHAT), "{}").await.0, 200);
    assert_eq!((server.all().len(), office.all().len()), (1, 0));

    // A kind of proxy that it can't use stops it, unless it need not use it.
    let mut command = Proxy::command("", "http://models.test", &[]);
    let (status, _, message) = run_command(
        command.env("ALL_PROXY", office.url.replace("http", "socks5")),
        "",
    );
    assert!(
        status == 1 && message.contains("must start with http://"),
        "{message}"
    );
    Proxy::spawn(command.env("NO_PROXY", "localhost,.test")).stop();
}

#[tokio::test(flavor = "multi_thread")]
async fn an_offer_of_http2_is_not_passed_on() {
    let server = Server::ok().await;
    let proxy = Proxy::start(&server.url, &[]);
    let offer =
        "\r\nconnection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAMAAABk\r\n";
    let mut client = Socket::to(&proxy, &posting(CHAT, &noisy()).replacen("\r\n", offer, 1)).await;
    assert_eq!(client.status().await, 200);
    assert_eq!(
        server.last().header_lines(),
        [format!("content-length: {}", clean().len())]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_half_closes_gets_its_answer() {
    let (upstream, proxy) = Upstream::behind_proxy(&[]).await;
    let mut client = Socket::to(&proxy, &posting(CHAT, "{}")).await;
    client.0.shutdown().await.unwrap();
    let mut server = upstream.accept().await;
    server.until("{}").await;
    // The proxy has seen the close by the time that it answers a later request.
    assert_eq!(get(proxy.at("/promptpress/health")).await.0, 200);
    server.say(OK).await;
    assert!(client.rest().await.ends_with("\r\n\r\nok"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_get_keeps_its_chunked_body_and_one_without_gains_none() {
    let server = Server::ok().await;
    let proxy = Proxy::start(&server.url, &[]);
    let request = "GET /a HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n";
    assert_eq!(Socket::to(&proxy, request).await.status().await, 200);
    assert_eq!(server.last().body, "abc");
    get(proxy.at("/a")).await;
    assert_eq!(server.last().header_lines(), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_doubled_v1_gets_a_hint() {
    let server = Server::start(|_| Response::builder().status(404).body(full("no")).unwrap()).await;
    let proxy = Proxy::start(&server.at("/v1"), &[]);
    let (status, body) = post(proxy.at(CHAT), "{}").await;
    assert!(
        status == 404 && body.contains("take /v1 off --upstream"),
        "{body}"
    );
    assert_eq!(
        post(proxy.at("/chat/completions"), "{}").await,
        (404, "no".to_owned())
    );
}
