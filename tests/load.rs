//! A bounded load test of the proxy, on loopback: many conversations at once, with slow bodies, clients that
//! hang up and an upstream that dies in mid-stream.

#![cfg(target_os = "linux")]

#[allow(dead_code)]
#[path = "suite/running.rs"]
mod running;
#[allow(dead_code)]
#[path = "suite/server.rs"]
mod server;

use futures_util::{StreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use running::Proxy;
use server::{AnyBody, data, full};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::net::{TcpListener, TcpStream};

const REQUESTS: usize = 100_000;
const CONNECTIONS: usize = 64;
const TURNS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    SlowBody,
    HangsUp,
    UpstreamDies,
    Cut,
}

fn kind(id: usize) -> Kind {
    *[Kind::SlowBody, Kind::HangsUp, Kind::UpstreamDies, Kind::Cut]
        .get(id % 101)
        .unwrap_or(&Kind::Plain)
}

/// Request `id` is a turn of conversation `id / TURNS`.
fn body(id: usize, tight: bool) -> String {
    let gap = if tight { "" } else { "\\n  " };
    let turn = |turn| {
        let (conversation, note) = (id / TURNS, "all is well here ".repeat(20));
        let result = format!(r#"[{gap}{conversation},{gap}{turn},{gap}\"{note}\"]"#);
        let call = r#"{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"get","arguments":"{}"}}]}"#;
        format!(r#"{call},{{"role":"tool","tool_call_id":"c","content":"{result}"}}"#)
    };
    format!(
        r#"{{"model":"m","messages":[{}]}}"#,
        (0..=id % TURNS).map(turn).collect::<Vec<_>>().join(",")
    )
}

fn events(id: usize) -> [String; 3] {
    let tokens = if kind(id) == Kind::Cut {
        1
    } else {
        200 * (1 + id % TURNS)
    };
    [
        format!("data: {{\"id\":{id}}}\n\n"),
        format!("data: {{\"usage\":{{\"prompt_tokens\":{tokens}}}}}\n\n"),
        "data: [DONE]\n\n".into(),
    ]
}

/// The chunks, with a pause before each but the first. `None` is an error.
fn paced(chunks: Vec<Option<String>>, pause: Duration) -> AnyBody {
    BodyExt::boxed(StreamBody::new(stream::iter(chunks).enumerate().then(
        move |(index, chunk)| async move {
            if index > 0 && !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            chunk.map_or(Err(std::io::Error::other("died")), |chunk| data(&chunk))
        },
    )))
}

async fn upstream(request: Request<Incoming>) -> hyper::Result<Response<AnyBody>> {
    let id: usize = request.headers()["x-id"].to_str().unwrap().parse().unwrap();
    if request.into_body().collect().await?.to_bytes() != body(id, true) {
        return Ok(Response::new(full("the request is not the one expected")));
    }
    let (mut chunks, pause) = (
        events(id).map(Some).to_vec(),
        matches!(kind(id), Kind::HangsUp | Kind::UpstreamDies),
    );
    if kind(id) == Kind::UpstreamDies {
        chunks[1] = None;
    }
    Ok(Response::new(paced(
        chunks,
        Duration::from_millis(if pause { 20 } else { 0 }),
    )))
}

async fn connect(address: &str) -> SendRequest<AnyBody> {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let (sender, connection) = handshake(TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    sender
}

async fn converse(address: String, next: Arc<AtomicUsize>, until: usize) {
    let mut sender = connect(&address).await;
    while let Ok(first) = next.fetch_update(Relaxed, Relaxed, |first| {
        (first < until).then_some(first + TURNS)
    }) {
        for id in first..first + TURNS {
            let text = body(id, false);
            let pieces = || {
                text.as_bytes()
                    .chunks(300)
                    .map(|piece| String::from_utf8(piece.into()).ok())
                    .collect()
            };
            let body = if kind(id) == Kind::SlowBody {
                paced(pieces(), Duration::from_millis(3))
            } else {
                full(text.clone())
            };
            let request = Request::post("/v1/chat/completions")
                .header("host", &address)
                .header("x-id", id);
            sender.ready().await.unwrap();
            let mut response = sender
                .send_request(request.body(body).unwrap())
                .await
                .unwrap();
            assert_eq!(response.status(), 200);

            let (mut received, mut broke, expected) = (Vec::new(), false, events(id).concat());
            while let Some(frame) = response.frame().await {
                broke = frame
                    .map(|frame| received.extend(frame.into_data().unwrap()))
                    .is_err();
                if broke || kind(id) == Kind::HangsUp {
                    break;
                }
            }
            assert_eq!(broke, kind(id) == Kind::UpstreamDies, "request {id}");
            if broke || kind(id) == Kind::HangsUp {
                assert!(expected.as_bytes().starts_with(&received), "request {id}");
                sender = connect(&address).await;
            } else {
                assert_eq!(String::from_utf8_lossy(&received), expected);
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a load test, which .ci/run runs"]
async fn no_response_is_altered_or_crossed_and_memory_stays_flat() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = Proxy::start(&format!("http://{}", listener.local_addr().unwrap()), &[]);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(upstream)),
            );
        }
    });

    let (start, next, mut memory) = (Instant::now(), Arc::new(AtomicUsize::new(0)), Vec::new());
    for quarter in 1..=4 {
        let client = |_| {
            converse(
                proxy.address.clone(),
                Arc::clone(&next),
                REQUESTS * quarter / 4,
            )
        };
        let clients: tokio::task::JoinSet<()> = (0..CONNECTIONS).map(client).collect();
        tokio::time::timeout(Duration::from_secs(120), clients.join_all())
            .await
            .unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", proxy.id())).unwrap();
        let kilobytes = status
            .split_once("VmRSS:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap();
        memory.push(kilobytes.parse::<f64>().unwrap() / 1024.0);
    }
    let (elapsed, log) = (start.elapsed(), proxy.stop());
    println!("{REQUESTS} requests in {elapsed:.1?}; resident MiB after each quarter: {memory:.1?}");

    // The anchors fill their store in the first half.
    assert!(memory[3] < memory[1] + 4.0, "{memory:?}");
    assert_eq!(log.matches(" 200 in ").count(), REQUESTS);
    assert_eq!(
        log.matches("cut the prompt").count(),
        (0..REQUESTS).filter(|&id| kind(id) == Kind::Cut).count()
    );
}
