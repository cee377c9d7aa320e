//! The time that the combined layer adds to a request over loopback.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo};
use std::error::Error;
use std::time::Instant;
use tower::{Layer, ServiceExt};

const PASSES: usize = 60;

async fn answer(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, hyper::Error> {
    request.into_body().collect().await?;
    Ok(Response::new(
        r#"{"usage":{"prompt_tokens":99999999}}"#.into(),
    ))
}

pub fn over_loopback(bodies: &[String]) -> Result<(), Box<dyn Error>> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
            let url = format!("http://{}/v1/chat/completions", listener.local_addr()?);
            tokio::spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(
                        http1::Builder::new()
                            .serve_connection(TokioIo::new(stream), service_fn(answer)),
                    );
                }
            });
            let plain = Client::builder(TokioExecutor::new()).build_http();
            let layered = promptpress::PromptPressLayer::new()
                .layer(Client::builder(TokioExecutor::new()).build_http());

            let mut added = Vec::new();
            for body in bodies.iter().cycle().take(PASSES * bodies.len()) {
                let request = || Request::post(&url).body(Full::<Bytes>::from(body.clone()));
                let (first, second) = (request()?, request()?);
                let start = Instant::now();
                plain.request(first).await?.into_body().collect().await?;
                let without = start.elapsed();
                layered
                    .clone()
                    .oneshot(second)
                    .await?
                    .into_body()
                    .collect()
                    .await?;
                added.push((start.elapsed().as_secs_f64() - 2.0 * without.as_secs_f64()) * 1e6);
            }
            added.sort_by(f64::total_cmp);
            println!(
                "\nlatency that PromptPressLayer adds over loopback, {} requests",
                added.len()
            );
            println!(
                "  median {:.0} µs, 99th percentile {:.0} µs",
                added[added.len() / 2],
                added[added.len() * 99 / 100]
            );
            Ok(())
        })
}
