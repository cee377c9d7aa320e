//! The cache watch: what changed, why the cache missed, and when to keep quiet.

use promptpress::cache::{CacheVerdict, Miss, PrefixState};
use promptpress::cut::{Detector, Watch};
use promptpress::{Format, Route, Settings};
use serde_json::{Value, json};
use std::time::{Duration, UNIX_EPOCH};

const MINUTE: u64 = 60;

/// Turn `turn` of the conversation about `topic`, from 0, for Claude, with a marker on its last message.
pub fn claude(topic: &str, turn: usize) -> Value {
    let mut messages = Vec::new();
    for step in 0..turn {
        messages.push(json!({"role": "user", "content": format!("{topic} question {step}")}));
        messages.push(json!({"role": "assistant", "content": format!("{topic} answer {step}")}));
    }
    let last = json!({"type": "text", "text": format!("{topic} question {turn}"), "cache_control": {"type": "ephemeral"}});
    messages.push(json!({"role": "user", "content": [last]}));
    let tool = |name| json!({"name": name, "input_schema": {"type": "object"}});
    json!({"model": "claude-x", "system": "Be brief.", "tools": [tool("a"), tool("b"), tool("c")], "messages": messages})
}

pub fn claudes_usage(read: u64, written: u64) -> Value {
    json!({"usage": {"input_tokens": 5, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}})
}

fn chat(turn: usize) -> Value {
    let mut messages = claude("x", turn)["messages"].take();
    messages[2 * turn]["content"] = format!("x question {turn}").into();
    json!({"model": "gpt-x", "messages": messages})
}

fn chat_usage(all: u64, cached: Option<u64>) -> Value {
    json!({"usage": {"prompt_tokens": all, "prompt_tokens_details": {"cached_tokens": cached}}})
}

fn edited(mut request: Value, edit: impl FnOnce(&mut Value)) -> Value {
    edit(&mut request);
    request
}

pub fn swap_tools(request: &mut Value) {
    request["tools"].as_array_mut().unwrap().swap(1, 2);
}

struct Client {
    detector: Detector,
    route: Route,
}

impl Client {
    fn of(format: Format) -> Self {
        Self {
            detector: Detector::new(Settings::new().watch_cache(true)),
            route: Route::new(format),
        }
    }

    fn send(&self, second: u64, request: &Value) -> Watch {
        let mut watch = self
            .detector
            .begin(&self.route, request.to_string().as_bytes());
        watch.set_time(UNIX_EPOCH + Duration::from_secs(second));
        watch
    }

    fn ask(&self, second: u64, request: &Value, response: Value) -> CacheVerdict {
        answer(self.send(second, request), 200, response)
    }
}

fn answer(mut watch: Watch, status: u16, response: Value) -> CacheVerdict {
    watch.respond(status, []);
    watch.feed(response.to_string().as_bytes());
    watch.finish().cache.clone().unwrap()
}

/// The fourth turn, which reads nothing, after a third that wrote 20,950 tokens.
fn after_a_turn(second: u64, edit: impl FnOnce(&mut Value)) -> CacheVerdict {
    let client = Client::of(Format::Anthropic);
    let first = client.ask(0, &claude("x", 2), claudes_usage(0, 20_950));
    assert_eq!((first.prefix, first.miss), (PrefixState::New, None));
    client.ask(
        second,
        &edited(claude("x", 3), edit),
        claudes_usage(0, 21_400),
    )
}

#[test]
fn a_change_is_named_by_its_first_place() {
    type Edit = fn(&mut Value);
    let edits: [(Edit, &str); 9] = [
        (swap_tools, "the order of tools changed at tools[1]"),
        (
            |r| r["tools"][0]["description"] = "SECRET".into(),
            "a tool changed at tools[0]",
        ),
        (
            |r| drop(r["tools"].as_array_mut().unwrap().remove(1)),
            "a tool was removed at tools[1]",
        ),
        (
            |r| {
                r["tools"]
                    .as_array_mut()
                    .unwrap()
                    .push(json!({"name": "SECRET"}))
            },
            "a tool was added at tools[3]",
        ),
        (
            |r| r["system"] = "SECRET".into(),
            "the system text changed at system",
        ),
        (
            |r| r["messages"][2]["content"] = "SECRET".into(),
            "an earlier message changed at messages[2]",
        ),
        (
            |r| r["model"] = "claude-y".into(),
            "the field model changed",
        ),
        (
            |r| r["tool_choice"] = json!({"type": "any"}),
            "the field tool_choice changed",
        ),
        (
            |r| {
                r["messages"][0]["content"] = "SECRET".into();
                swap_tools(r);
            },
            "the order of tools changed at tools[1]",
        ),
    ];
    for (edit, cause) in edits {
        let cache = after_a_turn(10, edit);
        assert_eq!(
            cache.to_string(),
            format!("{cause}; 20,950 tokens were not read from the cache")
        );
        assert_eq!(
            (cache.prefix, cache.miss, cache.cached, cache.written),
            (
                PrefixState::Changed,
                Some(Miss::Changed),
                Some(0),
                Some(21_400)
            )
        );
        assert!(cache.is_costly() && cause.contains(cache.changed_at().unwrap()));
        assert!(!format!("{cache:?}").contains("SECRET"));
    }
}

#[test]
fn what_the_cache_does_not_see_is_no_change() {
    // In each turn the marker moves, and the last message's one block becomes a string.
    let edits: [fn(&mut Value); 4] = [
        |_| {},
        |r| {
            r["system"] = json!([{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}])
        },
        |r| {
            r["tools"]
                .as_array_mut()
                .unwrap()
                .insert(1, json!({"name": "d", "defer_loading": true}))
        },
        |r| r["max_tokens"] = 7.into(),
    ];
    for edit in edits {
        let cache = after_a_turn(10, edit);
        assert_eq!(
            (cache.prefix, cache.changed_at()),
            (PrefixState::Kept, None)
        );
    }
}

#[test]
fn a_deferred_tool_is_a_change_for_a_local_model_on_claudes_api() {
    let client = Client::of(Format::Anthropic);
    let local = |turn| edited(claude("x", turn), |r| r["model"] = "qwen3".into());
    client.ask(0, &local(2), claudes_usage(0, 20_950));
    let with_deferred = edited(local(3), |r| {
        let tools = r["tools"].as_array_mut().unwrap();
        tools.insert(1, json!({"name": "d", "defer_loading": true}));
    });
    let cache = client.ask(10, &with_deferred, claudes_usage(0, 21_400));
    assert_eq!(
        (cache.prefix, cache.changed_at()),
        (PrefixState::Changed, Some("tools[1]"))
    );
}

#[test]
fn a_pause_explains_a_miss_only_past_the_lifetime() {
    assert_eq!(
        after_a_turn(5 * MINUTE, |_| {}).miss,
        Some(Miss::Unexplained)
    );
    let late = after_a_turn(5 * MINUTE + 1, |_| {});
    assert_eq!((late.miss, late.lost), (Some(Miss::Expired), Some(20_950)));
    // Keeping the prefix would not have helped.
    assert_eq!(
        after_a_turn(6 * MINUTE, swap_tools).miss,
        Some(Miss::Expired)
    );

    for (pause, miss) in [
        (59 * MINUTE, Miss::Unexplained),
        (61 * MINUTE, Miss::Expired),
    ] {
        let client = Client::of(Format::Anthropic);
        let lasting = edited(claude("x", 1), |r| {
            r["messages"][2]["content"][0]["cache_control"]["ttl"] = "1h".into()
        });
        client.ask(0, &lasting, claudes_usage(0, 9000));
        assert_eq!(
            client
                .ask(pause, &claude("x", 2), claudes_usage(0, 9100))
                .miss,
            Some(miss)
        );
    }
    for (retention, miss) in [("in_memory", Miss::Expired), ("24h", Miss::Unexplained)] {
        let client = Client::of(Format::OpenAiChat);
        let turn = |turn| {
            edited(chat(turn), |r| {
                r["prompt_cache_retention"] = retention.into()
            })
        };
        client.ask(0, &turn(1), chat_usage(9000, Some(8000)));
        assert_eq!(
            client
                .ask(120 * MINUTE, &turn(2), chat_usage(9100, Some(0)))
                .miss,
            Some(miss)
        );
    }
}

#[test]
fn a_conversation_without_markers_is_warned_once() {
    let client = Client::of(Format::Anthropic);
    let usage = json!({"usage": {"input_tokens": 9000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}});
    let turns = [1, 2, 3].map(|turn| {
        let request = edited(chat(turn), |r| r["model"] = "claude-x".into());
        let cache = client.ask(turn as u64, &request, usage.clone());
        (cache.miss, cache.is_costly())
    });
    assert_eq!(
        turns,
        [
            (None, false),
            (Some(Miss::NoMarkers), true),
            (Some(Miss::NoMarkers), false)
        ]
    );
}

#[test]
fn a_prompt_under_the_least_size_is_too_short() {
    let client = Client::of(Format::Anthropic);
    let usage = json!({"usage": {"input_tokens": 900, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}});
    client.ask(0, &claude("x", 1), usage);
    let cache = client.ask(10, &claude("x", 2), claudes_usage(0, 1500));
    assert_eq!(
        (cache.miss, cache.lost, cache.is_costly()),
        (Some(Miss::TooShort), Some(900), false)
    );
}

#[test]
fn a_change_is_a_miss_also_where_the_server_states_no_hit() {
    for cached in [None, Some(0)] {
        let client = Client::of(Format::OpenAiChat);
        client.ask(0, &chat(2), chat_usage(9000, cached));
        let changed = edited(chat(3), |r| r["messages"][0]["content"] = "other".into());
        let cache = client.ask(10, &changed, chat_usage(9100, cached));
        assert_eq!(
            (cache.changed_at(), cache.cached, cache.miss),
            (Some("messages[0]"), cached, Some(Miss::Changed))
        );
    }
}

#[test]
fn reading_in_whole_blocks_is_no_miss() {
    let client = Client::of(Format::OpenAiChat);
    client.ask(0, &chat(1), chat_usage(9000, Some(7936)));
    assert_eq!(
        client.ask(10, &chat(2), chat_usage(9500, Some(8192))).miss,
        None
    );
}

#[test]
fn interleaved_conversations_and_sub_agents_raise_no_alarm() {
    const SHARED: u64 = 3000;
    let client = Client::of(Format::Anthropic);
    let agents = [
        ("main", "Be brief.", 20_000),
        ("other", "Be brief.", 5000),
        ("search", "You search.", 9000),
    ];
    for turn in 0..6 {
        for (topic, system, size) in agents {
            let request = edited(claude(topic, turn), |r| r["system"] = system.into());
            let (prefix, usage) = match turn as u64 {
                0 => (PrefixState::New, claudes_usage(SHARED, size - SHARED)),
                turn => (
                    PrefixState::Kept,
                    claudes_usage(size + 100 * (turn - 1), 100),
                ),
            };
            let cache = client.ask(10 * turn as u64, &request, usage);
            assert_eq!((cache.prefix, cache.miss), (prefix, None), "{topic} {turn}");
        }
    }
}

#[test]
fn a_helper_that_gets_the_users_first_words_is_another_conversation() {
    let client = Client::of(Format::Anthropic);
    client.ask(0, &claude("x", 0), claudes_usage(0, 20_000));
    let title = json!({"model": "claude-small", "system": "Give a title.", "messages": claude("x", 0)["messages"]});
    assert_eq!(
        client.ask(1, &title, claudes_usage(0, 2000)).prefix,
        PrefixState::New
    );
    let next = client.ask(2, &claude("x", 1), claudes_usage(20_000, 100));
    assert_eq!((next.prefix, next.miss), (PrefixState::Kept, None));
}

#[test]
fn retries_raise_no_alarm() {
    let client = Client::of(Format::Anthropic);
    client.ask(0, &claude("x", 1), claudes_usage(0, 9000));
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let failed = answer(client.send(10, &claude("x", 2)), 529, overloaded);
    // The first of these is slow, so that the second can't read what it writes.
    let (slow, hasty) = (
        client.send(20, &claude("x", 2)),
        client.send(21, &claude("x", 2)),
    );
    let [slow, hasty] = [slow, hasty].map(|watch| answer(watch, 200, claudes_usage(9000, 30_000)));
    let again = client.ask(40, &claude("x", 2), claudes_usage(39_000, 0));
    for cache in [failed, slow, hasty, again] {
        assert_eq!((cache.prefix, cache.miss), (PrefixState::Kept, None));
    }
}

#[test]
fn scopes_do_not_see_each_other() {
    let mut client = Client::of(Format::Anthropic);
    client.ask(0, &claude("x", 1), claudes_usage(0, 9000));
    client.route = client.route.scoped("another tenant");
    assert_eq!(
        client
            .ask(10, &claude("x", 2), claudes_usage(0, 9100))
            .prefix,
        PrefixState::New
    );
}

#[test]
fn each_apis_counts_are_read() {
    let details = json!({"cached_tokens": 70, "cache_write_tokens": 20});
    for (format, response, written) in [
        (
            Format::OpenAiChat,
            json!({"usage": {"prompt_tokens": 100, "prompt_tokens_details": details}}),
            Some(20),
        ),
        (
            Format::OpenAiChat,
            json!({"usage": {"prompt_tokens": 100, "prompt_cache_hit_tokens": 70}}),
            None,
        ),
        (
            Format::OpenAiChat,
            json!({"usage": {"prompt_tokens": 100}, "timings": {"cache_n": 70}}),
            None,
        ),
        (
            Format::OpenAiResponses,
            json!({"usage": {"input_tokens": 100, "input_tokens_details": details}}),
            Some(20),
        ),
        (Format::Anthropic, claudes_usage(70, 20), Some(20)),
        (
            Format::Gemini,
            json!({"usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 70}}),
            None,
        ),
        (
            Format::BedrockConverse,
            json!({"usage": {"inputTokens": 10, "cacheReadInputTokens": 70, "cacheWriteInputTokens": 20}}),
            Some(20),
        ),
    ] {
        let cache = Client::of(format).ask(0, &chat(0), response.clone());
        assert_eq!(
            (cache.cached, cache.written),
            (Some(70), written),
            "{response}"
        );
    }
}

#[test]
fn it_is_off_unless_set() {
    let mut watch = Detector::default().begin(
        &Route::new(Format::OpenAiChat),
        chat(1).to_string().as_bytes(),
    );
    watch.respond(200, []);
    watch.feed(chat_usage(9000, Some(8000)).to_string().as_bytes());
    assert_eq!(watch.finish().cache, None);
}
