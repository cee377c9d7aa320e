//! Settings and a request's own options, as they meet in the layers.

use crate::server::full;
use crate::support::*;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::{
    DetectCutLayer, MinifySchemasLayer, PromptPressLayer, Report, RequestOptions, Rewriter,
    Settings, VerdictHandle,
};
use std::convert::Infallible;
use tower::{ServiceBuilder, ServiceExt};

const ASKED: &str = r#"{"messages":[]}"#;
const AMENDED: &str = r#"{"messages":[],"truncate":false}"#;

/// Sends a request through some layers to an echo. Gives the response's head and what was sent.
macro_rules! echo {
    ([$($layer:expr),*], $path:expr, $options:expr, $body:expr) => {{
        let service = ServiceBuilder::new()$(.layer($layer))*.service_fn(|request: Request<_>| async {
            Ok::<_, Infallible>(Response::new(request.into_body()))
        });
        let request = Request::post($path).extension($options).body(full($body)).unwrap();
        let (head, body) = service.oneshot(request).await.unwrap().into_parts();
        (head, body.collect().await.unwrap().to_bytes())
    }};
}

fn own(settings: Settings) -> RequestOptions {
    RequestOptions::new().rewriter(Rewriter::new(settings))
}

fn preventing() -> Settings {
    Settings::new().prevent_cut(true)
}

#[tokio::test]
async fn a_requests_own_rewriter_brings_its_whole_settings() {
    for (usual, options, expected) in [
        (preventing(), own(Settings::new().dry_run(true)), ASKED),
        (preventing(), own(Settings::new()), ASKED),
        (Settings::new().dry_run(true), own(preventing()), ASKED),
        (Settings::new(), own(preventing()), AMENDED),
    ] {
        let both = PromptPressLayer::with_settings(usual.clone());
        assert_eq!(
            echo!([both], "/api/chat", options.clone(), ASKED).1,
            expected
        );
        let alone = DetectCutLayer::with_settings(usual);
        assert_eq!(echo!([alone], "/api/chat", options, ASKED).1, expected);
    }

    for (stated, window) in [
        (Settings::new().window(99), Some(99)),
        (Settings::new(), None),
    ] {
        let layer = PromptPressLayer::with_settings(Settings::new().window(512));
        let (head, _) = echo!([layer], CHAT, own(stated), ASKED);
        let verdict = head.extensions.get::<VerdictHandle>().unwrap().get();
        assert_eq!(verdict.unwrap().window, window);
    }
}

#[tokio::test]
async fn an_amendment_counts_as_a_change_but_not_as_a_rewrite() {
    let both = || PromptPressLayer::with_settings(preventing());
    let alone = DetectCutLayer::with_settings(preventing());
    let none = RequestOptions::new;
    for (head, sent) in [
        echo!([both()], "/api/chat", none(), ASKED),
        echo!(
            [MinifySchemasLayer::new(), alone],
            "/api/chat",
            none(),
            ASKED
        ),
        echo!([DetectCutLayer::new(), both()], "/api/chat", none(), ASKED),
    ] {
        let report = head.extensions.get::<Report>().unwrap();
        assert_eq!(sent, AMENDED);
        assert_eq!((report.changed, report.bytes_after), (true, AMENDED.len()));
        let verdict = head.extensions.get::<VerdictHandle>().unwrap().get();
        assert_eq!(verdict.unwrap().outcome.reason(), Some("broken_stream"));
    }
}

#[tokio::test]
async fn a_dry_run_is_reported_when_the_body_is_not_read() {
    for (settings, options) in [
        (Settings::new().dry_run(true), RequestOptions::new()),
        (Settings::new(), RequestOptions::new().dry_run()),
    ] {
        let (head, _) = echo!(
            [PromptPressLayer::with_settings(settings)],
            "/other",
            options,
            ASKED
        );
        let report = head.extensions.get::<Report>().unwrap();
        assert!(report.dry_run && report.skipped.is_some());
    }
}
