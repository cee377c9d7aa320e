//! The layers among tower's own, with no network.

use crate::server::*;
use crate::support::*;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use promptpress::layer::RequestBody;
use promptpress::{
    Profile, PromptPressLayer, Reason, Report, RequestOptions, Rewriter, ServiceBuilderExt,
};
use serde_json::json;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tower::{Service, ServiceBuilder, ServiceExt};

async fn echo<B>(request: Request<B>) -> Result<Response<B>, Infallible> {
    Ok(Response::new(request.into_body()))
}

fn post(options: RequestOptions) -> Request<Full<Bytes>> {
    Request::post(CHAT)
        .extension(options)
        .body(noisy().into())
        .unwrap()
}

async fn outcome<S, B>(service: S, options: RequestOptions) -> (Bytes, Report)
where
    S: Service<Request<Full<Bytes>>, Response = Response<B>, Error: std::fmt::Debug>,
    B: http_body::Body<Error: std::fmt::Debug>,
{
    let (mut parts, body) = service.oneshot(post(options)).await.unwrap().into_parts();
    (
        body.collect().await.unwrap().to_bytes(),
        parts.extensions.remove().unwrap(),
    )
}

#[tokio::test]
async fn the_layers_work_alone_and_in_any_order() {
    let (new, none) = (ServiceBuilder::new, RequestOptions::new);
    let (body, _) = outcome(new().minify_schemas().service_fn(echo), none()).await;
    assert_eq!(body, request(json!({"type": "object"}), PRETTY));
    let (body, _) = outcome(new().compact_results().service_fn(echo), none()).await;
    assert_eq!(
        body,
        request(json!({"$comment": "c", "type": "object"}), TIGHT)
    );

    let combined = outcome(new().promptpress().service_fn(echo), none()).await;
    assert_eq!(combined.0, clean());
    assert_eq!(
        (combined.1.schemas.saved(), combined.1.results.saved()),
        (15, 7)
    );
    assert_eq!(
        outcome(
            new().minify_schemas().compact_results().service_fn(echo),
            none()
        )
        .await,
        combined
    );
    assert_eq!(
        outcome(
            new().compact_results().minify_schemas().service_fn(echo),
            none()
        )
        .await,
        combined
    );
}

#[tokio::test]
async fn options_steer_one_request_and_the_hook_hears_of_it() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&heard);
    let layer =
        PromptPressLayer::new().on_report(move |report| log.lock().unwrap().push(report.clone()));
    let service = ServiceBuilder::new().layer(layer).service_fn(echo);

    let (body, report) = outcome(service.clone(), RequestOptions::new().dry_run().tag("job")).await;
    assert_eq!(
        (body, report.changed, report.bytes_after),
        (noisy().into(), false, clean().len())
    );
    assert_eq!(
        (report.tag.as_deref(), report.model.as_deref()),
        (Some("job"), Some("m"))
    );
    assert_eq!(*heard.lock().unwrap(), [report]);

    let (body, report) = outcome(service.clone(), RequestOptions::new().bypass()).await;
    assert_eq!(
        (body, report.skipped),
        (noisy().into(), Some(Reason::Bypassed))
    );

    let (_, report) = outcome(
        service,
        RequestOptions::new().rewriter(Rewriter::new(Profile::Classic)),
    )
    .await;
    assert_eq!(report.passed_over, [(Reason::TooSmall, 1)]);
}

#[tokio::test]
async fn other_methods_and_routes_are_never_buffered() {
    for (request, reason) in [
        (Request::put(CHAT), Reason::NotPost),
        (Request::post("/v1/files"), Reason::UnknownRoute),
    ] {
        let service = ServiceBuilder::new().promptpress().service_fn(echo);
        let mut response = service
            .oneshot(request.body(stalling(vec![data("first")])).unwrap())
            .await
            .unwrap();
        assert_eq!(
            response.extensions().get::<Report>().unwrap().skipped,
            Some(reason)
        );
        assert_eq!(
            response
                .frame()
                .await
                .unwrap()
                .unwrap()
                .into_data()
                .unwrap(),
            "first"
        );
    }
}

#[tokio::test]
async fn the_instance_that_was_ready_is_called() {
    // A concurrency limit panics if it is called without its permit.
    let mut service = ServiceBuilder::new()
        .promptpress()
        .concurrency_limit(1)
        .service_fn(echo);
    let first = ServiceExt::<Request<Full<Bytes>>>::ready(&mut service)
        .await
        .unwrap()
        .call(post(RequestOptions::new()));
    let second = service.clone().oneshot(post(RequestOptions::new()));
    assert!(futures_util::FutureExt::now_or_never(second).is_none());
    first.await.unwrap();
    assert_eq!(outcome(service, RequestOptions::new()).await.0, clean());
}

#[tokio::test]
async fn a_timeout_covers_the_reading_of_the_body() {
    let service = ServiceBuilder::new()
        .timeout(Duration::from_millis(10))
        .promptpress()
        .service_fn(echo);
    let error = service
        .oneshot(Request::post(CHAT).body(stalling(vec![data("{")])).unwrap())
        .await
        .unwrap_err();
    assert!(error.is::<tower::timeout::error::Elapsed>());
}

struct OnceMore<B>(bool, fn(&B) -> Option<B>);

impl<B> Clone for OnceMore<B> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

impl<B, T, E> tower::retry::Policy<Request<B>, T, E> for OnceMore<B> {
    type Future = std::future::Ready<()>;

    fn retry(&mut self, _: &mut Request<B>, _: &mut Result<T, E>) -> Option<Self::Future> {
        std::mem::take(&mut self.0).then(|| std::future::ready(()))
    }

    fn clone_request(&mut self, request: &Request<B>) -> Option<Request<B>> {
        Request::post(request.uri())
            .body(self.1(request.body())?)
            .ok()
    }
}

#[tokio::test]
async fn a_retry_sends_the_same_bytes_from_either_side_and_the_error_is_kept() {
    #[derive(Debug, PartialEq)]
    struct Refused;
    let sent = Arc::new(Mutex::new(Vec::new()));
    let refuse = tower::service_fn(|request: Request<RequestBody<Full<Bytes>>>| async {
        let body = request.into_body().collect().await.unwrap().to_bytes();
        sent.lock().unwrap().push(body);
        Err::<Response<Full<Bytes>>, _>(Refused)
    });
    let outside = ServiceBuilder::new()
        .retry(OnceMore(true, |body: &Full<Bytes>| Some(body.clone())))
        .promptpress();
    assert_eq!(
        outside
            .service(refuse)
            .oneshot(post(RequestOptions::new()))
            .await
            .unwrap_err(),
        Refused
    );

    let inside = ServiceBuilder::new()
        .promptpress()
        .retry(OnceMore(true, RequestBody::try_clone));
    assert_eq!(
        inside
            .service(refuse)
            .oneshot(post(RequestOptions::new()))
            .await
            .unwrap_err(),
        Refused
    );
    assert_eq!(*sent.lock().unwrap(), vec![clean(); 4]);
}

#[tokio::test]
async fn a_large_body_is_rewritten_where_the_host_says() {
    type Job = Box<dyn FnOnce() + Send>;
    let jobs: Arc<Mutex<Vec<Job>>> = Arc::default();
    let offloading = |least_bytes| {
        let jobs = Arc::clone(&jobs);
        let layer =
            PromptPressLayer::new().offload(least_bytes, move |job| jobs.lock().unwrap().push(job));
        Box::pin(outcome(
            ServiceBuilder::new().layer(layer).service_fn(echo),
            RequestOptions::new(),
        ))
    };
    assert_eq!(offloading(noisy().len() + 1).await.0, clean());
    assert!(jobs.lock().unwrap().is_empty());

    // A job that is dropped, as by a pool that is shutting down, is done in place.
    for end in [|job: Job| job(), drop] {
        let mut waiting = offloading(noisy().len());
        assert!(futures_util::FutureExt::now_or_never(&mut waiting).is_none());
        let job = jobs.lock().unwrap().pop().unwrap();
        std::thread::spawn(move || end(job));
        assert_eq!(waiting.await.0, clean());
    }
}

#[test]
fn an_offloaded_body_is_read_by_the_job_and_only_if_it_is_still_wanted() {
    use futures_util::FutureExt;
    use std::sync::mpsc::channel;

    for is_wanted in [true, false] {
        let ((counting, counted), (spawning, jobs)) = (channel(), channel());
        let layer = PromptPressLayer::new()
            .floor(move |_: &str| {
                counting.send(()).unwrap();
                0
            })
            .offload(1, move |job| spawning.send(job).unwrap());
        let service = ServiceBuilder::new().layer(layer).service_fn(echo);
        let mut waiting = Box::pin(outcome(service, RequestOptions::new()));
        assert!((&mut waiting).now_or_never().is_none());
        let waiting = is_wanted.then_some(waiting);
        jobs.try_recv().unwrap()();
        assert_eq!(counted.try_iter().count() > 0, is_wanted);
        assert_eq!(
            waiting.and_then(FutureExt::now_or_never).is_some(),
            is_wanted
        );
        assert_eq!(counted.try_iter().count(), 0);
    }
}

#[tokio::test]
async fn a_tenants_settings_replace_the_layers_whole() {
    let settings = promptpress::Settings::new().ask_for_usage(true).window(7);
    let service = ServiceBuilder::new()
        .layer(PromptPressLayer::with_settings(settings))
        .service_fn(|request: Request<RequestBody<Full<Bytes>>>| async {
            let sent = request.into_body().collect().await.unwrap().to_bytes();
            let response = Response::builder().extension(sent);
            Ok::<_, Infallible>(
                response
                    .body(full(r#"{"usage":{"prompt_tokens":900}}"#))
                    .unwrap(),
            )
        });
    let ask = async |options: RequestOptions| {
        let body = json!({"stream": true, "messages": [{"role": "user", "content": "Hi"}]});
        let request = Request::post(CHAT)
            .extension(options)
            .body(body.to_string().into());
        let (head, body) = service
            .clone()
            .oneshot(request.unwrap())
            .await
            .unwrap()
            .into_parts();
        body.collect().await.unwrap();
        let verdict = head
            .extensions
            .get::<promptpress::VerdictHandle>()
            .unwrap()
            .get()
            .unwrap();
        let sent = str::from_utf8(head.extensions.get::<Bytes>().unwrap()).unwrap();
        (
            sent.contains("include_usage"),
            verdict.window,
            verdict.cache.as_ref().map(|cache| cache.prefix.name()),
        )
    };
    let tenant = RequestOptions::new().settings(promptpress::Settings::new().watch_cache(true));
    assert_eq!(ask(RequestOptions::new()).await, (true, Some(7), None));
    assert_eq!(ask(tenant.clone()).await, (false, None, Some("new")));
    assert_eq!(ask(tenant).await, (false, None, Some("kept")));
}
