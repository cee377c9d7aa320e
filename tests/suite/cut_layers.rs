//! How a verdict reaches the caller.

use crate::cuts::words;
use crate::server::*;
use crate::support::*;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::cut::{CutError, Doubt, Outcome};
use promptpress::{DetectCutLayer, RequestOptions, ServiceBuilderExt, VerdictHandle};
use serde_json::json;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use tower::{ServiceBuilder, ServiceExt};

const TEXT: &str = "data: {\"choices\":[{}]}\n\n";
const END: &str = "data: {\"usage\":{\"prompt_tokens\":100}}\n\ndata: [DONE]\n\n";
const PLAIN: &str = r#"{"usage":{"prompt_tokens":100}}"#;

fn prompt(count: usize) -> String {
    json!({"messages": [{"role": "user", "content": words(count)}]}).to_string()
}

fn post(url: &str, body: String) -> Request<AnyBody> {
    Request::post(url)
        .extension(RequestOptions::new().tag("t"))
        .body(full(body))
        .unwrap()
}

/// Sends its events, and then stays open.
async fn streaming<B>(_: Request<B>) -> Result<Response<AnyBody>, Infallible> {
    Ok(Response::builder()
        .header("content-type", "text/event-stream")
        .body(stalling(vec![data(TEXT), data(END)]))
        .unwrap())
}

fn handle<B>(response: &Response<B>) -> VerdictHandle {
    response
        .extensions()
        .get::<VerdictHandle>()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn the_verdict_comes_once_at_the_last_event_and_chunks_are_not_held() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&heard);
    let layer =
        DetectCutLayer::new().on_verdict(move |verdict| log.lock().unwrap().push(verdict.clone()));
    let mut response = ServiceBuilder::new()
        .layer(layer)
        .service_fn(streaming)
        .oneshot(post(CHAT, prompt(1000)))
        .await
        .unwrap();
    let (handle, waiting) = (handle(&response), tokio::spawn(handle(&response)));

    assert_eq!(
        response
            .frame()
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap(),
        TEXT
    );
    tokio::task::yield_now().await;
    assert_eq!(handle.get(), None);
    assert_eq!(
        response
            .frame()
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap(),
        END
    );
    let verdict = waiting.await.unwrap();
    assert!(verdict.is_cut() && verdict.tag.as_deref() == Some("t"));
    drop(response);
    assert_eq!(
        (handle.get(), &*heard.lock().unwrap()),
        (Some(&verdict), &vec![verdict.clone()])
    );
}

#[tokio::test]
async fn an_early_drop_gives_unknown_and_leaves_no_anchor() {
    let service = ServiceBuilder::new()
        .detect_cut()
        .service_fn(|request: Request<_>| async move {
            let chunk = if request.uri().query().is_some() {
                "data: {\"usage\":{\"prompt_tokens\":5000}}\n\n"
            } else {
                END
            };
            Ok::<_, Infallible>(Response::new(stalling(vec![data(chunk)])))
        });
    for (url, outcome) in [
        (
            &*format!("{CHAT}?first"),
            Outcome::Unknown(Doubt::Abandoned),
        ),
        (CHAT, Outcome::Clear),
    ] {
        let mut response = service
            .clone()
            .oneshot(post(url, prompt(10)))
            .await
            .unwrap();
        let handle = handle(&response);
        response.frame().await;
        drop(response);
        assert_eq!(handle.await.outcome, outcome);
    }
}

#[tokio::test]
async fn a_rewriter_inside_the_detector_makes_the_verdict_unknown() {
    let wrong = ServiceBuilder::new()
        .detect_cut()
        .compact_results()
        .service_fn(streaming);
    let response = wrong.oneshot(post(CHAT, noisy())).await.unwrap();
    assert_eq!(
        handle(&response).await.outcome,
        Outcome::Unknown(Doubt::RewrittenInside)
    );

    let body = request(json!({}), &format!("{:#}", json!(vec![[1]; 100])));
    let mut response = ServiceBuilder::new()
        .promptpress()
        .service_fn(streaming)
        .oneshot(post(CHAT, body.clone()))
        .await
        .unwrap();
    response.frame().await;
    response.frame().await;
    let sent = rewrite(promptpress::Profile::Safe, &body).0;
    let floor = |body: &str| {
        promptpress::cut::Shape::read(
            &promptpress::Route::new(promptpress::Format::OpenAiChat),
            body.as_bytes(),
        )
        .unwrap()
        .floor()
    };
    assert_ne!(floor(&sent), floor(&body));
    assert_eq!(handle(&response).await.held, floor(&sent));
}

#[tokio::test]
async fn a_signed_request_is_judged_but_not_changed() {
    let server = Server::start(|_| Response::new(full(PLAIN))).await;
    let mut request = post(&server.at(CHAT), noisy());
    request
        .headers_mut()
        .insert("authorization", "AWS4-HMAC-SHA256 x".parse().unwrap());
    let response = ServiceBuilder::new()
        .promptpress()
        .service(client())
        .oneshot(request)
        .await
        .unwrap();
    let handle = handle(&response);
    assert_eq!(
        response.into_body().collect().await.unwrap().to_bytes(),
        PLAIN
    );
    assert_eq!(
        (handle.await.outcome, server.last().body),
        (Outcome::Clear, noisy().into())
    );
}

#[tokio::test]
async fn a_cut_can_fail_the_call_and_a_shorter_retry_passes() {
    let server = Server::start(|_| Response::new(full(PLAIN))).await;
    let service = ServiceBuilder::new()
        .fail_on_cut()
        .promptpress()
        .service(client());
    let error = service
        .clone()
        .oneshot(post(&server.at(CHAT), prompt(1000)))
        .await
        .unwrap_err();
    assert_eq!(
        error
            .downcast_ref::<CutError>()
            .unwrap()
            .verdict()
            .processed,
        Some(100)
    );
    let response = service
        .oneshot(post(&server.at(CHAT), prompt(50)))
        .await
        .unwrap();
    assert_eq!(
        response.into_body().collect().await.unwrap().to_bytes(),
        PLAIN
    );
}

#[tokio::test]
async fn a_cut_stream_ends_with_the_error() {
    let service = ServiceBuilder::new()
        .fail_on_cut()
        .detect_cut()
        .service_fn(streaming);
    let mut response = service.oneshot(post(CHAT, prompt(1000))).await.unwrap();
    assert_eq!(
        response
            .frame()
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap(),
        TEXT
    );
    assert!(
        response
            .frame()
            .await
            .unwrap()
            .unwrap_err()
            .is::<CutError>()
    );
    assert!(response.frame().await.is_none());
}

#[cfg(feature = "reqwest-middleware")]
#[tokio::test]
async fn reqwest_users_find_the_error_too() {
    let server = Server::start(|_| Response::new(full(PLAIN))).await;
    let plain = reqwest::Client::builder().no_proxy().build().unwrap();
    let client = reqwest_middleware::ClientBuilder::new(plain.clone())
        .with(promptpress::FailOnCutLayer::new())
        .with(DetectCutLayer::new());
    let error = client
        .build()
        .post(server.at(CHAT))
        .body(prompt(1000))
        .send()
        .await
        .unwrap_err();
    assert!(CutError::find(&error).is_some(), "{error:?}");
    assert!(
        error.to_string().contains("the server cut the prompt"),
        "{error}"
    );

    let layers = promptpress::ReqwestLayer::new(ServiceBuilder::new().fail_on_cut().promptpress());
    let request = plain
        .post(server.at(CHAT))
        .body(prompt(1000))
        .build()
        .unwrap();
    let error = ServiceBuilder::new()
        .layer(layers)
        .service(plain)
        .oneshot(request)
        .await
        .unwrap_err();
    assert!(CutError::find(&*error).is_some(), "{error:?}");
}

#[tokio::test]
async fn a_cut_that_is_known_with_the_head_fails_the_call() {
    let detecting = ServiceBuilder::new()
        .detect_cut()
        .service_fn(|_| async { Ok::<_, Infallible>(Response::new(full(PLAIN))) });
    // Like a cache or a logger, this reads the whole body before it hands the response on.
    let reading = detecting.and_then(
        async |response: Response<promptpress::layer::ResponseBody<AnyBody>>| {
            let (head, body) = response.into_parts();
            let body = body.collect().await.unwrap().to_bytes();
            Ok::<_, Infallible>(Response::from_parts(head, full(body)))
        },
    );
    let service = ServiceBuilder::new().fail_on_cut().service(reading);
    let error = service.oneshot(post(CHAT, prompt(1000))).await.unwrap_err();
    assert!(CutError::find(&*error).is_some());
}
