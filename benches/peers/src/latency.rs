//! The time that the combined layer, or the proxy, adds to a request over loopback.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo};
use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;
use tower::{Layer, ServiceExt};

const REQUESTS: usize = 3000;
const CHAT: &str = "/v1/chat/completions";
const SMALL_BYTES: usize = 2000;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

async fn answer(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, hyper::Error> {
    request.into_body().collect().await?;
    Ok(Response::new(
        r#"{"usage":{"prompt_tokens":99999999}}"#.into(),
    ))
}

pub fn over_loopback(bodies: &[String]) -> Fallible {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(compare(bodies))
}

async fn compare(bodies: &[String]) -> Fallible {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let server = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)),
            );
        }
    });
    let plain = Client::builder(TokioExecutor::new()).build_http();
    let layered = promptpress::PromptPressLayer::new()
        .layer(Client::builder(TokioExecutor::new()).build_http());
    let post = |url: &str, body: Bytes| Request::post(format!("{url}{CHAT}")).body(Full::new(body));
    let send_to = async |url: &str, body: Bytes| -> Fallible {
        plain.request(post(url, body)?).await?.collect().await?;
        Ok(())
    };
    let direct = async |body| send_to(&server, body).await;

    println!("\nlatency added over loopback, {REQUESTS} requests each");
    let through_layer = async |body| -> Fallible {
        layered
            .clone()
            .oneshot(post(&server, body)?)
            .await?
            .collect()
            .await?;
        Ok(())
    };
    show_added(
        "PromptPressLayer, conversations",
        bodies,
        &direct,
        through_layer,
    )
    .await?;

    let Ok(program) = std::env::var("PROMPTPRESS_PROGRAM") else {
        println!("  set PROMPTPRESS_PROGRAM to time the proxy too");
        return Ok(());
    };
    let flags = ["proxy", "--listen", "127.0.0.1:0", "--upstream", &server];
    let mut proxy = Command::new(program)
        .args(flags)
        .stderr(Stdio::piped())
        .spawn()?;
    let mut log = BufReader::new(proxy.stderr.take().ok_or("no log")?).lines();
    let first = log.next().ok_or("the proxy did not start")??;
    std::thread::spawn(|| log.count());
    let url = first.rsplit(' ').next().unwrap_or_default();
    let through_proxy = async |body| send_to(url, body).await;
    let message = serde_json::json!({"role": "user", "content": "word ".repeat(SMALL_BYTES / 5)});
    let small = [serde_json::json!({"messages": [message]}).to_string()];
    let outcomes = [
        show_added("the proxy, 2 KB", &small, &direct, &through_proxy).await,
        show_added("the proxy, conversations", bodies, &direct, &through_proxy).await,
    ];
    proxy.kill()?;
    proxy.wait()?;
    outcomes.into_iter().collect()
}

async fn show_added(
    name: &str,
    bodies: &[String],
    without: impl AsyncFn(Bytes) -> Fallible,
    with: impl AsyncFn(Bytes) -> Fallible,
) -> Fallible {
    let mut added = Vec::new();
    for body in bodies.iter().cycle().take(REQUESTS) {
        let (first, second) = (body.clone().into(), body.clone().into());
        let start = Instant::now();
        without(first).await?;
        let plain = start.elapsed();
        with(second).await?;
        added.push((start.elapsed().as_secs_f64() - 2.0 * plain.as_secs_f64()) * 1e6);
    }
    added.sort_by(f64::total_cmp);
    let [median, worst] = [50, 99].map(|percent| added[added.len() * percent / 100]);
    println!("  {name}: median {median:.0} µs, 99th percentile {worst:.0} µs");
    Ok(())
}
