//! What was gained and what it cost, in the metrics, the log and the report.

use super::raw_http::*;
use crate::claudes_cache::{ClaudesCache, chat};
use crate::cli::file;
use crate::grow::{OWN, body};
use crate::report::output;
use crate::running::Proxy;
use crate::server::*;
use crate::stand_in::StandIn;
use crate::support::*;
use http::Response;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// What a proxy tells of these requests.
struct Told {
    metrics: String,
    log: String,
    report: Value,
    screen: String,
}

async fn told(name: &str, upstream: &str, flags: &[&str], path: &str, requests: &[Value]) -> Told {
    let recording = file(&format!("gains/{name}.jsonl"), "");
    let proxy = Proxy::spawn(Proxy::command("", upstream, flags).args(["--record", &recording]));
    for request in requests {
        post(proxy.at(path), request.to_string()).await;
    }
    let all_ended = format!("response_start_seconds_count {}\n", requests.len());
    let (metrics, log) = (metrics_with(&proxy, &all_ended).await, proxy.stop());
    // The next proxy takes the recording for one, whatever its first line holds.
    Proxy::start(upstream, &["--record", &recording]).stop();
    Told {
        metrics,
        log,
        report: parse(&output(&["report", "--json", &recording], "")),
        screen: output(&["report", &recording], ""),
    }
}

impl Told {
    fn metric(&self, name: &str) -> f64 {
        let value = |line: &str| line.strip_prefix(name)?.trim().parse().ok();
        self.metrics.lines().find_map(value).unwrap_or(0.0)
    }

    /// The log's totals and the report open with these words.
    #[track_caller]
    fn assert_leads_with(&self, gained: &str, cost: &str) {
        let Self { log, screen, .. } = self;
        assert!(
            log.contains(&format!("totals: Gained: {gained}")) && log.contains(cost),
            "{log}"
        );
        assert!(
            screen.starts_with(&format!("Gained: {gained}")) && screen.contains(cost),
            "{screen}"
        );
    }
}

/// Also gives the share of the input bill that the markers have really saved.
async fn marked(name: &str, requests: &[Value]) -> (Told, f64) {
    let (mut plain, cache) = (
        ClaudesCache::default(),
        Arc::new(Mutex::new(ClaudesCache::default())),
    );
    requests
        .iter()
        .for_each(|request| _ = plain.answer(request));
    let served = Arc::clone(&cache);
    let server = Server::start(move |received| {
        let request = serde_json::from_slice(&received.body).unwrap();
        Response::new(full(served.lock().unwrap().answer(&request).to_string()))
    })
    .await;
    let flags = ["--mark-cache", "--server", "generic"];
    let told = told(name, &server.url, &flags, "/v1/messages", requests).await;
    let bill = cache.lock().unwrap().bill;
    (told, 1.0 - bill / plain.bill)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_markers_saving_is_told_rightly_and_the_client_is_not_blamed() {
    let chats = || (0..12).flat_map(|name| chat(name, [6, 1, 2][name % 3], 9000, 2000));
    let with_own_marker = |mut request: Value| {
        request["system"] =
            json!([{"type": "text", "text": "tide".repeat(9000), "cache_control": {}}]);
        request
    };
    for (name, requests) in [
        ("plain", chats().collect::<Vec<_>>()),
        ("own-marker", chats().map(with_own_marker).collect()),
    ] {
        let (told, saved) = marked(name, &requests).await;
        let share = told.metric("promptpress_markers_saved_ratio");
        assert!(
            saved > 0.2 && (share - saved).abs() < 0.01,
            "{share} for {saved}"
        );
        assert!((told.report["gained"]["markers"].as_f64().unwrap() - share).abs() < 1e-9);
        told.assert_leads_with(
            &format!("{:.1}% of the input bill", 100.0 * share),
            "already taken off (modelled)",
        );
        let reads = told.metric(r#"promptpress_tokens_total{kind="cache_read"}"#);
        assert_eq!(told.report["usage"]["cache_read"].as_f64(), Some(reads));
        assert!(
            !told.log.contains("WARN") && !told.log.contains("saved 0"),
            "{}",
            told.log
        );
        assert_eq!(told.report["findings"], json!([]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn markers_that_have_lost_money_are_told_as_a_cost() {
    let (told, saved) = marked("lost", &chat(0, 2, 9000, 20)).await;
    assert!((told.report["gained"]["markers"].as_f64().unwrap() - saved).abs() < 1e-9);
    told.assert_leads_with("nothing.", "Cost: 12.6% of the input bill");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_leaves_no_room_for_a_marker_is_still_told() {
    let full = |mut request: Value| {
        request["system"] = json!(vec![
            json!({"type": "text", "text": "tide".repeat(1100), "cache_control": {}});
            4
        ]);
        request
    };
    let requests: Vec<Value> = chat(0, 4, 20_000, 9000).into_iter().map(full).collect();
    let (told, _) = marked("full", &requests).await;
    assert!(told.log.contains("stays behind"), "{}", told.log);
    assert_eq!(told.report["cache"]["misses"][0]["miss"], "marker_behind");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_local_models_user_hears_of_cuts_and_loads_and_of_no_bill() {
    for path in [CHAT, OWN] {
        let ollama = StandIn::start(|_| {}).await;
        // The window is 512. The second only lacks room for its reply, and the last is refused.
        let requests = [20, 480, 900, 20, 2000, 40_000].map(|size| body(path, size, false));
        let first = told("local", &ollama.server.url, &[], path, &requests).await;
        first.assert_leads_with(
            "2 cuts prevented (measured).",
            "Cost: 1 more load of the model (measured).",
        );
        assert_eq!(ollama.loads().len(), 2);
        assert_eq!(
            first.metric(r#"promptpress_cuts_prevented_total{basis="measured"}"#),
            2.0
        );
        assert_eq!(first.metric("promptpress_model_reloads_total"), 1.0);
        assert!(
            !first.screen.to_lowercase().contains("bill"),
            "{}",
            first.screen
        );
        assert_eq!(first.report["bill"]["unlisted_models"], json!([]));

        // A new process finds the window grown, and never sees the server's own.
        let requests = [5000, 20].map(|size| body(path, size, false));
        let second = told("local", &ollama.server.url, &[], path, &requests).await;
        second.assert_leads_with("1 cut prevented (modelled", "Cost: nothing");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_document_counts_as_a_cut_prevented() {
    for path in ["/api/embed", "/v1/embeddings"] {
        let ollama = StandIn::start(|_| {}).await;
        let proxy = Proxy::spawn(&mut Proxy::command("", &ollama.server.url, &[]));
        for size in [20, 900] {
            post(proxy.at(path), body(path, size, false).to_string()).await;
        }
        let log = proxy.stop();
        assert!(
            log.contains("Gained: 1 cut prevented (measured). Cost: 1 more load")
                && !log.contains("passed over"),
            "{log}"
        );
    }
}
