//! What is logged, counted and printed for debugging, and what never is.

use crate::server::full;
use crate::support::*;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::cut::{Detector, Shape};
use promptpress::{RequestOptions, Rewriter, ServiceBuilderExt, ToolCall};
use serde_json::json;
use tower::{ServiceBuilder, ServiceExt};

const URL: &str = "http://SECRET@a.test/v1/chat/completions?key=SECRET";

fn body() -> String {
    request(
        json!({"$comment": "SECRET"}),
        &"SECRET        \n".repeat(500),
    )
}

/// One request that is rewritten and cut, and one that is passed over. Returns their `Debug` output.
///
/// Two layers judge the first, and it is logged and counted once.
fn exchanges() -> String {
    let service = ServiceBuilder::new().promptpress().detect_cut().service_fn(
        |request: Request<_>| async move {
            let debug = format!("{:?}", request.body());
            Ok::<_, std::convert::Infallible>(
                Response::builder()
                    .extension(debug)
                    .body(full(r#"{"usage":{"prompt_tokens":9}}"#))
                    .unwrap(),
            )
        },
    );
    let exchange = |url| {
        let options = RequestOptions::new().scope("SECRET");
        let request = Request::post(url)
            .header("authorization", "SECRET")
            .extension(options.clone())
            .body(full(body()))
            .unwrap();
        futures_util::FutureExt::now_or_never(async {
            let response = service.clone().oneshot(request).await.unwrap();
            let extensions = response.extensions().clone();
            let debug = format!("{options:?} {response:?} {:?}", extensions.get::<String>());
            response.collect().await.unwrap();
            format!(
                "{debug} {:?} {:?}",
                extensions.get::<promptpress::Report>(),
                extensions.get::<promptpress::VerdictHandle>()
            )
        })
    };
    exchange(URL).unwrap() + &exchange("/SECRET").unwrap()
}

#[test]
fn debug_output_holds_no_text_credentials_or_queries() {
    let (rewriter, body) = (Rewriter::default(), body());
    let route = rewriter
        .settings()
        .admit("POST", URL, [])
        .unwrap()
        .scoped("SECRET");
    let (call, shape) = (
        ToolCall::new().arguments("SECRET"),
        Shape::read(&route, body.as_bytes()).unwrap(),
    );
    let all = format!(
        "{} {:?}",
        exchanges(),
        (
            (
                &route,
                rewriter.rewrite(&route, body.as_bytes()),
                call,
                rewriter.compact("SECRET", call)
            ),
            (
                rewriter.minify_schema("\"SECRET\""),
                rewriter
                    .minify_schema("SECRET")
                    .map_err(|error| error.to_string())
            ),
            (
                &shape,
                promptpress::cut::judge(&shape, None, 9),
                Detector::default().begin(&route, body.as_bytes())
            ),
        )
    );
    assert!(all.contains("OwnText") && !all.contains("SECRET"), "{all}");
}

/// What is logged while `action` runs. Each test takes a name of its own.
#[cfg(feature = "tracing")]
pub fn log_of<T>(name: &str, action: impl FnOnce() -> T) -> String {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.log"));
    let file = std::sync::Arc::new(std::fs::File::create(&path).unwrap());
    // With a single subscriber, tracing lets the thread that first meets an event decide for all others.
    let _second = tracing::Dispatch::new(
        tracing_subscriber::fmt()
            .with_writer(std::io::sink)
            .finish(),
    );
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(file)
        .finish();
    tracing::subscriber::with_default(subscriber, action);
    std::fs::read_to_string(path).unwrap()
}

#[cfg(feature = "tracing")]
#[test]
fn events_hold_figures_and_advice_only() {
    let log = log_of("events", exchanges);
    for part in [
        "result_bytes_saved=4000",
        "skipped=\"unknown_route\"",
        "WARN",
        "OLLAMA_CONTEXT_LENGTH",
        "num_ctx works only",
    ] {
        assert!(log.contains(part), "{part}: {log}");
    }
    assert!(!log.contains("SECRET"), "{log}");
}

/// Each counter that `action` touches, with its labels and its count.
#[cfg(feature = "metrics")]
fn counters_of<T>(action: impl FnOnce() -> T) -> Vec<String> {
    use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, SharedString, Unit};
    use std::sync::atomic::{AtomicU64, Ordering};
    use std::sync::{Arc, Mutex};

    #[derive(Default)]
    struct Counters(Mutex<std::collections::BTreeMap<String, Arc<AtomicU64>>>);

    impl metrics::Recorder for Counters {
        fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn register_counter(&self, key: &Key, _: &Metadata) -> Counter {
            let name = key.labels().fold(key.name().to_owned(), |name, label| {
                name + " " + label.value()
            });
            Counter::from_arc(self.0.lock().unwrap().entry(name).or_default().clone())
        }
        fn register_gauge(&self, _: &Key, _: &Metadata) -> Gauge {
            Gauge::noop()
        }
        fn register_histogram(&self, _: &Key, _: &Metadata) -> Histogram {
            Histogram::noop()
        }
    }

    let counters = Counters::default();
    metrics::with_local_recorder(&counters, action);
    let counters = counters.0.into_inner().unwrap();
    counters
        .iter()
        .map(|(name, count)| format!("{name} {}", count.load(Ordering::Relaxed)))
        .collect()
}

#[cfg(feature = "metrics")]
#[test]
fn markers_and_cache_misses_are_counted() {
    let layer =
        promptpress::PromptPressLayer::with_settings(promptpress::Settings::new().mark_cache(true));
    let service = ServiceBuilder::new().layer(layer).service_fn(async |_| {
        let usage = json!({"input_tokens": 9, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 9000});
        Ok::<_, std::convert::Infallible>(Response::new(full(json!({"usage": usage}).to_string())))
    });
    let talk = ["user", "assistant", "user"].map(|role| json!({"role": role, "content": "Hi"}));
    let counters = counters_of(|| {
        for system in ["It is 10:01.", "It is 10:02."] {
            let body = json!({"model": "claude-x", "system": system, "messages": talk}).to_string();
            let request = Request::post("/v1/messages").body(full(body)).unwrap();
            let exchange = async {
                service
                    .clone()
                    .oneshot(request)
                    .await
                    .unwrap()
                    .collect()
                    .await
            };
            futures_util::FutureExt::now_or_never(exchange)
                .unwrap()
                .unwrap();
        }
    });
    for start in [
        "promptpress_cache_markers_added_total ",
        "promptpress_cache_misses_total changed 1",
        "promptpress_marker_tokens_estimate_total cache_write 18000",
    ] {
        assert!(
            counters.iter().any(|counter| counter.starts_with(start)),
            "{counters:?}"
        );
    }
}

#[cfg(feature = "metrics")]
#[test]
fn counters_have_fixed_labels() {
    assert_eq!(
        counters_of(exchanges),
        [
            "promptpress_requests_passed_over_total unknown_route 1",
            "promptpress_saved_bytes_total openai_chat results 4000",
            "promptpress_saved_bytes_total openai_chat schemas 19",
            "promptpress_tokens_total input 9",
            "promptpress_verdicts_total cut own_text 1",
        ]
    );
}
