//! What Codex needs.

use super::raw_http::*;
use crate::running::Proxy;
use crate::server::*;
use crate::support::*;
use http::Request;

#[tokio::test(flavor = "multi_thread")]
async fn a_websocket_to_a_model_can_be_refused() {
    let server = Server::ok().await;
    let proxy = Proxy::start(&server.url, &["--refuse-websockets"]);
    for (path, status) in [("/v1/responses", 426), ("/v1/realtime", 200)] {
        let request = format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n{UPGRADE}");
        assert_eq!(Socket::to(&proxy, &request).await.status().await, status);
    }
    assert_eq!(server.all().len(), 1);
}

async fn post_zstd(proxy: &Proxy, body: Vec<u8>) -> u16 {
    let request = Request::post(proxy.at(CHAT)).header("content-encoding", "zstd");
    text(request.body(full(body)).unwrap()).await.0
}

#[tokio::test(flavor = "multi_thread")]
async fn a_body_in_zstd_is_rewritten_only_on_request_and_under_the_limit() {
    let server = Server::ok().await;
    let compressed = |text: &str| zstd::encode_all(text.as_bytes(), 0).unwrap();
    post_zstd(&Proxy::start(&server.url, &[]), compressed(&noisy())).await;
    assert_eq!(server.last().body, compressed(&noisy()));

    let settings = crate::cli::file(
        "small-bodies.json",
        r#"{"limits": {"max_body_bytes": 100000}}"#,
    );
    let proxy = Proxy::start(&server.url, &["--decode-zstd", "--config", &settings]);
    assert_eq!(post_zstd(&proxy, compressed(&noisy())).await, 200);
    assert_eq!(server.last().body, clean());
    assert_eq!(
        server.last().header_lines(),
        [format!("content-length: {}", clean().len())]
    );

    assert_eq!(
        post_zstd(&proxy, compressed(&" ".repeat(100_001))).await,
        413
    );
    assert_eq!(post_zstd(&proxy, noisy().into()).await, 400);
    assert_eq!(server.all().len(), 2);
}
