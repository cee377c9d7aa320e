//! Settings and a request's own options, as they meet in the layers.

use crate::server::full;
use crate::support::*;
use futures_util::FutureExt;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::cut::Detector;
use promptpress::{
    DetectCutLayer, Format, GrowWindowLayer, MinifySchemasLayer, Profile, PromptPressLayer, Report,
    RequestOptions, Rewriter, Server, Settings, VerdictHandle,
};
use serde_json::json;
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
async fn a_requests_rewriter_brings_only_rules_and_a_tenants_settings_replace_all() {
    let (plain, dry) = (Settings::new, || Settings::new().dry_run(true));
    let tenant = |settings| RequestOptions::new().settings(settings);
    for (layers, options, expected) in [
        (preventing(), own(Profile::Lean.into()), AMENDED),
        (plain(), own(preventing()), ASKED),
        (preventing(), tenant(plain()), ASKED),
        (plain(), tenant(preventing()), AMENDED),
        (
            plain(),
            tenant(preventing()).rewriter(Rewriter::default()),
            AMENDED,
        ),
        // A dry run holds wherever it is set.
        (preventing(), own(dry()), ASKED),
        (dry(), tenant(preventing()), ASKED),
    ] {
        let both = PromptPressLayer::with_settings(layers.clone());
        assert_eq!(
            echo!([both], "/api/chat", options.clone(), ASKED).1,
            expected
        );
        let alone = DetectCutLayer::with_settings(layers);
        assert_eq!(echo!([alone], "/api/chat", options, ASKED).1, expected);
    }

    let stating = || Settings::new().window(99);
    for (options, window) in [(own(stating()), 512), (tenant(stating()), 99)] {
        let layer = PromptPressLayer::with_settings(Settings::new().window(512));
        let (head, _) = echo!([layer], CHAT, options, ASKED);
        let verdict = head.extensions.get::<VerdictHandle>().unwrap().get();
        assert_eq!(verdict.unwrap().window, Some(window));
    }
}

#[tokio::test]
async fn a_requests_rules_apply_beside_the_layers_markers() {
    let talk = ["user", "assistant", "user"].map(|role| json!({"role": role, "content": "Hi"}));
    let tool = json!({"name": "t", "input_schema": {"default": null}});
    let body = json!({"model": "claude-x", "tools": [tool], "messages": talk}).to_string();
    let layer = PromptPressLayer::with_settings(Settings::new().mark_cache(true));
    let (_, sent) = echo!([layer], "/v1/messages", own(Profile::Lean.into()), body);
    let sent = str::from_utf8(&sent).unwrap();
    assert!(
        sent.contains("cache_control") && !sent.contains("default"),
        "{sent}"
    );
}

#[tokio::test]
async fn a_layers_detector_brings_no_settings_but_a_dry_run() {
    for (layers, detectors, expected) in [
        (preventing(), Settings::new(), AMENDED),
        (Settings::new(), preventing(), ASKED),
        (preventing(), Settings::new().dry_run(true), ASKED),
    ] {
        let layer = PromptPressLayer::with_settings(layers).detector(Detector::new(detectors));
        let (_, sent) = echo!([layer], "/api/chat", RequestOptions::new(), ASKED);
        assert_eq!(sent, expected);
    }
}

#[tokio::test]
async fn a_tenants_settings_give_no_layer_another_job() {
    let options = || RequestOptions::new().settings(preventing().ask_for_usage(true));
    let streaming = r#"{"stream":true}"#;
    let (head, sent) = echo!([MinifySchemasLayer::new()], "/api/chat", options(), ASKED);
    assert!(sent == ASKED && head.extensions.get::<VerdictHandle>().is_none());
    assert_eq!(
        echo!([DetectCutLayer::new()], CHAT, options(), noisy()).1,
        noisy()
    );
    assert_ne!(
        echo!([DetectCutLayer::new()], CHAT, options(), streaming).1,
        streaming
    );
    assert_eq!(
        echo!([GrowWindowLayer::new(9)], CHAT, options(), streaming).1,
        streaming
    );
}

#[test]
fn grow_window_stops_references_only_where_the_url_has_no_host() {
    let log: String = (0..40)
        .map(|n| format!("{} has started\n", n * 7919))
        .collect();
    let messages = [turn("a", "get", "{}", &log), turn("b", "get", "{}", &log)].concat();
    let body = json!({"messages": messages}).to_string();
    let growing = || Settings::from(Profile::Dense2).grow_window(4096);
    for (settings, server, refers) in [
        (growing(), "https://api.example.org", true),
        (growing(), "http://localhost", false),
        (growing(), "", false),
        (growing().server(Server::Generic), "", true),
        (growing().server(Server::Generic), "http://localhost", true),
        (Profile::Dense2.into(), "", true),
    ] {
        let host = [("host", &b"gateway.example.org"[..])];
        let route = settings
            .admit("POST", &format!("{server}{CHAT}"), host)
            .unwrap();
        let report = Rewriter::new(settings)
            .rewrite(&route, body.as_bytes())
            .report;
        assert_eq!(report.results.saved() > log.len() / 2, refers, "{server}");
    }
}

#[cfg(feature = "tracing")]
#[test]
fn a_setting_that_has_no_effect_gives_one_warning() {
    let all = || {
        Settings::from(Profile::Lean)
            .grow_window(4096)
            .mark_cache(true)
    };
    let log = crate::telemetry::log_of("ignored", || {
        let layer = PromptPressLayer::with_settings(all()).detector(Detector::new(all()));
        let _ = promptpress::CompactResultsLayer::with_settings(all());
        let _ = DetectCutLayer::with_settings(all());
        let _ = GrowWindowLayer::with_settings(all());
        let _ = GrowWindowLayer::new(4096);
        let _ = PromptPressLayer::new().detector(Detector::new(preventing()));
        for settings in [all(), Settings::new().window(9), Settings::new().window(9)] {
            let exchange = async { echo!([layer.clone()], "/other", own(settings), ASKED) };
            exchange.now_or_never().unwrap();
        }
    });
    let warnings = log
        .lines()
        .filter_map(|line| line.split_once("WARN promptpress: "));
    let warnings: Vec<_> = warnings
        .map(|(_, text)| text.split('.').next().unwrap())
        .collect();
    assert_eq!(
        warnings,
        [
            "CompactResultsLayer ignores grow_window, mark_cache",
            "DetectCutLayer ignores the profile and the rules",
            "GrowWindowLayer ignores mark_cache, the profile and the rules",
            "PromptPressLayer::detector ignores prevent_cut",
            "RequestOptions::rewriter ignores window",
        ]
    );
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

#[test]
fn each_model_gets_its_own_profiles_view_of_structured_results() {
    let call = json!({"role": "model", "parts": [{"functionCall": {"name": "get"}}]});
    let response = json!({"a": "padded          \nline", "b": 1});
    let result = json!({"parts": [{"functionResponse": {"name": "get", "response": response}}]});
    let (safe, classic) = (Profile::Safe, Profile::Classic);
    for (default, own) in [(safe, classic), (classic, safe)] {
        let settings = |profile| Settings::from(profile).min_result_bytes(0);
        for (model, profile) in [("own", own), ("other", default)] {
            // The model is named after the result.
            let body = json!({"contents": [call, result], "model": model}).to_string();
            let mixed = rewrite_as(
                Format::Gemini,
                settings(default).model_profile("own", own),
                &body,
            );
            assert_eq!(mixed, rewrite_as(Format::Gemini, settings(profile), &body));
            assert_eq!(mixed.1.changed, profile == classic);
        }
    }
}

#[tokio::test]
async fn the_off_switch_holds_in_every_layer_and_for_a_tenant() {
    const NAME: &str = "config::the_off_switch_holds_in_every_layer_and_for_a_tenant";
    // The variable would reach every other test of this process.
    if std::env::var_os("PROMPTPRESS_DISABLE").is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        let output = alone
            .args(["--exact", NAME])
            .env("PROMPTPRESS_DISABLE", "1")
            .output()
            .unwrap();
        let output = String::from_utf8(output.stdout).unwrap();
        return assert!(output.contains("ok. 1 passed"), "{output}");
    }
    let route = promptpress::Route::new(Format::OpenAiChat);
    let report = Rewriter::default()
        .rewrite(&route, noisy().as_bytes())
        .report;
    assert_eq!(report.skipped, Some(promptpress::Reason::Disabled));
    let detecting = || DetectCutLayer::with_settings(preventing());
    for options in [
        RequestOptions::new(),
        RequestOptions::new().settings(preventing()),
    ] {
        assert_eq!(
            echo!([detecting()], "/api/chat", options.clone(), ASKED).1,
            ASKED
        );
        assert_eq!(
            echo!([MinifySchemasLayer::new()], CHAT, options, noisy()).1,
            noisy()
        );
    }
}

#[tokio::test]
async fn a_request_that_is_passed_over_keeps_its_tag_its_size_and_its_dry_run() {
    let options = || RequestOptions::new().tag("t").dry_run();
    for (path, bytes) in [(CHAT, 8), ("/other", 0)] {
        let (head, _) = echo!([PromptPressLayer::new()], path, options(), "not json");
        let report = head.extensions.get::<Report>().unwrap();
        assert!(report.skipped.is_some() && report.dry_run);
        assert_eq!(
            (
                report.tag.as_deref(),
                report.bytes_before,
                report.bytes_after
            ),
            (Some("t"), bytes, bytes)
        );
    }
}

#[test]
fn a_body_of_exactly_the_limit_is_read() {
    let (body, route) = (noisy(), promptpress::Route::new(Format::OpenAiChat));
    for (limit, is_read) in [
        (body.len() - 9, false),
        (body.len() - 1, false),
        (body.len(), true),
    ] {
        let settings = Settings::new().max_body_bytes(limit);
        assert_eq!(rewrite(settings.clone(), &body).1.changed, is_read);
        let mut watch = Detector::new(settings).begin(&route, body.as_bytes());
        watch.feed(br#"{"usage":{"prompt_tokens":99}}"#);
        assert_eq!(
            watch.finish().outcome.reason() != Some("unread_request"),
            is_read
        );
    }
}

#[tokio::test]
async fn only_requests_of_one_scope_are_compared() {
    let layer = DetectCutLayer::new();
    let body = r#"{"messages":[{"role":"user","content":"Hi"}]}"#;
    for (scope, tokens, is_cut) in [("a", 900, false), ("b", 100, false), ("a", 100, true)] {
        let answer = json!({"usage": {"prompt_tokens": tokens}}).to_string();
        let service = ServiceBuilder::new()
            .layer(&layer)
            .service_fn(async |_| Ok::<_, Infallible>(Response::new(full(answer.clone()))));
        let request = Request::post(CHAT).extension(RequestOptions::new().scope(scope));
        let (head, body) = service
            .oneshot(request.body(full(body)).unwrap())
            .await
            .unwrap()
            .into_parts();
        body.collect().await.unwrap();
        let verdict = head.extensions.get::<VerdictHandle>().unwrap().get();
        assert_eq!(verdict.unwrap().is_cut(), is_cut, "{scope}");
    }
}

#[test]
fn a_layer_that_only_rewrites_does_not_wait_for_a_signed_body() {
    let service = ServiceBuilder::new()
        .layer(MinifySchemasLayer::new())
        .service_fn(async |_| Ok::<_, Infallible>(Response::new(full(""))));
    let request = Request::post(CHAT).header("content-digest", "x");
    let response = service.oneshot(request.body(crate::server::stalling(vec![])).unwrap());
    assert!(response.now_or_never().is_some());
}

#[cfg(feature = "tracing")]
#[test]
fn a_missing_protection_is_a_warning_only_if_the_user_counts_on_it() {
    let with = |settings| DetectCutLayer::with_settings(settings);
    for (layer, fails_outside, level) in [
        (with(Settings::new()), false, "INFO"),
        (with(Settings::new()), true, "WARN"),
        (with(Settings::new()).on_verdict(|_| {}), false, "WARN"),
        (with(Settings::new().window(9)), false, "WARN"),
        (with(Settings::new().ask_for_usage(true)), false, "WARN"),
        (with(Settings::new().fail_on_cut(true)), false, "WARN"),
        (with(preventing()), false, "WARN"),
    ] {
        let service = ServiceBuilder::new().layer(layer).service_fn(async |_| {
            Ok::<_, Infallible>(crate::stand_in::streamed(
                "text/event-stream",
                "data: {}\n\ndata: [DONE]\n\n",
            ))
        });
        let request = Request::post(CHAT).body(full(ASKED)).unwrap();
        let exchange = async {
            if fails_outside {
                let service = promptpress::layer::FailOnCut::new(service);
                service
                    .oneshot(request)
                    .await
                    .unwrap()
                    .collect()
                    .await
                    .unwrap();
            } else {
                service
                    .oneshot(request)
                    .await
                    .unwrap()
                    .collect()
                    .await
                    .unwrap();
            }
        };
        let log = crate::telemetry::log_of("notice", || exchange.now_or_never().unwrap());
        assert!(
            log.contains(&format!("{level} promptpress: a stream stated no")),
            "{log}"
        );
    }
}

#[tokio::test]
async fn a_stream_to_a_stated_ollama_is_asked_for_its_usage() {
    let layer = DetectCutLayer::with_settings(Settings::new().server(Server::Ollama));
    let (_, sent) = echo!([layer], CHAT, RequestOptions::new(), r#"{"stream":true}"#);
    assert_eq!(
        sent,
        r#"{"stream":true,"stream_options":{"include_usage":true}}"#
    );
}

#[tokio::test]
async fn a_request_that_only_counts_tokens_is_not_judged() {
    let path = "/v1/messages/count_tokens";
    let (head, _) = echo!([DetectCutLayer::new()], path, RequestOptions::new(), ASKED);
    let verdict = head.extensions.get::<VerdictHandle>().unwrap().get();
    assert_eq!(verdict.unwrap().outcome.reason(), Some("not_generation"));
    assert_eq!(verdict.unwrap().format, Some(Format::Anthropic));
}
