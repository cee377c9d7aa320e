//! Measures promptpress beside its peers. usage: promptpress-peers CORPUS_DIR [PART]...

mod latency;
mod scaling;
mod shapes;
mod timing;

use promptpress::cut::Detector;
use promptpress::{Format, Profile, Rewriter, Route, Settings, ToolCall};
use serde_json::Value;
use std::hint::black_box;
use std::path::Path;
use timing::race;

unsafe extern "C" {
    fn parse_and_minify(padded: *const u8, length: usize, out: *mut u8) -> usize;
}

/// All that the combined layer does for one request, with a short response.
fn rewrite_and_judge(rewriter: &Rewriter, detector: &Detector, body: &str) {
    let route = Route::new(Format::OpenAiChat);
    let mut watch = detector.begin(&route, &rewriter.rewrite(&route, body.as_bytes()).body);
    watch.respond(200, []);
    watch.feed(br#"{"usage":{"prompt_tokens":99999999}}"#);
    assert!(watch.finish().processed.is_some());
}

fn round_trip(body: &str) {
    black_box(
        serde_json::to_vec(&serde_json::from_slice::<Value>(body.as_bytes()).unwrap()).unwrap(),
    );
}

fn requests(bodies: &[String]) {
    let (safe, detector, route) = (
        Rewriter::default(),
        Detector::default(),
        Route::new(Format::OpenAiChat),
    );
    let [lean, dense_2] = [Profile::Lean, Profile::Dense2].map(Rewriter::new);
    let cache_detector = Detector::new(Settings::new().watch_cache(true));
    let preset = llmtrim_core::config::DenseConfig::preset("safe").expect("llmtrim's preset");
    let rewrite = |rewriter: &Rewriter, body: &str| {
        assert!(
            black_box(rewriter.rewrite(&route, body.as_bytes()))
                .report
                .skipped
                .is_none()
        )
    };
    let llmtrim = |body: &str| {
        black_box(
            llmtrim_core::compress_with_config(
                body,
                Some(llmtrim_core::ir::ProviderKind::OpenAi),
                &preset,
            )
            .unwrap(),
        );
    };
    let each = |work: &dyn Fn(&str)| bodies.iter().for_each(|body| work(body));

    println!("{} conversations", bodies.len());
    let [rewrite, all, cache, lean, dense_2, serde, llmtrim] = race(
        bodies.iter().map(String::len).sum(),
        [
            ("promptpress safe", &mut || {
                each(&|body| rewrite(&safe, body))
            }),
            ("promptpress safe and cut detection", &mut || {
                each(&|body| rewrite_and_judge(&safe, &detector, body))
            }),
            ("promptpress safe, cuts and the cache", &mut || {
                each(&|body| rewrite_and_judge(&safe, &cache_detector, body))
            }),
            ("promptpress lean", &mut || {
                each(&|body| rewrite(&lean, body))
            }),
            ("promptpress dense-2", &mut || {
                each(&|body| rewrite(&dense_2, body))
            }),
            ("serde_json Value round trip", &mut || each(&round_trip)),
            ("llmtrim-core safe", &mut || each(&llmtrim)),
        ],
    );
    println!("ratio rewrite-vs-serde {:.2}", rewrite / serde);
    println!("ratio rewrite-vs-llmtrim {:.1}", rewrite / llmtrim);
    println!("ratio all-vs-serde {:.2}", all / serde);
    println!("ratio cache-vs-serde {:.2}", cache / serde);
    println!("ratio lean-vs-serde {:.2}", lean / serde);
    println!("ratio dense-2-vs-llmtrim {:.1}", dense_2 / llmtrim);
}

/// Adding markers, beside the cache watch alone. Each conversation is taken for Claude's behind a gateway.
fn markers(bodies: &[String]) {
    let for_claude = |body: &String| {
        let mut body: Value = serde_json::from_str(body).unwrap();
        body["model"] = "anthropic/claude-sonnet-4.6".into();
        body.to_string()
    };
    let (bodies, safe): (Vec<String>, _) =
        (bodies.iter().map(for_claude).collect(), Rewriter::default());
    let watching = Settings::new().watch_cache(true);
    let [marking, watching] = [watching.clone().mark_cache(true), watching].map(Detector::new);
    let each = |detector| {
        bodies
            .iter()
            .for_each(|body| rewrite_and_judge(&safe, detector, body))
    };
    println!();
    let [marking, watching] = race(
        bodies.iter().map(String::len).sum(),
        [
            ("promptpress with markers", &mut || each(&marking)),
            ("promptpress with the cache watch", &mut || each(&watching)),
        ],
    );
    println!("ratio markers-vs-cache {:.2}", marking / watching);
}

fn compaction(json: &str) {
    const PADDING: usize = 64;
    let indented = format!("{:#}", serde_json::from_str::<Value>(json).unwrap());
    let (padded, mut out) = (
        [indented.as_bytes(), &[0; PADDING]].concat(),
        vec![0; indented.len() + PADDING],
    );
    // SAFETY: both buffers have the padding that simdjson asks for.
    let theirs = |out: &mut [u8]| unsafe {
        parse_and_minify(padded.as_ptr(), indented.len(), out.as_mut_ptr())
    };
    let rewriter = Rewriter::default();
    // simdjson checks UTF-8, so we do too, with the check that the C API uses.
    let ours = || {
        rewriter
            .compact(
                simdutf8::basic::from_utf8(black_box(indented.as_bytes())).unwrap(),
                ToolCall::new(),
            )
            .text
    };
    let length = theirs(&mut out);
    assert!(ours().as_bytes() == &out[..length]);

    println!("\ntools/github.json, indented by two");
    let [ours, theirs] = race(
        indented.len(),
        [
            ("promptpress compact", &mut || drop(black_box(ours()))),
            ("simdjson parse and minify", &mut || {
                assert_eq!(theirs(&mut out), length)
            }),
        ],
    );
    println!("ratio compact-vs-simdjson {:.2}", ours / theirs);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let corpus = std::env::args()
        .nth(1)
        .ok_or("usage: promptpress-peers CORPUS_DIR [PART]...")?;
    let (conversations, tools) = (
        Path::new(&corpus).join("conversations"),
        Path::new(&corpus).join("tools/github.json"),
    );
    let entries = conversations
        .read_dir()
        .map_err(|error| format!("{}: {error}", conversations.display()))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
    paths.sort();
    let bodies = paths
        .iter()
        .map(std::fs::read_to_string)
        .collect::<Result<Vec<_>, _>>()?;

    let tools =
        std::fs::read_to_string(&tools).map_err(|error| format!("{}: {error}", tools.display()))?;

    let chosen: Vec<String> = std::env::args().skip(2).collect();
    let all = [
        "requests",
        "markers",
        "compaction",
        "sizes",
        "threads",
        "latency",
        "shapes",
    ]
    .map(String::from);
    for part in if chosen.is_empty() { &all[..] } else { &chosen } {
        match part.as_str() {
            "requests" => requests(&bodies),
            "markers" => markers(&bodies),
            "compaction" => compaction(&tools),
            "sizes" => scaling::sizes(),
            "threads" => scaling::threads(&bodies),
            "shapes" => shapes::search(std::time::Duration::from_secs(40))?,
            "latency" => latency::over_loopback(&bodies)?,
            _ => {
                return Err(format!("unknown part `{part}`; known are: {}", all.join(", ")).into());
            }
        }
    }
    Ok(())
}
