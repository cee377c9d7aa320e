use crate::cuts::words;
use crate::running::Proxy;
use crate::server::*;
use crate::support::*;
use http::{Request, Response};
use http_body_util::BodyExt;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

async fn text(request: Request<AnyBody>) -> (u16, String) {
    let response = client().request(request).await.unwrap();
    (
        response.status().as_u16(),
        String::from_utf8(response.collect().await.unwrap().to_bytes().into()).unwrap(),
    )
}

/// Reads up to the blank line after the headers.
async fn head(stream: &mut BufReader<TcpStream>) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(stream.read_line(&mut head).await.unwrap(), 0, "{head}");
    }
    head
}

async fn send_raw(proxy: &Proxy, request: &str) -> BufReader<TcpStream> {
    let mut stream = BufReader::new(TcpStream::connect(&proxy.address).await.unwrap());
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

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
        (format!("GET {}/a", other.url), "200"),
        (format!("GET //{host}/a"), "200"),
        (format!("CONNECT {host}"), "400"),
    ] {
        let answer =
            head(&mut send_raw(&proxy, &format!("{line} HTTP/1.1\r\nhost: {host}\r\n\r\n")).await)
                .await;
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")),
            "{answer}"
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
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = Proxy::start(&format!("http://{}", listener.local_addr().unwrap()), &[]);
    let response =
        tokio::spawn(client().request(Request::post(proxy.at(CHAT)).body(full("{}")).unwrap()));
    let mut upstream = BufReader::new(listener.accept().await.unwrap().0);
    head(&mut upstream).await;
    upstream
        .write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5\r\nfirst\r\n")
        .await
        .unwrap();
    let mut response = response.await.unwrap().unwrap();
    assert_eq!(
        response
            .frame()
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap(),
        "first"
    );

    proxy.signal();
    let has_stopped_listening = async {
        while TcpStream::connect(&proxy.address).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(30), has_stopped_listening)
        .await
        .unwrap();
    upstream.write_all(b"4\r\nlast\r\n0\r\n\r\n").await.unwrap();
    assert_eq!(response.collect().await.unwrap().to_bytes(), "last");
    proxy.finish();
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upgraded_connection_is_passed_through() {
    const UPGRADE: &str = "connection: upgrade\r\nupgrade: websocket\r\n\r\n";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = Proxy::start(&format!("http://{}", listener.local_addr().unwrap()), &[]);
    let mut client = send_raw(
        &proxy,
        &format!("GET /v1/responses HTTP/1.1\r\nhost: a\r\n{UPGRADE}"),
    )
    .await;
    let mut upstream = BufReader::new(listener.accept().await.unwrap().0);
    assert!(head(&mut upstream).await.contains("upgrade: websocket"));
    upstream
        .write_all(format!("HTTP/1.1 101 Switching Protocols\r\n{UPGRADE}a").as_bytes())
        .await
        .unwrap();
    assert!(head(&mut client).await.starts_with("HTTP/1.1 101"));
    client.write_all(b"b").await.unwrap();
    assert_eq!(
        (
            client.read_u8().await.unwrap(),
            upstream.read_u8().await.unwrap()
        ),
        (b'a', b'b')
    );
}
