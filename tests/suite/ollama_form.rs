//! How a request under `/v1` is written in Ollama's own form. `tests/clients/check_harmless.py` has a real Ollama count
//! both.

use crate::fit::probes;
use crate::grow::{ROUTES, growing, send};
use crate::stand_in::StandIn;
use crate::support::*;
use serde_json::{Value, json};

const IMAGE: &str = "data:image/png;base64,QUJD";

/// `messages`, `tools` and `think` of the first probe, without its padding.
async fn form(path: &str, request: Value, can_think: bool) -> Value {
    form_in("0.24.0", path, request, can_think).await
}

async fn form_in(version: &'static str, path: &str, mut request: Value, can_think: bool) -> Value {
    let ollama = StandIn::start(|state| {
        state.version = version;
        state.default_window = 16_384;
        let model = state.models.get_mut("m:latest").unwrap();
        // Its bytes are over the window, so that a probe is needed.
        (model.own_words, model.can_think) = (4000, can_think);
    });
    let ollama = ollama.await;
    request["model"] = "m".into();
    send(&growing(16_384), &ollama, path, &request).await;
    let probe = &probes(&ollama)[0];
    let mut messages = probe["messages"].as_array().unwrap().clone();
    let padding = messages.iter().position(|own| own["role"] != "system");
    messages.drain(padding.unwrap()..padding.unwrap() + 2);
    json!({"messages": messages, "tools": probe["tools"], "think": probe["think"]})
}

fn call(id: &str, name: &str) -> Value {
    json!({"id": id, "function": {"name": name, "arguments": {"q": "a \"b\""}}})
}

fn tool(name: &str, description: &str, parameters: Value) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

#[tokio::test]
async fn chat_has_a_message_for_each_part_and_names_each_result() {
    let made = json!({"id": "c1", "function": {"name": "find", "arguments": r#"{"q":"a \"b\""}"#}});
    let tools = [tool("find", "Finds.", json!({"type": "object"}))];
    let request = json!({"reasoning_effort": "minimal", "tools": tools, "messages": [
        {"role": "system", "content": "Be\nbrief."},
        {"role": "user", "content": [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": IMAGE}}]},
        {"role": "assistant", "content": null, "reasoning": "Hm.", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "c1", "content": "None."},
    ]});
    let messages = json!([
        {"role": "system", "content": "Be\nbrief."},
        {"role": "user", "content": "See"},
        {"role": "user", "content": "", "images": ["QUJD"]},
        {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call("c1", "find")]},
        {"role": "tool", "content": "None.", "tool_name": "find", "tool_call_id": "c1"},
    ]);
    assert_eq!(
        form(CHAT, request, true).await,
        json!({"messages": messages, "tools": tools, "think": "low"})
    );
}

#[tokio::test]
async fn messages_joins_texts_and_puts_results_first() {
    let text = |text| json!({"type": "text", "text": text});
    let image = json!({"type": "image", "source": {"type": "base64", "data": "QUJD"}});
    let request = json!({
        "system": [text("Be "), text("brief.")],
        "thinking": {"type": "enabled"},
        "tools": [{"name": "find", "input_schema": {"type": "object"}}],
        "messages": [
            {"role": "user", "content": "Go."},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "id": "c1", "name": "find", "input": {"q": "a \"b\""}},
            ]},
            {"role": "user", "content": [text("More?"), {"type": "tool_result", "tool_use_id": "c1", "content": [text("One"), image]}]},
            {"role": "assistant", "content": [{"type": "redacted_thinking"}]},
        ],
    });
    let messages = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call("c1", "find")]},
        {"role": "tool", "content": "One", "tool_call_id": "c1", "images": ["QUJD"]},
        {"role": "user", "content": "More?"},
    ]);
    let tools = [tool("find", "", json!({"type": "object"}))];
    for can_think in [true, false] {
        assert_eq!(
            form("/v1/messages", request.clone(), can_think).await,
            json!({"messages": messages, "tools": tools, "think": can_think.then_some(true)})
        );
    }
}

#[tokio::test]
async fn responses_gathers_reasoning_and_calls_into_the_assistants_message() {
    let made = |id, namespace| json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": "find", "arguments": r#"{"q":"a \"b\""}"#});
    let find = json!({"type": "function", "name": "find", "description": "Finds."});
    let request = json!({
        "instructions": "Be brief.",
        "reasoning": {"effort": "none"},
        "tools": [find, {"type": "namespace", "name": "web", "tools": [find]}],
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "See"}, {"type": "input_image", "image_url": IMAGE}]},
            {"type": "reasoning", "encrypted_content": "Hm."},
            made("c1", ""),
            made("c2", "web"),
            {"type": "function_call_output", "call_id": "c1", "output": "None."},
            {"type": "reasoning", "encrypted_content": "So."},
        ],
    });
    let messages = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "See", "images": ["QUJD"]},
        {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call("c1", "find"), call("c2", "web.find")]},
        {"role": "tool", "content": "None.", "tool_call_id": "c1"},
        {"role": "assistant", "content": "", "thinking": "So."},
    ]);
    let tools = [
        tool("find", "Finds.", json!({})),
        tool("web.find", "Finds.", json!({})),
    ];
    assert_eq!(
        form_in("0.34.0", "/v1/responses", request, false).await,
        json!({"messages": messages, "tools": tools, "think": false})
    );
}

#[tokio::test]
async fn each_version_gets_its_own_reading() {
    let find = json!({"type": "function", "name": "find"});
    let namespace = json!({"type": "namespace", "name": "web", "tools": [find]});
    let responses = json!({
        "tools": [namespace, {"type": "web_search"}, {"type": "tool_search"}],
        "input": [
            {"type": "function_call", "call_id": "c1", "name": "find", "arguments": ""},
            {"role": "assistant", "content": "Wait."},
            {"type": "function_call_output", "call_id": "c1", "output": "None."},
        ],
    });
    let part = json!({"type": "text", "text": "One"});
    let chat =
        json!({"messages": [{"role": "tool", "tool_call_id": "c1", "content": [part, part]}]});
    for (version, names, items, parts) in [
        ("0.32.6", ["web", "", ""], 3, 2),
        ("0.32.7", ["web.find", "", ""], 3, 2),
        ("0.33.0-rc2", ["web.find", "web_search", ""], 2, 2),
        ("0.34.4", ["web.find", "web_search", "tool_search"], 2, 2),
        ("0.40.3", ["web.find", "web_search", "tool_search"], 2, 1),
        ("0.0.0", ["web.find", "web_search", "tool_search"], 2, 1),
    ] {
        let count = |form: &Value| form["messages"].as_array().unwrap().len();
        let form = form_in(version, "/v1/responses", responses.clone(), false).await;
        let name = |index: usize| form["tools"][index]["function"]["name"].clone();
        assert_eq!([0, 1, 2].map(name), names, "{version}");
        assert_eq!(count(&form), items, "{version}");
        let form = form_in(version, CHAT, chat.clone(), false).await;
        assert_eq!(count(&form), parts, "{version}");
    }
}

#[tokio::test]
async fn the_results_of_searches_and_other_agents_messages_are_texts() {
    let find = json!({"name": "find", "description": "a<b"});
    let responses = json!({"input": [
        {"type": "tool_search_output", "call_id": "c1", "tools": [{"type": "namespace", "name": "web", "tools": [find]}]},
        {"type": "agent_message", "author": "a", "recipient": "b", "content": [{"type": "input_text", "text": "Hi"}]},
    ]});
    let page = json!({"type": "web_search_result", "title": "Tides", "url": "u", "encrypted_content": "long"});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "c1", "content": [page]});
    let messages = json!({"messages": [{"role": "assistant", "content": [found]}]});
    let responses = form("/v1/responses", responses, false).await;
    let messages = form("/v1/messages", messages, false).await;
    for (form, index, text) in [
        (
            &responses,
            0,
            r#"[{"description":"a\u003cb","name":"web.find"}]"#,
        ),
        (&responses, 1, "Agent message from \"a\" to \"b\":\nHi"),
        (&messages, 0, "- Tides: u\n"),
    ] {
        assert_eq!(form["messages"][index]["content"], text);
    }
}

#[tokio::test]
async fn ollamas_own_compaction_is_a_summary_and_the_messages_that_it_kept() {
    let kept = json!([
        {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call("c1", "find")]},
        {"role": "tool", "content": "None.", "tool_call_id": "c1"},
    ]);
    let payload =
        json!({"type": "ollama_compaction", "version": 1, "summary": "So far.", "retained": kept});
    let request =
        json!({"input": [{"type": "compaction", "encrypted_content": payload.to_string()}]});
    let messages = form("/v1/responses", request, false).await["messages"].take();
    assert_eq!(
        messages[0]["tool_calls"][0]["id"],
        messages[1]["tool_call_id"]
    );
    assert_eq!(messages[1]["content"], "So far.");
    let without_thinking =
        json!({"role": "assistant", "content": "", "tool_calls": [call("c1", "find")]});
    assert_eq!([&messages[2], &messages[3]], [&without_thinking, &kept[1]]);
}

#[tokio::test]
async fn arguments_that_are_no_json_never_become_part_of_a_call_of_ours() {
    let ollama = StandIn::start(|_| {}).await;
    let made = json!({"function": {"name": "f", "arguments": r#"{}}}]}],"model":"other","x":[{"y":[{"z":{"w":{}"#}});
    let request = json!({"model": "m", "messages": [{"role": "assistant", "tool_calls": [made]}]});
    send(&growing(4096), &ollama, CHAT, &request).await;
    assert_eq!(
        crate::grow::calls(&ollama),
        ["/api/tags", "/api/show", CHAT]
    );
}

/// A value made of the keys and words that the routes know, in any arrangement.
fn jumble(rng: &mut fastrand::Rng, depth: usize) -> Value {
    const KEYS: &str = "type type type role role content content text thinking reasoning tool_calls function name arguments \
        id call_id tool_call_id input output image_url url source data tools parameters input_schema namespace author images";
    const WORDS: &str = "text image image_url input_text input_image thinking tool_use tool_result web_search_tool_result \
        message reasoning function_call function_call_output tool_search_output agent_message namespace web_search user \
        assistant tool system {} [ \"\\ data:,QUJD";
    let mut pick =
        |words: &'static str| *rng.choice(&words.split(' ').collect::<Vec<_>>()).unwrap();
    let (word, keys) = (pick(WORDS), [(); 5].map(|()| pick(KEYS)));
    match rng.usize(..if depth == 0 { 3 } else { 7 }) {
        0 => [Value::Null, json!(1), json!(true), json!("")][rng.usize(..4)].clone(),
        1 | 2 => word.into(),
        3 | 4 => (0..rng.usize(..3))
            .map(|_| jumble(rng, depth - 1))
            .collect(),
        _ => keys
            .into_iter()
            .map(|key| (key, jumble(rng, depth - 1)))
            .collect(),
    }
}

#[tokio::test]
async fn whatever_a_body_holds_our_calls_are_json_and_name_its_model() {
    let ollama = StandIn::start(|_| {}).await;
    let (layer, mut rng) = (growing(4096), fastrand::Rng::with_seed(1));
    for path in ROUTES.into_iter().cycle().take(600) {
        let mut request = json!({"model": "m"});
        for key in ["messages", "input", "tools"] {
            request[key] = json!([jumble(&mut rng, 3)]);
        }
        for key in [
            "prompt",
            "system",
            "instructions",
            "images",
            "think",
            "suffix",
        ] {
            request[key] = jumble(&mut rng, 1);
        }
        send(&layer, &ollama, path, &request).await;
    }
    assert!(probes(&ollama).len() > 200, "{}", probes(&ollama).len());
    for sent in ollama
        .server
        .all()
        .iter()
        .filter(|sent| !sent.body.is_empty())
    {
        let model = parse(str::from_utf8(&sent.body).unwrap())["model"].clone();
        assert!(model == "m" || model.as_str().unwrap().ends_with("m:latest"));
    }
}
