use super::raw_http::*;
use crate::cuts::words;
use crate::running::Proxy;
use crate::server::*;
use crate::support::*;
use http::{Request, Response};
use serde_json::json;

#[tokio::test(flavor = "multi_thread")]
async fn it_rewrites_forwards_and_logs_no_secrets() {
    let server = Server::start(|_| {
        Response::builder()
            .header("keep-alive", "timeout=5")
            .body(full("ok"))
            .unwrap()
    })
    .await;
    let proxy = Proxy::start(&server.at("/base/"), &[]);
    let request = Request::post(proxy.at("/v1/chat/completions?key=SECRET"))
        .header("authorization", "Bearer SECRET")
        .header("connection", "x-hop")
        .header("x-hop", "1")
        .header("proxy-authorization", "SECRET");
    let response = client()
        .request(request.body(full(noisy())).unwrap())
        .await
        .unwrap();
    assert!(!response.headers().contains_key("keep-alive"));

    let received = server.last();
    assert_eq!(
        (&*received.target, &received.body),
        ("/base/v1/chat/completions?key=SECRET", &clean().into())
    );
    assert_eq!(
        received.header_lines(),
        [
            "authorization: Bearer SECRET".to_owned(),
            format!("content-length: {}", clean().len())
        ]
    );
    assert_eq!(received.headers["host"], server.url["http://".len()..]);

    assert_eq!(
        text(
            Request::put(proxy.at("/api/blobs"))
                .body(frames(vec![data(&noisy())]))
                .unwrap()
        )
        .await,
        (200, "ok".into())
    );
    assert_eq!(server.last().body, noisy());
    let log = proxy.stop();
    assert!(
        log.contains("POST /v1/chat/completions 200 in ")
            && log.contains("model \"m\", saved 22 of"),
        "{log}"
    );
    assert!(
        log.contains("passed over (not_post)")
            && !log.contains("SECRET")
            && !log.contains("get_order"),
        "{log}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn it_forwards_only_to_its_upstream() {
    let (server, other) = (Server::ok().await, Server::ok().await);
    let (proxy, host) = (
        Proxy::start(&server.url, &[]),
        &other.url["http://".len()..],
    );
    for (line, status) in [
        (format!("GET {}/a", other.url), 200),
        (format!("GET //{host}/a"), 200),
        (format!("CONNECT {host}"), 400),
    ] {
        let request = format!("{line} HTTP/1.1\r\nhost: {host}\r\n\r\n");
        assert_eq!(
            Socket::to(&proxy, &request).await.status().await,
            status,
            "{line}"
        );
    }
    assert_eq!((server.all().len(), other.all().len()), (2, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_upstream_gives_502_with_the_cause() {
    // Bound but not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let proxy = Proxy::start(&format!("http://{}", socket.local_addr().unwrap()), &[]);
    let (status, body) = text(Request::post(proxy.at(CHAT)).body(full(noisy())).unwrap()).await;
    assert!(
        status == 502
            && parse(&body)["error"]["message"]
                .as_str()
                .unwrap()
                .contains("refused"),
        "{body}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cut_is_a_warning_or_on_request_an_error() {
    let server = Server::start(|_| Response::new(full(r#"{"usage":{"prompt_tokens":100}}"#))).await;
    for (flags, status) in [(&[][..], 200), (&["--fail-on-cut", "--window", "100"], 400)] {
        let proxy = Proxy::start(&server.url, flags);
        let body = json!({"messages": [{"role": "user", "content": words(1000)}]}).to_string();
        assert_eq!(
            text(Request::post(proxy.at(CHAT)).body(full(body)).unwrap())
                .await
                .0,
            status
        );
        let log = proxy.stop();
        assert!(
            log.contains("WARN the server cut the prompt: it processed 100 tokens of at least 900"),
            "{log}"
        );
        assert!(
            log.contains("OLLAMA_CONTEXT_LENGTH") && !log.contains("word"),
            "{log}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_passes_at_once_and_outlives_a_signal() {
    let (upstream, proxy) = Upstream::behind_proxy(&[]).await;
    let (mut client, mut server) = upstream.open_stream(&proxy).await;
    proxy.signal();
    until_it_stops_listening(&proxy).await;
    server.say("4\r\nlast\r\n0\r\n\r\n").await;
    assert_eq!(client.rest().await, "4\r\nlast\r\n0\r\n\r\n");
    proxy.finish();
}
