//! `mark_cache`, and sending a request once more when a change of ours is refused.

use crate::generate::pick;
use crate::server::*;
use crate::support::*;
use fastrand::Rng;
use http::{Request, Response};
use http_body_util::BodyExt;
use promptpress::cut::Detector;
use promptpress::{MinifySchemasLayer, PromptPressLayer, Reason, Report, Resend, Settings};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tower::{Layer, ServiceExt};

const MESSAGES: &str = "/v1/messages";
const CONVERSE: &str = "/model/us.anthropic.claude-x/converse";

fn marking() -> Detector {
    Detector::new(Settings::new().mark_cache(true))
}

/// The body that goes on. The response says that so many tokens were read from the cache, and 2,000 written.
fn send_reading(detector: &Detector, path: &str, body: &Value, read: u64) -> Value {
    let mut watch = detector.begin(
        &detector.settings().admit("POST", path, []).unwrap(),
        format!("{body:#}").as_bytes(),
    );
    let sent = watch
        .take_body()
        .map_or(body.clone(), |sent| serde_json::from_slice(&sent).unwrap());
    let usage = json!({"input_tokens": 9000, "inputTokens": 9000, "prompt_tokens": 9000, "cache_read_input_tokens": read, "cache_creation_input_tokens": 2000});
    watch.feed(json!({"usage": usage}).to_string().as_bytes());
    sent
}

fn send(detector: &Detector, path: &str, body: &Value) -> Value {
    send_reading(detector, path, body, 2000)
}

fn marker_of(block: &Value) -> Option<&Value> {
    [&block["cache_control"], &block["cachePoint"]]
        .into_iter()
        .find(|marker| !marker.is_null())
}

/// What the model reads, in the cache's order: each block with its role, and its marker's lifetime if it has one.
fn prompt(body: &Value) -> Vec<(String, Value, Option<String>)> {
    let tools = if body["tools"].is_null() {
        &body["toolConfig"]["tools"]
    } else {
        &body["tools"]
    };
    let messages = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| (message["role"].as_str().unwrap(), &message["content"]));
    let mut blocks: Vec<(String, Value, Option<String>)> = Vec::new();
    for (role, content) in [("tools", tools), ("system", &body["system"])]
        .into_iter()
        .chain(messages)
    {
        let listed = content.as_str().map_or_else(
            || content.as_array().cloned().unwrap_or_default(),
            |text| vec![json!({"type": "text", "text": text})],
        );
        for mut block in listed {
            let lifetime =
                marker_of(&block).map(|marker| marker["ttl"].as_str().unwrap_or("5m").to_owned());
            if block.get("cachePoint").is_some() {
                assert_eq!(
                    std::mem::replace(&mut blocks.last_mut().unwrap().2, lifetime),
                    None
                );
            } else {
                block.as_object_mut().unwrap().remove("cache_control");
                blocks.push((role.to_owned(), block, lifetime));
            }
        }
    }
    blocks
}

/// The texts or names of the blocks that are marked.
fn marked(body: &Value) -> Vec<String> {
    let marked = prompt(body)
        .into_iter()
        .filter(|(.., lifetime)| lifetime.is_some());
    marked
        .map(|(_, block, _)| {
            block["text"]
                .as_str()
                .or(block["name"].as_str())
                .unwrap()
                .to_owned()
        })
        .collect()
}

fn content(rng: &mut Rng, path: &str, role: &str) -> Value {
    let text = |rng: &mut Rng| {
        pick(
            rng,
            &["", " \n", "Is \"cache_control\" set?", "é 1", "2", "3"],
        )
    };
    let block = |rng: &mut Rng| match (path, rng.u8(..8)) {
        (CONVERSE, 0) => json!({"reasoningContent": {"reasoningText": {"text": "Hm"}}}),
        (CONVERSE, 1) => json!({"document": {"name": "d"}}),
        (CONVERSE, 2) => json!({"toolResult": {"toolUseId": "c", "content": [{"text": "x"}]}}),
        (CONVERSE, _) => json!({"text": text(rng)}),
        (MESSAGES, 0) if role != "system" => {
            json!({"type": "thinking", "thinking": "Hm", "signature": "s"})
        }
        (MESSAGES, 1) if role != "system" => {
            json!({"type": "tool_use", "id": "c", "name": "t", "input": {"cache_control": 1}})
        }
        (CHAT, 0) => json!({"type": "image_url", "image_url": {"url": "u"}}),
        (_, 2) => json!({"type": "text", "text": text(rng), "cache_control": null}),
        _ => json!({"type": "text", "text": text(rng)}),
    };
    match rng.u8(..3) {
        0 if path != CONVERSE => text(rng).into(),
        _ => (0..pick(rng, &[1, 1, 2, 3, 25]))
            .map(|_| block(rng))
            .collect(),
    }
}

/// Marks up to four texts as a client might, those of an hour first.
fn add_clients_markers(rng: &mut Rng, path: &str, body: &mut Value) {
    let (mut left, mut lifetime) = (rng.u8(..5), pick(rng, &["1h", "5m"]));
    let members = body.as_object_mut().unwrap();
    let (mut system, mut messages) = (
        members.remove("system"),
        members.remove("messages").unwrap(),
    );
    let contents = messages
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter(|message| message["role"] != "tool")
        .map(|message| &mut message["content"]);
    for blocks in system
        .iter_mut()
        .chain(contents)
        .filter_map(Value::as_array_mut)
    {
        let has_words = blocks.last().unwrap()["text"]
            .as_str()
            .is_some_and(|text| !text.trim().is_empty());
        if has_words && left > 0 && rng.bool() {
            match path {
                CONVERSE => {
                    blocks.push(json!({"cachePoint": {"type": "default", "ttl": lifetime}}))
                }
                _ => {
                    blocks.last_mut().unwrap()["cache_control"] =
                        json!({"type": "ephemeral", "ttl": lifetime})
                }
            }
            (left, lifetime) = (left - 1, pick(rng, &[lifetime, "5m"]));
        }
    }
    members.extend(system.map(|system| ("system".to_owned(), system)));
    members.insert("messages".to_owned(), messages);
    if left > 0 && path == MESSAGES && rng.u8(..5) == 0 {
        body["cache_control"] = json!({"type": "ephemeral", "ttl": lifetime});
    }
}

#[test]
fn markers_stand_where_they_may_and_change_nothing_that_the_model_reads() {
    for path in [MESSAGES, CONVERSE, CHAT] {
        let mut added = 0;
        for seed in 0..300 {
            let (rng, detector) = (&mut Rng::with_seed(seed), marking());
            let mut body = match path {
                MESSAGES => {
                    json!({"tools": [{"name": "a"}, {"name": "b", "defer_loading": true}], "system": content(rng, path, "system"), "messages": []})
                }
                CONVERSE => {
                    json!({"toolConfig": {"tools": [{"toolSpec": {"name": "a"}}]}, "system": [{"text": "Help."}], "messages": []})
                }
                _ => {
                    json!({"tools": [{"function": {"name": "a"}}], "messages": [{"role": "system", "content": content(rng, path, "system")}]})
                }
            };
            if path != CONVERSE {
                body["model"] = "anthropic/claude-x".into();
            }
            for turn in 0..8 {
                let role = if turn % 2 == 1 {
                    "assistant"
                } else if path == CHAT && rng.bool() {
                    "tool"
                } else {
                    "user"
                };
                body["messages"]
                    .as_array_mut()
                    .unwrap()
                    .push(json!({"role": role, "content": content(rng, path, role)}));
                let mut asked = body.clone();
                if seed % 2 == 0 {
                    add_clients_markers(rng, path, &mut asked);
                }
                let sent = send(&detector, path, &asked);
                let (before, after) = (prompt(&asked), prompt(&sent));
                assert_eq!(before.len(), after.len());
                for ((role, block, own), (same_role, same_block, lifetime)) in
                    before.iter().zip(&after)
                {
                    assert!(
                        (role, block) == (same_role, same_block)
                            && (own.is_none() || own == lifetime),
                        "{sent}"
                    );
                    let is_wrong = block["text"]
                        .as_str()
                        .is_some_and(|text| text.trim().is_empty())
                        || ["reasoningContent", "document", "defer_loading", "thinking"]
                            .iter()
                            .any(|key| block.get(key).is_some())
                        || (path == CHAT && (role == "tool" || block["type"] != "text"));
                    assert!(lifetime.is_none() || !is_wrong, "{sent}");
                    added += usize::from(own != lifetime);
                }
                let top = marker_of(&sent).map(|marker| marker["ttl"].as_str().unwrap().to_owned());
                let lifetimes: Vec<String> = after
                    .into_iter()
                    .filter_map(|(.., lifetime)| lifetime)
                    .chain(top)
                    .collect();
                assert!(lifetimes.len() <= 4 && lifetimes.is_sorted(), "{sent}");

                let once = send(&marking(), path, &asked);
                assert_eq!(send(&marking(), path, &once), once);
            }
        }
        assert!(added > 1000, "{path}: {added}");
    }
}

fn talk(system: &str, texts: &[String]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    json!({"model": "claude-x", "system": system, "messages": roles.zip(texts).map(|(role, text)| json!({"role": role, "content": text})).collect::<Value>()})
}

fn turns(name: &str, turn: usize) -> Vec<String> {
    (0..=2 * turn)
        .map(|number| format!("{name}{number}"))
        .collect()
}

#[test]
fn what_is_likely_to_be_read_again_is_marked() {
    let detector = marking();
    let mark = |body: Value| marked(&send(&detector, MESSAGES, &body));
    assert_eq!(mark(talk("Help.", &turns("a", 0))), [""; 0]);
    assert_eq!(mark(talk("Help.", &turns("a", 1))), ["Help.", "a0", "a2"]);
    assert_eq!(mark(talk("Help.", &turns("a", 20))), ["Help.", "a2", "a40"]);
    // The one conversation so far has gone on.
    assert_eq!(mark(talk("Help.", &turns("b", 0))), ["Help.", "b0"]);
    for number in 0..9 {
        mark(talk("Help.", &turns(&format!("single {number}"), 0)));
    }
    assert_eq!(mark(talk("Help.", &turns("c", 0))), ["Help."]);
    assert_eq!(mark(talk("Other.", &turns("d", 0))), [""; 0]);

    let about = |question: &str| json!({"model": "claude-x", "messages": [{"role": "user", "content": [{"type": "text", "text": "A book"}, {"type": "text", "text": question}]}]});
    assert_eq!(
        [mark(about("Who?")), mark(about("Why?"))],
        [vec![], vec!["A book"]]
    );
    let after_examples = |question: &str| {
        talk(
            "Sort.",
            &[turns("x", 2)[..4].to_vec(), vec![question.to_owned()]].concat(),
        )
    };
    mark(after_examples("One"));
    assert_eq!(mark(after_examples("Two")), ["x3"]);
}

#[test]
fn marking_stops_where_it_does_not_pay() {
    let counts = |read: u64, body: &dyn Fn(usize) -> Value| {
        let detector = marking();
        (0..12)
            .filter(|&turn| {
                !marked(&send_reading(&detector, MESSAGES, &body(turn), read)).is_empty()
            })
            .count()
    };
    assert_eq!(counts(2000, &|turn| talk("Help.", &turns("a", turn))), 11);
    assert_eq!(counts(0, &|turn| talk("Help.", &turns("a", turn))), 4);
    assert_eq!(
        counts(0, &|turn| talk(
            &format!("It is {turn}."),
            &turns("a", turn)
        )),
        1
    );
    assert_eq!(
        counts(2000, &|turn| talk(
            &format!("Text {turn}"),
            &turns(&format!("{turn}-"), 2)
        )),
        8
    );
}

#[test]
fn a_start_whose_entry_would_have_expired_is_not_marked() {
    for (minutes_ago, expected) in [(4, &["Help."][..]), (6, &[])] {
        let detector = marking();
        let route = detector.settings().admit("POST", MESSAGES, []).unwrap();
        let mut watch =
            detector.begin(&route, talk("Help.", &turns("a", 0)).to_string().as_bytes());
        watch.set_time(
            std::time::SystemTime::now() - std::time::Duration::from_secs(60 * minutes_ago),
        );
        watch.feed(br#"{"usage":{"input_tokens":9000}}"#);
        assert_eq!(
            marked(&send(&detector, MESSAGES, &talk("Help.", &turns("b", 0)))),
            expected
        );
    }
}

#[test]
fn other_models_signed_bodies_and_dry_runs_get_none() {
    let body = |change: &dyn Fn(&mut Value)| {
        let mut body = talk("Help.", &turns("a", 1));
        change(&mut body);
        body
    };
    let dry = Detector::new(Settings::new().mark_cache(true).dry_run(true));
    for (detector, path, body) in [
        (
            marking(),
            MESSAGES,
            body(&|body| body["model"] = "kimi-k2".into()),
        ),
        (
            marking(),
            MESSAGES,
            body(&|body| body["system"] = "x-anthropic-billing-header: cch=1a2b3;".into()),
        ),
        (marking(), "/v1/messages?X-Amz-Signature=1", body(&|_| {})),
        (marking(), CHAT, body(&|_| {})),
        (dry, MESSAGES, body(&|_| {})),
    ] {
        assert_eq!(send(&detector, path, &body), body);
    }
}

macro_rules! post {
    ($layer:expr, $server:expr, $body:expr) => {{
        let request = Request::post($server.at(MESSAGES))
            .body(full($body.to_string()))
            .unwrap();
        let (head, body) = $layer
            .layer(client())
            .oneshot(request)
            .await
            .unwrap()
            .into_parts();
        body.collect().await.unwrap();
        (
            head.status.as_u16(),
            head.extensions.get::<Report>().unwrap().clone(),
        )
    }};
}

async fn refusing(error: &'static str, refuses: fn(&str) -> bool) -> Server {
    Server::start(
        move |received| match refuses(str::from_utf8(&received.body).unwrap()) {
            true => Response::builder()
                .status(400)
                .body(full(json!({"error": {"message": error}}).to_string()))
                .unwrap(),
            false => Response::new(full(r#"{"usage":{"input_tokens":900}}"#)),
        },
    )
    .await
}

#[tokio::test]
async fn a_request_that_is_refused_with_our_markers_goes_without_them() {
    let server = refusing("content must be a string", |body| {
        body.contains("cache_control")
    })
    .await;
    let layer = PromptPressLayer::with_settings(Settings::new().mark_cache(true));
    for (turn, resent, calls) in [(1, Some(Resend::MarkersRefused), 2), (2, None, 3)] {
        let (status, report) = post!(layer, server, talk("Help.", &turns("a", turn)));
        assert_eq!(
            (
                status,
                report.resent,
                report.markers_added,
                server.all().len()
            ),
            (200, resent, 0, calls)
        );
    }
    let server = refusing("prompt is too long: 9 tokens > 8 maximum", |_| true).await;
    let (status, report) = post!(layer, server, talk("Help.", &turns("a", 1)));
    assert_eq!(
        (status, report.markers_added, server.all().len()),
        (400, 2, 1)
    );
}

#[tokio::test]
async fn only_a_refusal_that_speaks_of_markers_switches_them_off() {
    for (status, error, is_of_markers) in [
        (400, "cache_control: Extra inputs are not permitted", true),
        (400, "Cache point cannot follow a reasoning block", true),
        (403, "Your request did not allow prompt caching", true),
        (422, "system: Input should be a valid string", true),
        (400, "Output blocked by content filtering policy", false),
        (422, "temperature: must be at most 1", false),
        (400, "user_id must be a string", false),
        (429, "Too many tokens a minute; try prompt caching", false),
        (500, "the KV cache is full", false),
    ] {
        let has_refused = AtomicBool::new(false);
        let server = Server::start(move |_| match has_refused.swap(true, Relaxed) {
            false => Response::builder()
                .status(status)
                .body(full(json!({"error": {"message": error}}).to_string()))
                .unwrap(),
            true => Response::new(full(r#"{"usage":{"input_tokens":900}}"#)),
        })
        .await;
        let layer = PromptPressLayer::with_settings(Settings::new().mark_cache(true));
        let (first_status, _) = post!(layer, server, talk("Help.", &turns("a", 1)));
        let calls = server.all().len();
        let (_, next) = post!(layer, server, talk("Help.", &turns("a", 2)));
        let expected = match is_of_markers {
            true => (200, 2, false),
            false => (status, 1, true),
        };
        assert_eq!(
            (first_status, calls, next.markers_added > 0),
            expected,
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_conversation_whose_thinking_is_bound_passes_from_then_on() {
    const BOUND: &str =
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    let thinking = |signature: &str| {
        let mut body = talk("Help.", &turns("a", 1));
        body["messages"][1]["content"] =
            json!([{"type": "thinking", "thinking": "", "signature": signature}]);
        body["tools"] = json!([{"name": "t", "input_schema": {"$comment": "c"}}]);
        body
    };
    let server = refusing(BOUND, |body| {
        body.contains("broken") || (body.contains("early") && !body.contains("$comment"))
    })
    .await;
    let (both, alone) = (PromptPressLayer::new(), MinifySchemasLayer::new());
    let bound = (Some(Resend::BoundThinking), Some(Reason::BoundThinking));
    for (signature, status, told, calls) in [
        ("early", 200, bound, 2),
        ("early", 200, (None, Some(Reason::BoundThinking)), 1),
        ("late", 200, (None, None), 1),
        // Its own body is refused too, so that is not what it is bound to.
        ("broken", 400, bound, 2),
        ("broken", 400, bound, 2),
    ] {
        let before = server.all().len();
        for (got, report) in [
            post!(both, server, thinking(signature)),
            post!(alone, server, thinking(signature)),
        ] {
            assert_eq!(
                (got, (report.resent, report.skipped)),
                (status, told),
                "{signature}"
            );
            assert_eq!(report.changed, signature == "late");
        }
        assert_eq!(server.all().len() - before, 2 * calls);
    }
}
