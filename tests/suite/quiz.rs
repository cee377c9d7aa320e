//! The quiz, against stand-ins for a model.

use crate::cli::{program, run_command};
use crate::server::{Received, Server, full};
use crate::support::parse;
use http::Response;
use promptpress::Settings;
use serde_json::{Value, json};

/// What the model sees besides the question, and the question.
fn prompt(received: &Received) -> (String, String) {
    let mut request: Value = serde_json::from_slice(&received.body).unwrap();
    let question = request["messages"].as_array_mut().unwrap().pop().unwrap();
    (
        request.to_string(),
        question["content"].as_str().unwrap().to_owned(),
    )
}

fn completion(text: &str) -> Response<crate::server::AnyBody> {
    Response::new(full(
        json!({"choices": [{"message": {"content": text}}]}).to_string(),
    ))
}

/// It finds the row that a question names, and says that row.
fn read(context: &str, question: &str) -> String {
    let name = question
        .split('?')
        .next()
        .unwrap()
        .rsplit(' ')
        .next()
        .unwrap();
    let row = context.find(name).map_or("", |at| &context[at..]);
    row.chars().take(150).collect()
}

async fn quiz(server: &Server, flags: &'static [&str]) -> (i32, String, String) {
    let url = server.url.clone();
    let run = move || {
        let mut command = program();
        command
            .args(["quiz", "--model", "m", "--url", &url])
            .args(flags);
        run_command(command.env("OPENAI_API_KEY", "secret"), "")
    };
    let (status, out, messages) = tokio::task::spawn_blocking(run).await.unwrap();
    (status, String::from_utf8(out).unwrap(), messages)
}

#[tokio::test]
async fn a_model_that_cannot_read_tables_passes_lean_only() {
    let server = Server::start(|received| {
        let (context, question) = prompt(received);
        let reply = if context.contains("$columns") {
            String::new()
        } else {
            read(&context, &question)
        };
        completion(&format!("<think>{context}</think>{reply}"))
    })
    .await;
    let (status, out, messages) = quiz(&server, &[]).await;
    assert_eq!(status, 0, "{messages}");
    assert!(
        out.contains("lean passes") && out.contains("dense-2 costs this model answers"),
        "{out}"
    );
    assert!(
        out.lines()
            .any(|line| line.starts_with("narrow_records") && line.ends_with("worse")),
        "{out}"
    );
    assert_eq!(
        Settings::from_json(out.lines().last().unwrap()).unwrap(),
        Settings::new().model_profile("m", promptpress::Profile::Lean)
    );

    let sent = server.all();
    let announced = format!("sends {} short requests", sent.len());
    assert!(messages.contains(&announced), "{messages}");
    assert!(
        messages.contains(&format!(" of {} answered", sent.len())),
        "{messages}"
    );
    assert!(!messages.contains("secret"));
    assert_eq!(sent[0].target, "/v1/chat/completions");
    assert_eq!(sent[0].headers["authorization"], "Bearer secret");
}

#[tokio::test]
async fn the_settings_switch_off_the_one_rule_that_a_model_cannot_read() {
    let replies = std::sync::Mutex::new(std::collections::HashMap::new());
    let server = Server::start(move |received| {
        let (context, question) = prompt(received);
        let is_tight = context.contains(r#"[{\"name\":\""#);
        let mut replies = replies.lock().unwrap();
        let first = replies
            .entry(question.clone())
            .or_insert_with(|| read(&context, &question));
        completion(if is_tight { "" } else { first })
    })
    .await;
    let (_, out, _) = quiz(&server, &[]).await;
    assert!(out.contains("safe costs this model answers"), "{out}");
    assert_eq!(
        parse(out.lines().last().unwrap())["rules"],
        json!({"json_whitespace": false}),
        "{out}"
    );
}

#[tokio::test]
async fn a_model_that_answers_alike_passes_all() {
    // It answers each question as it did the first time, which was before rewriting.
    let replies = std::sync::Mutex::new(std::collections::HashMap::new());
    let server = Server::start(move |received| {
        let (context, question) = prompt(received);
        let mut replies = replies.lock().unwrap();
        completion(
            replies
                .entry(question.clone())
                .or_insert_with(|| read(&context, &question)),
        )
    })
    .await;
    let out = parse(&quiz(&server, &["--json", "--size", "2"]).await.1);
    assert_eq!(out["settings"]["model_profiles"]["m"], "dense-2", "{out}");
    assert_eq!(out["profiles"]["dense-2"]["all"]["lost"], 0);
}

#[tokio::test]
async fn it_says_when_too_few_are_right_to_tell() {
    // Like some reasoning models, it refuses a temperature.
    let server = Server::start(|received| {
        match parse(str::from_utf8(&received.body).unwrap()).get("temperature") {
            Some(_) => Response::builder()
                .status(400)
                .body(full("Unsupported value: 'temperature'"))
                .unwrap(),
            None => completion("I don't know."),
        }
    })
    .await;
    let (_, out, _) = quiz(&server, &["--size", "2"]).await;
    assert!(
        out.contains("lean can't be judged") && out.contains("Use safe"),
        "{out}"
    );
}

#[tokio::test]
async fn a_refusal_ends_it_and_a_dry_run_sends_nothing() {
    let server = Server::start(|_| {
        Response::builder()
            .status(401)
            .body(full("bad\nkey"))
            .unwrap()
    })
    .await;
    let (status, out, messages) = quiz(&server, &["--dry-run"]).await;
    assert_eq!(
        (status, &*out, server.all().len()),
        (0, "", 0),
        "{messages}"
    );
    let (status, _, messages) = quiz(&server, &[]).await;
    assert_eq!(status, 1);
    assert!(
        messages.ends_with("answered 401 Unauthorized: bad key\n"),
        "{messages}"
    );
}
