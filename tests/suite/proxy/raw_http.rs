//! Both sides of the proxy, spoken by hand, for what no client library would do.

use crate::running::Proxy;
use crate::server::*;
use http::Request;
use http_body_util::BodyExt;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// A connection that closes later than this after a request was not stale.
pub const STALE_CONNECTION_TIME: Duration = Duration::from_millis(300);
/// A client that closes later than this after its request has left, and has not half closed.
pub const HALF_CLOSE_TIME: Duration = Duration::from_millis(100);

pub const STREAM_START: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n5\r\nfirst\r\n";
pub const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
pub const UPGRADE: &str = "connection: upgrade\r\nupgrade: websocket\r\n\r\n";

/// Lets one of the proxy's own time limits pass. That orders no events: on a slow machine it has passed all the more.
pub async fn outlast(limit: Duration) {
    tokio::time::sleep(limit).await;
}

/// Waits until the proxy holds more than so many bytes of bodies.
pub async fn until_it_holds_over(proxy: &Proxy, bytes: usize) {
    let holds_more = |metrics: &str| {
        let mut lines = metrics.lines();
        let held = lines.find_map(|line| line.strip_prefix("promptpress_buffered_bytes "));
        held.unwrap().parse::<usize>().unwrap() > bytes
    };
    metrics_where(proxy, holds_more).await;
}

pub async fn text(request: Request<AnyBody>) -> (u16, String) {
    let response = soon(client().request(request)).await.unwrap();
    let status = response.status().as_u16();
    let body = soon(response.collect()).await.unwrap().to_bytes();
    (status, String::from_utf8_lossy(&body).into_owned())
}

pub async fn post(url: String, body: impl Into<bytes::Bytes>) -> (u16, String) {
    text(Request::post(url).body(full(body)).unwrap()).await
}

pub async fn get(url: String) -> (u16, String) {
    text(Request::get(url).body(full("")).unwrap()).await
}

pub fn posting(path: &str, body: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub struct Socket(pub BufReader<TcpStream>);

impl Socket {
    pub async fn to(proxy: &Proxy, request: &str) -> Self {
        let mut socket = Self(BufReader::new(
            TcpStream::connect(&proxy.address).await.unwrap(),
        ));
        socket.say(request).await;
        socket
    }

    pub async fn say(&mut self, text: &str) {
        soon(self.0.write_all(text.as_bytes())).await.unwrap();
    }

    pub async fn until(&mut self, end: &str) -> String {
        let mut text = Vec::new();
        while !text.ends_with(end.as_bytes()) {
            let read = soon(
                self.0
                    .read_until(*end.as_bytes().last().unwrap(), &mut text),
            )
            .await;
            assert_ne!(read.unwrap(), 0, "{}", String::from_utf8_lossy(&text));
        }
        String::from_utf8(text).unwrap()
    }

    /// Reads up to the blank line after the headers.
    pub async fn head(&mut self) -> String {
        self.until("\r\n\r\n").await
    }

    pub async fn status(&mut self) -> u16 {
        self.head().await["HTTP/1.1 ".len()..][..3].parse().unwrap()
    }

    /// Reads until the other side closes, in whatever way.
    pub async fn rest(&mut self) -> String {
        let mut rest = Vec::new();
        let _ = soon(self.0.read_to_end(&mut rest)).await;
        String::from_utf8_lossy(&rest).into_owned()
    }
}

pub struct Upstream(TcpListener);

impl Upstream {
    pub async fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    pub async fn behind_proxy(flags: &[&str]) -> (Self, Proxy) {
        let upstream = Self::new().await;
        let proxy = Proxy::start(&upstream.url(), flags);
        (upstream, proxy)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    pub async fn accept(&self) -> Socket {
        Socket(BufReader::new(soon(self.0.accept()).await.unwrap().0))
    }

    /// Both ends of a stream whose first chunk has arrived: the client's, and the upstream's.
    pub async fn open_stream(&self, proxy: &Proxy) -> (Socket, Socket) {
        let mut client = Socket::to(proxy, &posting(crate::support::CHAT, "{}")).await;
        let mut server = self.accept().await;
        server.until("{}").await;
        server.say(STREAM_START).await;
        client.until("first\r\n").await;
        (client, server)
    }

    /// The same for a WebSocket.
    pub async fn open_websocket(&self, proxy: &Proxy) -> (Socket, Socket) {
        let request = format!("GET /v1/responses HTTP/1.1\r\nhost: localhost\r\n{UPGRADE}");
        let mut client = Socket::to(proxy, &request).await;
        let mut server = self.accept().await;
        assert!(server.head().await.contains("upgrade: websocket"));
        server
            .say(&format!("HTTP/1.1 101 Switching Protocols\r\n{UPGRADE}"))
            .await;
        assert_eq!(client.status().await, 101);
        (client, server)
    }
}

/// Waits until the proxy's metrics have this text, and returns them.
pub async fn metrics_with(proxy: &Proxy, wanted: &str) -> String {
    metrics_where(proxy, |metrics| metrics.contains(wanted)).await
}

async fn metrics_where(proxy: &Proxy, holds: impl Fn(&str) -> bool) -> String {
    soon(async {
        loop {
            match get(proxy.at("/promptpress/metrics")).await.1 {
                metrics if holds(&metrics) => return metrics,
                _ => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    })
    .await
}

pub async fn until_it_stops_listening(proxy: &Proxy) {
    soon(async {
        while TcpStream::connect(&proxy.address).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}
