//! The repair of system messages, by examples. `tests/clients` has it against real servers.

use crate::cuts::words;
use crate::grow::{self, growing};
use crate::retries::post;
use crate::server::client;
use crate::stand_in::{DEFAULT_WINDOW, Rendering, StandIn};
use crate::support::*;
use crate::templates::*;
use http_body_util::BodyExt;
use promptpress::cut::{Doubt, Notice, Outcome};
use promptpress::{
    FoldMessages, GrowWindowLayer, PromptPressLayer, Report, Server, Settings, VerdictHandle,
};
use serde_json::{Value, json};
use tower::{ServiceBuilder, ServiceExt};

const IN_DOUBT: Outcome = Outcome::Unknown(Doubt::MessagesInDoubt);
const BILLING: &str = "x-anthropic-billing-header: cc_version=1; cch=0c3f9;";

/// As in `user:Hi system:Brief`.
fn messages(turns: &str) -> Value {
    let turns = turns.split(' ').map(|turn| turn.split_once(':').unwrap());
    turns
        .map(|(role, text)| json!({"role": role, "content": text}))
        .collect()
}

fn chat(turns: &str) -> Value {
    json!({"model": "m", "messages": messages(turns)})
}

fn auto() -> PromptPressLayer {
    folding(FoldMessages::Auto)
}

/// With each pair of tags as `<` and `>`, and each blank line as `+`.
fn short(body: &str) -> Value {
    parse(
        &body
            .replace(r"<system-reminder>\n", "<")
            .replace(r"\n</system-reminder>", ">")
            .replace(r"\n\n", "+"),
    )
}

#[test]
fn each_shape_gets_the_least_repair_that_its_template_needs() {
    let no_developer = Template {
        developer: Does::Drop,
        ..KEEPS
    };
    let one_system = Template {
        later_system: Does::Refuse,
        ..KEEPS
    };
    let no_system = Template {
        first_system: Does::Refuse,
        ..DROPS
    };
    let cases = [
        (DROPS, "developer:A user:U", "system:A user:U", "joined 1"),
        (
            DROPS,
            "system:A developer:B system:C user:U",
            "system:A+B+C user:U",
            "joined 3",
        ),
        (
            no_developer,
            "user:U developer:A system:B",
            "user:U system:A system:B",
            "renamed 1",
        ),
        (
            DROPS,
            "user:U system:A developer:B assistant:V",
            "user:U+<A>+<B> assistant:V",
            "folded 2",
        ),
        (
            DROPS,
            "user:U assistant:V tool:R system:A",
            "user:U assistant:V tool:R+<A>",
            "folded 1",
        ),
        (
            DROPS,
            "user:U assistant:V system:A tool:R",
            "user:U assistant:V tool:<A>+R",
            "folded 1",
        ),
        (
            DROPS,
            "user:U assistant:V system:A system:B",
            "user:U assistant:V user:<A>+<B>",
            "folded 2",
        ),
        (
            DROPS,
            "user:U assistant:V system:A assistant:W",
            "user:U assistant:V user:<A> assistant:W",
            "folded 1",
        ),
        (
            DROPS,
            "user:U system: assistant:V",
            "user:U assistant:V",
            "folded 1",
        ),
        (
            one_system,
            "user:U developer:A system:B user:W",
            "user:U developer:A user:<B>+W",
            "folded 1",
        ),
        (
            no_system,
            "system:A developer:B user:U",
            "user:<A>+<B>+U",
            "folded 2",
        ),
    ];
    for (template, before, after, repairs) in cases {
        for (server, path) in [
            (Local::llama(template), CHAT),
            (Local::ollama(template), OWN),
        ] {
            let got = server.send(&auto(), path, &chat(before));
            assert_eq!(
                (short(&got.sent), got.report.repaired.to_string()),
                (chat(after), repairs.to_owned()),
                "{before}"
            );
            assert_eq!(got.verdict.outcome, Outcome::Clear, "{before}");
        }
    }
}

#[test]
fn a_folded_text_joins_the_last_text_beside_it_or_gets_a_block_of_its_own() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let result = |content: Value| json!({"type": "tool_result", "content": content});
    let image = json!({"type": "image"});
    let cases = [
        (json!([text("U"), image]), json!([text("U+<A>"), image])),
        (json!([image]), json!([image, text("<A>")])),
        (json!([]), json!([text("<A>")])),
        (
            json!([result("R".into()), text("U")]),
            json!([result("R".into()), text("U+<A>")]),
        ),
        (
            json!([result(json!([text("R"), image]))]),
            json!([result(json!([text("R+<A>"), image]))]),
        ),
        (json!([result(Value::Null)]), json!([result("<A>".into())])),
        (
            json!([{"type": "tool_result"}]),
            json!([result("<A>".into())]),
        ),
    ];
    for (before, after) in cases {
        let system = json!({"role": "system", "content": [text("A")], "output_config": {}});
        let body = json!({"model": "m", "messages": [{"role": "user", "content": before}, system]});
        let sent = Local::llama(DROPS).send(&auto(), MESSAGES, &body).sent;
        assert_eq!(
            short(&sent)["messages"],
            json!([{"role": "user", "content": after}])
        );
    }
}

#[test]
fn an_opening_goes_into_the_apis_own_field_and_the_billing_line_goes() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let with_more = format!("{BILLING}\nBe brief");
    let cases = [
        (Value::Null, "system:A system:B user:U", json!("A+B")),
        (json!("S"), "system:A user:U", json!("S+A")),
        (
            json!([text(BILLING), text("S")]),
            "system:A user:U",
            json!([text("S+A")]),
        ),
        (
            json!([text(BILLING), text("S")]),
            "user:U",
            json!([text("S")]),
        ),
        (json!([text(BILLING)]), "developer:A user:U", json!("A")),
        (json!([text(BILLING)]), "user:U", Value::Null),
        (
            json!([text(&with_more)]),
            "user:U",
            json!([text(&with_more)]),
        ),
        (
            json!([text("S"), text(BILLING)]),
            "user:U",
            json!([text("S"), text(BILLING)]),
        ),
    ];
    for (before, turns, after) in cases {
        let with_field = |turns: &str, field: &Value| {
            let mut body = chat(turns);
            if !field.is_null() {
                body["system"] = field.clone();
            }
            body
        };
        let sent = Local::llama(DROPS)
            .send(&auto(), MESSAGES, &with_field(turns, &before))
            .sent;
        assert_eq!(short(&sent), with_field("user:U", &after));
    }
}

#[test]
fn only_ollama_takes_the_blocks_of_one_message_for_two_and_only_llama_server_an_empty_field_for_one()
 {
    let blocks = json!([{"type": "text", "text": "A"}, {"type": "text", "text": "B"}]);
    let two_blocks = json!({"model": "m", "messages": [{"role": "system", "content": blocks}, {"role": "user", "content": "U"}]});
    let empty_field =
        json!({"model": "m", "instructions": "", "input": messages("system:A user:U")});
    for (server, joined) in [
        (Local::ollama(DROPS), [2, 0]),
        (Local::llama(DROPS), [0, 2]),
    ] {
        let got = [(CHAT, &two_blocks), (RESPONSES, &empty_field)]
            .map(|(path, body)| server.send(&auto(), path, body));
        assert_eq!(got.map(|got| got.report.repaired.joined), joined);
    }
}

#[test]
fn a_malformed_message_or_a_held_history_changes_nothing_and_is_not_clear() {
    let malformed = [
        json!(7),
        json!({"content": "no role"}),
        json!({"role": "system"}),
        json!({"role": "system", "content": 7}),
        json!({"role": "system", "content": [{"type": "text"}]}),
        json!({"role": "user", "content": ["U"]}),
        json!({"role": "user", "Content": "U"}),
    ];
    let with = |message: Value| {
        let mut body = chat("user:U system:A");
        body["messages"].as_array_mut().unwrap().push(message);
        (CHAT, body)
    };
    let held =
        json!({"model": "m", "previous_response_id": "r", "input": messages("developer:A user:U")});
    for (path, body) in malformed.map(with).into_iter().chain([(RESPONSES, held)]) {
        let got = Local::llama(DROPS).send(&auto(), path, &body);
        assert_eq!(got.sent, body.to_string());
        assert_eq!(
            (got.verdict.outcome, got.verdict.notices),
            (IN_DOUBT, vec![Notice::CannotRepair]),
            "{body}"
        );
    }
}

#[test]
fn a_message_that_holds_more_than_text_stays_and_is_clear_only_if_the_template_shows_it() {
    let mut body = chat("user:U system:A system:B");
    body["messages"][2]["images"] = json!(["aGk="]);
    let got = Local::ollama(DROPS).send(&auto(), OWN, &body);
    assert_eq!(
        short(&got.sent)["messages"],
        json!([{"role": "user", "content": "U+<A>"}, body["messages"][2]])
    );
    assert_eq!(got.verdict.outcome, IN_DOUBT);
    assert_ne!(
        Local::ollama(KEEPS)
            .send(&auto(), OWN, &body)
            .verdict
            .outcome,
        IN_DOUBT
    );
}

#[test]
fn a_template_is_tested_once_and_again_when_it_has_changed() {
    for (mut server, test) in [
        (Local::llama(KEEPS), "/apply-template"),
        (Local::ollama(KEEPS), OWN),
    ] {
        let layer = auto();
        let tests = |server: &Local, turns: &str| {
            let is_repaired = !server
                .send(&layer, CHAT, &chat(turns))
                .report
                .repaired
                .is_empty();
            (
                server
                    .targets()
                    .iter()
                    .filter(|target| *target == test)
                    .count(),
                is_repaired,
            )
        };
        assert_eq!(tests(&server, "system:A user:U"), (0, false));
        assert_eq!(tests(&server, "user:U system:A"), (1, false));
        assert_eq!(
            tests(&server, "user:U system:A user:W system:B"),
            (0, false)
        );
        server.template = DROPS;
        assert_eq!(tests(&server, "user:U system:A"), (1, true));
        assert_eq!(tests(&server, "user:U system:A"), (0, true));
    }
}

#[test]
fn a_later_message_is_tested_in_its_own_place() {
    // By the roles of a chat's messages, whether the template shows the system message at an index.
    type Shows = fn(&[&str], usize) -> bool;
    let cases: [(Shows, &str, &str); 5] = [
        (
            |roles, at| roles.get(at + 1) == Some(&"user"),
            "user:U system:A assistant:V system:B user:W system:C user:X system:D",
            "user:U+<A> assistant:V system:B user:W+<C> user:X+<D>",
        ),
        (
            |roles, at| roles[at - 1] == "user",
            "user:U system:A assistant:V tool:R system:B assistant:W system:C user:X",
            "user:U system:A assistant:V tool:R+<B> assistant:W user:<C>+X",
        ),
        (
            |roles, at| roles[at - 1] != "tool",
            "user:U assistant:V system:A assistant:W tool:R system:B",
            "user:U assistant:V system:A assistant:W tool:R+<B>",
        ),
        (
            |roles, _| roles[0] == "system",
            "user:U system:A",
            "user:U+<A>",
        ),
        (
            |roles, _| roles[0] == "system",
            "system:A user:U system:B",
            "system:A user:U system:B",
        ),
    ];
    for (shows, before, after) in cases {
        let render = move |target: &str, body: &Value| {
            let messages = body["messages"]
                .as_array()
                .filter(|_| target == "/apply-template")?;
            let roles: Vec<&str> = messages
                .iter()
                .map(|message| message["role"].as_str().unwrap())
                .collect();
            let is_shown = |&at: &usize| at == 0 || roles[at] != "system" || shows(&roles, at);
            let shown: Value = (0..roles.len())
                .filter(is_shown)
                .map(|at| messages[at].clone())
                .collect();
            Some((200, json!({"prompt": shown.to_string()})))
        };
        let got = Local::llama(KEEPS)
            .with(render)
            .send(&auto(), CHAT, &chat(before));
        assert_eq!(short(&got.sent), chat(after));
    }
}

#[test]
fn a_template_is_tested_with_a_tool_for_a_request_that_has_tools() {
    let spoil = |target: &str, body: &Value| {
        (target == "/apply-template" && body["tools"].is_array())
            .then(|| (200, json!({"prompt": ""})))
    };
    let (server, layer, mut body) = (
        Local::llama(KEEPS).with(spoil),
        auto(),
        chat("user:U system:A"),
    );
    assert_eq!(server.send(&layer, CHAT, &body).report.repaired.folded, 0);
    body["tools"] = json!([{"type": "function", "function": {"name": "get"}}]);
    assert_eq!(server.send(&layer, CHAT, &body).report.repaired.folded, 1);
}

#[test]
fn a_server_that_fails_a_test_teaches_nothing_and_gets_the_request_as_it_is() {
    let mut body = chat("user:U system:A");
    body["system"] = json!([{"type": "text", "text": BILLING}]);
    for status in [200, 400, 401, 500, 503] {
        let fail = move |target: &str, _: &Value| {
            (target == "/apply-template").then(|| (status, json!({})))
        };
        let layer = auto();
        let got = Local::llama(KEEPS).with(fail).send(&layer, MESSAGES, &body);
        assert_eq!(got.sent, body.to_string());
        assert_eq!(
            (got.verdict.outcome, got.verdict.notices),
            (IN_DOUBT, vec![Notice::CannotTestTemplate])
        );
        let got = Local::llama(KEEPS).send(&layer, MESSAGES, &body);
        assert_eq!(
            (got.verdict.outcome, got.report.repaired.to_string()),
            (Outcome::Clear, "dropped the billing line".into())
        );
    }
}

#[test]
fn an_ollama_that_runs_the_model_for_a_test_gets_no_second_one() {
    let run = |_: &str, body: &Value| {
        (body["_debug_render_only"] == true).then(|| (200, json!({"prompt_eval_count": 9})))
    };
    let (server, layer) = (Local::ollama(DROPS).with(run), auto());
    for _ in 0..3 {
        assert_eq!(
            server
                .send(&layer, CHAT, &chat("user:U system:A"))
                .verdict
                .outcome,
            IN_DOUBT
        );
    }
    assert_eq!(
        server
            .targets()
            .iter()
            .filter(|target| *target == OWN)
            .count(),
        1
    );
}

#[test]
fn the_setting_the_server_and_a_dry_run_decide_whether_anything_is_asked_or_changed() {
    use FoldMessages::{Always, Auto, Never};
    const LOCAL: &str = "http://local.test/v1/chat/completions";
    const PUBLIC: &str = "https://provider.example/v1/chat/completions";
    let fold = |fold| Settings::new().fold_messages(fold);
    let llama = || Local::llama(DROPS);
    // Whether it is asked, whether it is changed, and whether it is clear.
    let cases = [
        (Settings::new(), llama(), LOCAL, [false, false, false]),
        (
            Settings::new().grow_window(9),
            llama(),
            LOCAL,
            [true, true, true],
        ),
        (
            Settings::new().prevent_cut(true),
            llama(),
            LOCAL,
            [true, true, true],
        ),
        (
            fold(Never).grow_window(9),
            llama(),
            LOCAL,
            [true, false, false],
        ),
        (
            fold(Auto).dry_run(true),
            llama(),
            LOCAL,
            [false, false, false],
        ),
        (
            fold(Always).dry_run(true),
            llama(),
            LOCAL,
            [false, false, false],
        ),
        (
            fold(Auto),
            llama(),
            "http://local.test/chat/completions",
            [true, true, true],
        ),
        (fold(Auto), Local::other(), LOCAL, [true, false, false]),
        (
            fold(Auto).server(Server::Generic),
            Local::other(),
            LOCAL,
            [false, false, true],
        ),
        (fold(Auto), Local::other(), PUBLIC, [false, false, true]),
        (
            fold(Auto).server(Server::LlamaServer),
            llama(),
            PUBLIC,
            [true, true, true],
        ),
        (fold(Always), Local::other(), LOCAL, [false, true, true]),
        (fold(Always), Local::other(), PUBLIC, [false, true, true]),
    ];
    for (settings, server, url, expected) in cases {
        let body = chat("user:U system:A");
        let got = server.send_to(
            &PromptPressLayer::with_settings(settings.clone()),
            url,
            &body,
        );
        let found = [
            server.targets().len() > 1,
            parse(&got.sent) != body,
            got.verdict.outcome == Outcome::Clear,
        ];
        assert_eq!(found, expected, "{settings:?} {url}");
    }
}

#[test]
fn a_cloud_model_keeps_its_messages_even_under_always() {
    let list = json!({"models": [{"name": "m:latest", "digest": "0123456789ab", "remote_host": "https://cloud.example"}]});
    let server = Local::ollama(DROPS)
        .with(move |target, _| (target == "/api/tags").then(|| (200, list.clone())));
    for fold in [FoldMessages::Auto, FoldMessages::Always] {
        for model in ["m", "big:120b-cloud"] {
            let body = json!({"model": model, "messages": messages("user:U system:A")});
            let got = server.send(
                &PromptPressLayer::with_settings(
                    Settings::new().grow_window(9).fold_messages(fold),
                ),
                CHAT,
                &body,
            );
            assert_eq!(
                (got.sent, got.verdict.outcome),
                (body.to_string(), Outcome::Clear)
            );
        }
    }
}

#[test]
fn a_result_is_compacted_before_a_message_is_folded_into_it() {
    let [call, result] = turn("c1", "get_order", "{}", PRETTY);
    let body =
        json!({"model": "m", "messages": [call, result, {"role": "system", "content": "A"}]});
    let got = Local::llama(DROPS).send(&auto(), CHAT, &body);
    assert_eq!(
        short(&got.sent)["messages"][1]["content"],
        format!("{TIGHT}+<A>")
    );
    assert_eq!(
        (got.report.results.changed, got.report.bytes_after),
        (1, got.sent.len())
    );
}

fn with_developer(path: &str, size: usize) -> Value {
    let mut body = grow::body(path, 1, false);
    body["messages"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"role": "developer", "content": words(size)}));
    body
}

#[tokio::test]
async fn a_test_runs_in_the_window_where_the_request_starts_and_costs_no_load() {
    for path in [OWN, CHAT] {
        let ollama = StandIn::start(|ollama| ollama.rendering = Rendering::WithoutDeveloper).await;
        grow::ask(&growing(8192), &ollama, path, 3000).await;
        let reply = grow::send(&growing(8192), &ollama, path, &with_developer(path, 2000)).await;
        assert_eq!(
            (reply.verdict.outcome, ollama.loads()),
            (Outcome::Clear, vec![DEFAULT_WINDOW, 8192])
        );
        assert!(!String::from_utf8_lossy(&ollama.server.last().body).contains("developer"));
    }
}

#[tokio::test]
async fn the_tests_of_a_request_that_needs_no_window_share_its_one_load() {
    for settings in [
        Settings::new().fold_messages(FoldMessages::Auto),
        Settings::new().prevent_cut(true),
    ] {
        let ollama = StandIn::start(|ollama| ollama.rendering = Rendering::WithoutDeveloper).await;
        let mut body = with_developer(OWN, 10);
        (body["keep_alive"], body["options"]) =
            (0.into(), json!({"num_ctx": 1024, "num_batch": 64}));
        let reply = grow::send(
            &PromptPressLayer::with_settings(settings),
            &ollama,
            OWN,
            &body,
        )
        .await;
        assert_eq!(
            (reply.verdict.outcome, ollama.loads()),
            (Outcome::Clear, vec![1024])
        );
    }
}

#[tokio::test]
async fn a_repair_by_a_layer_further_in_is_in_the_outer_layers_report_and_verdict() {
    let ollama = StandIn::start(|ollama| ollama.rendering = Rendering::WithoutDeveloper).await;
    let layers = ServiceBuilder::new()
        .layer(PromptPressLayer::new())
        .layer(GrowWindowLayer::new(8192));
    let request = post(&ollama.server.at(CHAT), &with_developer(CHAT, 10));
    let (head, text) = layers
        .service(client())
        .oneshot(request)
        .await
        .unwrap()
        .into_parts();
    text.collect().await.unwrap();
    let report: &Report = head.extensions.get().unwrap();
    assert_eq!(
        (report.repaired.joined, report.bytes_after),
        (1, ollama.server.last().body.len())
    );
    assert_eq!(
        head.extensions
            .get::<VerdictHandle>()
            .cloned()
            .unwrap()
            .await
            .outcome,
        Outcome::Clear
    );
}
