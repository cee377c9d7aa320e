use super::reqwest::{self, Client, Request, Response};
use super::{ATTACH, ReqwestLayer};
use crate::grow::{body, growing};
use crate::server::*;
use crate::stand_in::StandIn;
use crate::support::*;
use promptpress::{PromptPressLayer, Report, RequestOptions, ServiceBuilderExt, Settings};
use std::time::Duration;
use tower::{Layer, ServiceBuilder, ServiceExt};

pub type Attach = fn(RequestOptions, Request) -> reqwest::Result<Request>;

#[derive(Clone, Copy, Debug)]
enum Way {
    Alone,
    Service,
    Send,
}

const WITH_LAYER: [Way; 2] = [Way::Service, Way::Send];

fn plain() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

impl Way {
    /// In a task of its own, so the future must be `Send`.
    async fn send(self, layer: PromptPressLayer, request: Request) -> reqwest::Result<Response> {
        let (layer, client) = (ReqwestLayer::new(layer), plain());
        let task = tokio::spawn(async move {
            match self {
                Self::Alone => client.execute(request).await,
                Self::Service => layer.layer(client).oneshot(request).await,
                Self::Send => layer.send(request, |request| client.execute(request)).await,
            }
        });
        soon(task).await.unwrap()
    }
}

async fn redirecting(status: u16) -> Server {
    Server::start(move |received| match &*received.target {
        CHAT => http::Response::builder()
            .status(status)
            .header("location", "/moved")
            .body(full(""))
            .unwrap(),
        _ => http::Response::new(full("ok")),
    })
    .await
}

#[tokio::test]
async fn redirects_are_followed_and_the_url_is_the_last_one() {
    for (status, keeps_body) in [(307, true), (308, true), (302, false), (303, false)] {
        let server = redirecting(status).await;
        for (way, sent) in [
            (Way::Alone, noisy()),
            (Way::Service, clean()),
            (Way::Send, clean()),
        ] {
            let request = plain().post(server.at(CHAT)).body(noisy()).build().unwrap();
            let response = way.send(PromptPressLayer::new(), request).await.unwrap();
            assert_eq!(
                (response.url().as_str(), response.content_length()),
                (&*server.at("/moved"), Some(2)),
                "{status} {way:?}"
            );
            assert_eq!(server.last().body, if keeps_body { &sent } else { "" });
            let report = response.extensions().get::<Report>();
            assert_eq!(report.is_some_and(|report| report.changed), sent == clean());
        }
    }
}

#[tokio::test]
async fn a_request_that_is_not_read_arrives_as_it_does_alone() {
    let server = redirecting(307).await;
    let post = plain().post(server.at(CHAT)).body(noisy()).build().unwrap();
    let bypassed = ATTACH(RequestOptions::new().bypass(), post).unwrap();
    for request in [bypassed, plain().get(server.at(CHAT)).build().unwrap()] {
        let mut arrivals = Vec::new();
        for way in [Way::Alone, Way::Service, Way::Send] {
            let sent = way.send(PromptPressLayer::new(), request.try_clone().unwrap());
            assert_eq!(sent.await.unwrap().url().as_str(), server.at("/moved"));
            arrivals.push((server.last().header_lines(), server.last().body));
        }
        assert_eq!([&arrivals[1], &arrivals[2]], [&arrivals[0]; 2]);
    }
}

#[tokio::test]
async fn the_timeout_holds_for_the_head_and_for_the_body() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let stalled = Server::start(|_| http::Response::new(stalling(vec![]))).await;
    let silent_url = format!("http://{}{CHAT}", silent.local_addr().unwrap());
    for url in [silent_url, stalled.at(CHAT)] {
        for way in WITH_LAYER {
            let request = plain().post(&url).timeout(Duration::from_millis(50));
            let sent = way.send(
                PromptPressLayer::new(),
                request.body(noisy()).build().unwrap(),
            );
            let outcome = soon(async { sent.await?.text().await }).await;
            assert!(outcome.unwrap_err().is_timeout(), "{way:?}");
        }
    }
}

#[tokio::test]
async fn a_response_of_ours_has_the_requests_url() {
    let ollama = StandIn::start(|_| {}).await;
    let refusing = Settings::new().max_body_bytes(9).refuse_oversize(true);
    for (layer, path, size, status) in [
        (growing(4096), CHAT, 1900, 200),
        (growing(4096), CHAT, 9000, 400),
        (growing(4096), "/v1/embeddings", 9, 200),
        (PromptPressLayer::with_settings(refusing), CHAT, 9, 413),
    ] {
        for way in WITH_LAYER {
            let url = ollama.server.at(path);
            let request = plain().post(&url).body(body(path, size, false).to_string());
            let sent = way.send(layer.clone(), request.build().unwrap());
            let response = sent.await.unwrap();
            assert_eq!(
                (response.status().as_u16(), response.url().as_str()),
                (status, &*url)
            );
        }
    }
    assert_eq!(ollama.cuts(), 0);
}

#[tokio::test]
async fn a_stack_of_layers_keeps_the_body_for_a_redirect() {
    let server = redirecting(307).await;
    let layers = ServiceBuilder::new().compact_results().minify_schemas();
    let request = plain().post(server.at(CHAT)).body(noisy()).build().unwrap();
    let service = ReqwestLayer::new(layers).layer(plain());
    let response = service.oneshot(request).await.unwrap();
    assert_eq!(response.url().as_str(), server.at("/moved"));
    assert_eq!(server.last().body, clean());
    let length = format!("content-length: {}", clean().len());
    assert_eq!(server.all()[0].header_lines(), ["accept: */*", &length]);
}

#[tokio::test]
async fn a_body_that_was_partly_read_goes_on_whole_and_limits_are_polled() {
    let server = Server::ok().await;
    let layer = PromptPressLayer::with_settings(Settings::new().max_body_bytes(100));
    // A limit panics if it is called without having been polled.
    let service = ServiceBuilder::new()
        .layer(ReqwestLayer::new(layer))
        .concurrency_limit(1)
        .service(plain());
    let pieces = frames(noisy().split_inclusive(',').map(data).collect());
    let request = plain()
        .post(server.at(CHAT))
        .body(reqwest::Body::wrap(pieces));
    service.oneshot(request.build().unwrap()).await.unwrap();
    assert_eq!(server.last().body, noisy());
}
