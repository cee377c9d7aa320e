//! Bounded load tests of the proxy, on loopback: many conversations at once with faults on both sides,
//! and many large bodies.

#![cfg(target_os = "linux")]

#[allow(dead_code)]
#[path = "suite/running.rs"]
mod running;
#[allow(dead_code)]
#[path = "suite/server.rs"]
mod server;

use bytes::Bytes;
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
use tower::BoxError;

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
    /// These end in an error, and are rare, since each takes a time-out's time.
    StalledBody,
    SilentUpstream,
    EarlyRefusal,
    ForeignHost,
}

impl Kind {
    fn status(self) -> u16 {
        match self {
            Self::StalledBody => 408,
            Self::SilentUpstream => 504,
            Self::EarlyRefusal => 401,
            Self::ForeignHost => 403,
            _ => 200,
        }
    }
}

fn kind(id: usize) -> Kind {
    let common = [Kind::SlowBody, Kind::HangsUp, Kind::UpstreamDies, Kind::Cut];
    let rare = [
        Kind::StalledBody,
        Kind::SilentUpstream,
        Kind::EarlyRefusal,
        Kind::ForeignHost,
    ];
    *rare
        .get(id % 5003)
        .or(common.get(id % 101))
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

async fn upstream(request: Request<Incoming>) -> Result<Response<AnyBody>, BoxError> {
    let id: usize = request.headers()["x-id"].to_str().unwrap().parse().unwrap();
    match kind(id) {
        Kind::SilentUpstream => std::future::pending().await,
        Kind::EarlyRefusal => {
            return Ok(Response::builder()
                .status(401)
                .header("connection", "close")
                .body(full(""))?);
        }
        _ => {}
    }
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

fn serve<F>(listener: TcpListener, answer: fn(Request<Incoming>) -> F)
where
    F: Future<Output = Result<Response<AnyBody>, BoxError>> + Send + 'static,
{
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let service = service_fn(answer);
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
}

/// `VmRSS` now, or `VmHWM` at its peak.
fn resident_mib(proxy: &Proxy, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", proxy.id())).unwrap();
    let kilobytes = status.split_once(key).unwrap().1.split_whitespace().nth(1);
    kilobytes.unwrap().parse::<f64>().unwrap() / 1024.0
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
            let body = match kind(id) {
                Kind::SlowBody => paced(pieces(), Duration::from_millis(3)),
                Kind::StalledBody => server::stalling(vec![data(&text[..10])]),
                _ => full(text.clone()),
            };
            let host = if kind(id) == Kind::ForeignHost {
                "rebound.test"
            } else {
                &address
            };
            let request = Request::post("/v1/chat/completions")
                .header("host", host)
                .header("x-id", id);
            sender.ready().await.unwrap();
            let mut response = sender
                .send_request(request.body(body).unwrap())
                .await
                .unwrap();
            assert_eq!(response.status(), kind(id).status(), "request {id}");
            if response.status() != 200 {
                sender = connect(&address).await;
                continue;
            }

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
#[ignore = "a load test, which .ci/before-release runs"]
async fn no_response_is_altered_or_crossed_and_memory_stays_flat() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let flags = ["--body-timeout", "5", "--upstream-timeout", "5"];
    let proxy = Proxy::start(
        &format!("http://{}", listener.local_addr().unwrap()),
        &flags,
    );
    serve(listener, upstream);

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
        memory.push(resident_mib(&proxy, "VmRSS"));
    }
    let (elapsed, log) = (start.elapsed(), proxy.stop());
    println!("{REQUESTS} requests in {elapsed:.1?}; resident MiB after each quarter: {memory:.1?}");

    // The stores of anchors and of conversations fill in the first half.
    assert!(memory[3] < memory[1] + 6.0, "{memory:?}");
    let count =
        |is_meant: &dyn Fn(Kind) -> bool| (0..REQUESTS).filter(|&id| is_meant(kind(id))).count();
    for status in [200, 401, 403, 408, 504] {
        assert_eq!(
            log.matches(&format!(" {status} in ")).count(),
            count(&|kind| kind.status() == status)
        );
    }
    assert_eq!(
        log.matches("cut the prompt").count(),
        count(&|kind| kind == Kind::Cut)
    );
    assert_eq!(
        log.matches("the upstream failed").count(),
        count(&|kind| kind == Kind::UpstreamDies)
    );
}

/// A request whose many results all shrink.
fn large_body(bytes: usize, tight: bool) -> Bytes {
    let turn = body(0, tight);
    let turn = &turn[turn.find('[').unwrap() + 1..turn.len() - 2];
    let turns = vec![turn; bytes / body(0, false).len()].join(",");
    format!(r#"{{"model":"m","messages":[{turns}]}}"#).into()
}

/// Answers a POST with its size, slowly, and a GET with a chunk every 5 ms.
async fn sizing_upstream(request: Request<Incoming>) -> Result<Response<AnyBody>, BoxError> {
    if request.method() == "GET" {
        return Ok(Response::new(paced(
            vec![Some(".".to_owned()); 100_000],
            Duration::from_millis(5),
        )));
    }
    let (mut body, mut size) = (request.into_body(), 0);
    while let Some(frame) = body.frame().await {
        size += frame?.data_ref().map_or(0, Bytes::len);
    }
    tokio::time::sleep(Duration::from_millis(200)).await;
    Ok(Response::new(full(size.to_string())))
}

/// Sends them all at once, and checks that each is rewritten.
async fn send_large(proxy: &Proxy, count: usize, [body, rewritten]: [Bytes; 2]) {
    let send = async |body: Bytes| {
        let request = Request::post("/v1/chat/completions").header("host", &proxy.address);
        let mut sender = connect(&proxy.address).await;
        let response = sender.send_request(request.body(full(body)).unwrap()).await;
        assert_eq!(
            response.unwrap().collect().await.unwrap().to_bytes(),
            rewritten.len().to_string()
        );
    };
    let all = futures_util::future::join_all((0..count).map(|_| send(body.clone())));
    tokio::time::timeout(Duration::from_secs(300), all)
        .await
        .unwrap();
}

async fn before_sizing_upstream(flags: &[&str]) -> Proxy {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = Proxy::start(&format!("http://{}", listener.local_addr().unwrap()), flags);
    serve(listener, sizing_upstream);
    proxy
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a load test, which .ci/before-release runs"]
async fn large_bodies_all_get_through_in_under_four_times_the_cap() {
    const CAP_MIB: usize = 128;
    let proxy =
        before_sizing_upstream(&["--max-buffered-bytes", &(CAP_MIB << 20).to_string()]).await;
    send_large(
        &proxy,
        24,
        [false, true].map(|tight| large_body(20_000_000, tight)),
    )
    .await;
    let peak = resident_mib(&proxy, "VmHWM");
    println!("24 bodies of 20 MB under a cap of {CAP_MIB} MiB: {peak:.0} MiB resident at the peak");
    assert!(peak < 4.0 * CAP_MIB as f64);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a load test, which .ci/before-release runs"]
async fn a_stream_flows_while_large_bodies_are_rewritten() {
    let proxy = before_sizing_upstream(&["--profile", "dense-2"]).await;
    let body = large_body(30_000_000, false);
    let rewriter = promptpress::Rewriter::new(promptpress::Profile::Dense2);
    let route = promptpress::Route::new(promptpress::Format::OpenAiChat);
    let rewritten = Bytes::from(rewriter.rewrite(&route, &body).body.into_owned());

    let request = Request::get("/stream")
        .header("host", &proxy.address)
        .body(full(""))
        .unwrap();
    let mut stream = connect(&proxy.address)
        .await
        .send_request(request)
        .await
        .unwrap();
    let mut arrivals = vec![Instant::now()];
    let listen = async {
        while stream.frame().await.is_some() {
            arrivals.push(Instant::now());
        }
    };
    tokio::select! {
        () = send_large(&proxy, 6, [body, rewritten]) => {}
        () = listen => panic!("the stream ended"),
    }
    arrivals.push(Instant::now());
    let longest = arrivals
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .max()
        .unwrap();
    let whole = arrivals[0].elapsed();
    println!(
        "6 bodies of 30 MB took {whole:.1?}; the longest gap in another stream was {longest:.0?}"
    );
    // Were the stream to wait for rewrites, it would wait for at least one of the six.
    assert!(longest < whole / 8);
}
