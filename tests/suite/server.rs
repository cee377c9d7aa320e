//! A server on loopback that records what it receives.

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody, combinators::BoxBody};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use std::sync::{Arc, Mutex};
use tokio::net::TcpListener;

pub type AnyBody = BoxBody<Bytes, std::io::Error>;

#[derive(Clone, Debug)]
pub struct Received {
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub trailers: Option<HeaderMap>,
}

impl Received {
    /// All headers but `Host`, sorted.
    pub fn header_lines(&self) -> Vec<String> {
        let others = self.headers.iter().filter(|(name, _)| *name != "host");
        let mut lines: Vec<_> = others
            .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()))
            .collect();
        lines.sort();
        lines
    }
}

pub struct Server {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    pub async fn ok() -> Self {
        Self::start(|_| Response::new(full("ok"))).await
    }

    /// Only requests that arrive whole are recorded and answered.
    pub async fn start(
        answer: impl Fn(&Received) -> Response<AnyBody> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            received: Arc::default(),
        };
        let (log, answer) = (Arc::clone(&server.received), Arc::new(answer));
        let service = service_fn(move |request: Request<Incoming>| {
            let (log, answer) = (Arc::clone(&log), Arc::clone(&answer));
            async move {
                let (parts, body) = request.into_parts();
                let body = body.collect().await?;
                let trailers = body.trailers().cloned();
                let received = Received {
                    target: parts.uri.to_string(),
                    headers: parts.headers,
                    body: body.to_bytes(),
                    trailers,
                };
                let response = answer(&received);
                log.lock().unwrap().push(received);
                Ok::<_, hyper::Error>(response)
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()),
                );
            }
        });
        server
    }

    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    pub fn all(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn last(&self) -> Received {
        self.all().pop().expect("a request")
    }
}

/// So that a fault fails a test, and does not hang it.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    let timeout = std::time::Duration::from_secs(60);
    tokio::time::timeout(timeout, future)
        .await
        .expect("it hangs")
}

pub fn full(body: impl Into<Bytes>) -> AnyBody {
    Full::new(body.into())
        .map_err(|never| match never {})
        .boxed()
}

pub fn data(chunk: &str) -> std::io::Result<Frame<Bytes>> {
    Ok(Frame::data(Bytes::from(chunk.to_owned())))
}

/// A body of unknown length.
pub fn frames(frames: Vec<std::io::Result<Frame<Bytes>>>) -> AnyBody {
    StreamBody::new(futures_util::stream::iter(frames)).boxed()
}

/// A body that stays open after these frames.
pub fn stalling(frames: Vec<std::io::Result<Frame<Bytes>>>) -> AnyBody {
    use futures_util::stream;
    StreamBody::new(futures_util::StreamExt::chain(
        stream::iter(frames),
        stream::pending(),
    ))
    .boxed()
}

/// hyper-util's client, for whatever body the layers pass inward.
pub fn client<B>()
-> hyper_util::client::legacy::Client<hyper_util::client::legacy::connect::HttpConnector, B>
where
    B: http_body::Body<Data: Send> + Send,
{
    hyper_util::client::legacy::Client::builder(hyper_util::rt::TokioExecutor::new()).build_http()
}
