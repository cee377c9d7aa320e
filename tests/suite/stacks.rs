//! What a server really receives from each stack.

use crate::server::*;
use crate::support::*;
use http::{HeaderMap, Request};
use http_body::Frame;
use promptpress::{PromptPressLayer, Reason, Report, ServiceBuilderExt, Settings};
use tower::{ServiceBuilder, ServiceExt};

fn assert_rewritten(received: &Received, other_headers: &[&str]) {
    let mut expected: Vec<_> = other_headers.iter().map(|line| line.to_string()).collect();
    expected.push(format!("content-length: {}", clean().len()));
    expected.sort();
    assert_eq!(received.body, clean());
    assert_eq!(received.header_lines(), expected);
}

async fn send(settings: Settings, request: Request<AnyBody>) -> Report {
    let service = ServiceBuilder::new()
        .layer(PromptPressLayer::with_settings(settings))
        .service(client());
    service
        .oneshot(request)
        .await
        .unwrap()
        .extensions_mut()
        .remove()
        .unwrap()
}

#[tokio::test]
async fn hyper_sends_the_rewritten_body_with_its_length() {
    let server = Server::ok().await;
    let stated = Request::post(server.at("/v1/chat/completions?a=b"))
        .header("content-length", noisy().len());
    send(
        Settings::new(),
        stated
            .header("authorization", "Bearer k")
            .body(full(noisy()))
            .unwrap(),
    )
    .await;
    assert_rewritten(&server.last(), &["authorization: Bearer k"]);
    assert_eq!(server.last().target, "/v1/chat/completions?a=b");

    let chunks = noisy().split_inclusive(',').map(data).collect();
    send(
        Settings::new(),
        Request::post(server.at(CHAT)).body(frames(chunks)).unwrap(),
    )
    .await;
    assert_rewritten(&server.last(), &[]);
}

#[tokio::test]
async fn trailers_survive() {
    let server = Server::ok().await;
    let trailers = HeaderMap::from_iter([("x-done".parse().unwrap(), "yes".parse().unwrap())]);
    let body = frames(vec![data(&noisy()), Ok(Frame::trailers(trailers.clone()))]);
    send(
        Settings::new(),
        Request::post(server.at(CHAT))
            .header("trailer", "x-done")
            .body(body)
            .unwrap(),
    )
    .await;
    assert_eq!(
        (server.last().body, server.last().trailers),
        (clean().into(), Some(trailers))
    );
}

#[tokio::test]
async fn what_cannot_be_rewritten_goes_on_whole() {
    let server = Server::ok().await;
    for (name, value, reason) in [
        (
            "authorization",
            "AWS4-HMAC-SHA256 Credential=x",
            Reason::Signed,
        ),
        ("content-digest", "sha-256=:x:", Reason::Signed),
        ("x-amz-checksum-crc32", "x", Reason::Signed),
        ("content-encoding", "zstd", Reason::Compressed),
    ] {
        let request = Request::post(server.at(CHAT))
            .header(name, value)
            .body(full(noisy()))
            .unwrap();
        assert_eq!(send(Settings::new(), request).await.skipped, Some(reason));
        assert_eq!(server.last().body, noisy());
        assert_eq!(server.last().headers[name], value);
    }
    let broken = noisy() + "}";
    let report = send(
        Settings::new(),
        Request::post(server.at(CHAT))
            .body(full(broken.clone()))
            .unwrap(),
    )
    .await;
    assert_eq!(
        (report.skipped, server.last().body),
        (Some(Reason::NotJson), broken.into())
    );
}

#[tokio::test]
async fn a_body_over_the_limit_goes_on_whole_or_is_refused() {
    let server = Server::ok().await;
    let small = Settings::new().max_body_bytes(100);
    let bodies = || {
        [
            full(noisy()),
            frames(noisy().split_inclusive(',').map(data).collect()),
        ]
    };
    for body in bodies() {
        let report = send(
            small.clone(),
            Request::post(server.at(CHAT)).body(body).unwrap(),
        )
        .await;
        assert_eq!(
            (report.skipped, server.last().body),
            (Some(Reason::TooLarge), noisy().into())
        );
    }
    let refusing = ServiceBuilder::new()
        .layer(PromptPressLayer::with_settings(small.refuse_oversize(true)))
        .service(client());
    for body in bodies() {
        let response = refusing
            .clone()
            .oneshot(Request::post(server.at(CHAT)).body(body).unwrap())
            .await
            .unwrap();
        assert_eq!(response.status(), 413);
    }
    assert_eq!(server.all().len(), 2);
}

#[tokio::test]
async fn a_read_error_reaches_the_caller_and_no_request_arrives() {
    let server = Server::ok().await;
    let body = frames(vec![
        data(&noisy()),
        Err(std::io::Error::other("the disk is gone")),
    ]);
    let service = ServiceBuilder::new().promptpress().service(client());
    let error = service
        .oneshot(Request::post(server.at(CHAT)).body(body).unwrap())
        .await
        .unwrap_err();
    assert!(
        format!("{error:?}").contains("the disk is gone"),
        "{error:?}"
    );
    assert!(server.all().is_empty());
}

#[tokio::test]
async fn an_axum_handler_gets_the_rewritten_body_and_length() {
    let (sender, mut received) = tokio::sync::mpsc::unbounded_channel();
    let handler = move |headers: HeaderMap, body: bytes::Bytes| async move {
        sender
            .send(Received {
                target: String::new(),
                headers,
                body,
                trailers: None,
            })
            .unwrap();
    };
    let router = axum::Router::new()
        .route(CHAT, axum::routing::post(handler))
        .layer(PromptPressLayer::new());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}{CHAT}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });

    let response = client()
        .request(
            Request::post(url)
                .header("x-id", "7")
                .body(full(noisy()))
                .unwrap(),
        )
        .await;
    assert_eq!(response.unwrap().status(), 200);
    assert_rewritten(&received.recv().await.unwrap(), &["x-id: 7"]);
}

#[cfg(feature = "reqwest-middleware")]
#[tokio::test]
async fn reqwests_middleware_does_the_same() {
    let server = Server::ok().await;
    let plain = reqwest::Client::builder().no_proxy().build().unwrap();
    let client = reqwest_middleware::ClientBuilder::new(plain)
        .with(PromptPressLayer::new())
        .build();
    let request = client
        .post(server.at(CHAT))
        .body(noisy())
        .with_extension(promptpress::RequestOptions::new().tag("t"));
    let response = request.send().await.unwrap();
    assert_rewritten(&server.last(), &["accept: */*"]);
    assert_eq!(response.url().as_str(), server.at(CHAT));
    let report = response.extensions().get::<Report>().unwrap();
    assert_eq!(report.tag.as_deref(), Some("t"));

    client.get(server.at("/v1/models")).send().await.unwrap();
    assert_eq!(server.last().header_lines(), ["accept: */*"]);
}
