//! `PromptPressLayer::send`, for hosts without a tower service.

use crate::grow::{body, growing};
use crate::server::*;
use crate::stand_in::StandIn;
use crate::support::*;
use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt};
use http::{Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use promptpress::cut::{Doubt, Outcome};
use promptpress::{PromptPressLayer, Reason, Report, Resend, Settings, VerdictHandle};
use serde_json::json;
use std::convert::Infallible;
use std::sync::Mutex;
use tower::BoxError;

/// As hosts have it: nothing in it is `Clone`, its method borrows it, and its stream and its error are boxed.
#[derive(Default)]
struct Host {
    paths: Mutex<Vec<String>>,
}

type Streamed = StreamBody<BoxStream<'static, Result<Frame<Bytes>, BoxError>>>;

impl Host {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Streamed>, BoxError> {
        let path = request.uri().path().to_owned();
        self.paths.lock().unwrap().push(path);
        let response = client().request(request.map(full)).await?;
        let frames = |body| BodyStream::new(body).map(|frame| Ok(frame?)).boxed();
        Ok(response.map(frames).map(StreamBody::new))
    }

    async fn post(
        &self,
        layer: &PromptPressLayer,
        url: &str,
        body: String,
    ) -> (u16, String, Report) {
        let request = Request::post(url).header("content-length", body.len());
        let sent = layer.send(request.body(body).unwrap(), |request| self.send(request));
        let (mut head, body) = soon(sent).await.unwrap().into_parts();
        let text = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        (
            head.status.as_u16(),
            text,
            head.extensions.remove().unwrap(),
        )
    }
}

#[tokio::test]
async fn it_runs_in_a_spawned_task_and_grows_the_window() {
    let ollama = StandIn::start(|_| {}).await;
    let url = ollama.server.at(CHAT);
    let task = tokio::spawn(async move {
        let (host, layer) = (Host::default(), growing(4096));
        let ask = |size| host.post(&layer, &url, body(CHAT, size, false).to_string());
        let (status, text, _) = ask(1500).await;
        assert_eq!((status, &parse(&text)["model"]), (200, &json!("m")));
        assert_eq!(parse(&text)["prompt_eval_count"], 1500);
        let (status, text, _) = ask(9000).await;
        assert!(status == 400 && text.contains("context_length_exceeded"));
        assert!(
            host.paths
                .lock()
                .unwrap()
                .contains(&"/api/create".to_owned())
        );
    });
    task.await.unwrap();
    assert_eq!(ollama.cuts(), 0);
}

#[tokio::test]
async fn it_repairs_messages() {
    let server = Server::ok().await;
    let settings = Settings::from_json(r#"{"fold_messages": "always"}"#).unwrap();
    let layer = PromptPressLayer::with_settings(settings);
    let messages =
        json!([{"role": "user", "content": "Hi"}, {"role": "system", "content": "Be brief"}]);
    let request = json!({"model": "m", "messages": messages}).to_string();
    let (_, _, report) = Host::default()
        .post(&layer, &server.at(CHAT), request)
        .await;
    assert_eq!(report.repaired.folded, 1);
    assert_eq!(
        parse(str::from_utf8(&server.last().body).unwrap())["messages"],
        json!([{"role": "user", "content": "Hi\n\n<system-reminder>\nBe brief\n</system-reminder>"}])
    );
}

#[tokio::test]
async fn it_sends_again_when_a_change_is_refused() {
    let layer = PromptPressLayer::with_settings(Settings::new().mark_cache(true));
    let said = |role| json!({"role": role, "content": "Hi"});
    let messages = ["user", "assistant", "user"].map(said);
    let body = json!({"model": "claude-x", "messages": messages}).to_string();
    let mut sent = Vec::new();
    let request = Request::post("/v1/messages").body(body.clone()).unwrap();
    let response = layer.send(request, |request| {
        let is_marked = request.body() != &body;
        sent.push(is_marked);
        let response = Response::builder().status(if is_marked { 400 } else { 200 });
        async { response.body(Full::<Bytes>::from("cache_control is not permitted")) }
    });
    let response = response.await.unwrap();
    let report: &Report = response.extensions().get().unwrap();
    assert_eq!(report.resent, Some(Resend::MarkersRefused));
    assert_eq!((response.status().as_u16(), sent), (200, vec![true, false]));
}

#[tokio::test]
async fn a_body_that_is_not_read_goes_on_whole() {
    let layer = PromptPressLayer::with_settings(Settings::new().max_body_bytes(100));
    let echo = async |request: Request<Bytes>| {
        Ok::<_, Infallible>(Response::new(Full::new(request.into_body())))
    };
    for (method, path, body, reason) in [
        ("POST", CHAT, noisy(), Reason::TooLarge),
        ("POST", "/v1/files", noisy(), Reason::UnknownRoute),
        ("GET", CHAT, String::new(), Reason::NotPost),
    ] {
        let request = Request::builder().method(method).uri(path);
        let response = layer.send(request.body(body.clone()).unwrap(), echo);
        let (head, echoed) = response.await.unwrap().into_parts();
        assert_eq!(echoed.collect().await.unwrap().to_bytes(), body);
        assert_eq!(
            head.extensions.get::<Report>().unwrap().skipped,
            Some(reason)
        );
    }
}

#[tokio::test]
async fn a_stream_is_not_held_and_the_hosts_error_comes_back() {
    let event = "data: {\"choices\":[]}\n\n";
    let layer = PromptPressLayer::new();
    let request = || Request::post(CHAT).body(r#"{"stream":true}"#).unwrap();
    let open = async |_| Ok::<_, Infallible>(Response::new(stalling(vec![data(event)])));
    let (mut head, mut body) = soon(layer.send(request(), open))
        .await
        .unwrap()
        .into_parts();
    let first = soon(body.frame()).await.unwrap().unwrap();
    assert_eq!(first.into_data().unwrap(), event);
    drop(body);
    let verdict = head.extensions.remove::<VerdictHandle>().unwrap().await;
    assert_eq!(verdict.outcome, Outcome::Unknown(Doubt::Abandoned));

    let failing = async |_| Err::<Response<String>, _>("no route to host");
    let error = layer.send(request(), failing).await.unwrap_err();
    assert_eq!(error, "no route to host");
}
