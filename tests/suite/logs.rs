//! `report` on the logs of Claude Code and Codex.

use crate::cli::{as_people_save_it, file, program, run, run_command};
use crate::report::{json_lines, output, report, tokens};
use crate::support::*;
use serde_json::{Value, json};

const CLAUDE_CODE: &str = include_str!("../logs/claude-code-2.1.358.jsonl");
const CODEX: &str = include_str!("../logs/codex-0.177.3.jsonl");

fn usage(report: &Value) -> [u64; 4] {
    ["input", "cache_read", "cache_write", "output"]
        .map(|key| report["usage"][key].as_u64().unwrap())
}

fn usage_of_files(folder: &str, files: &[Vec<Value>]) -> [u64; 4] {
    let write = |(index, rows): (usize, &Vec<Value>)| {
        file(&format!("{folder}/{index}.jsonl"), json_lines(rows))
    };
    let paths: Vec<String> = files.iter().enumerate().map(write).collect();
    let arguments = ["report", "--json"]
        .into_iter()
        .chain(paths.iter().map(|path| &**path));
    usage(&parse(&output(&arguments.collect::<Vec<_>>(), "")))
}

pub fn reply(id: &str, minute: u32, [read, written, output]: [u64; 3]) -> Value {
    let usage = json!({"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": output});
    let call = json!({"type": "tool_use", "id": id, "name": "get_order", "input": {}});
    json!({
        "type": "assistant",
        "timestamp": format!("2026-05-04T{:02}:{:02}:00Z", minute / 60, minute % 60),
        "message": {"id": id, "model": "claude-sonnet-4-6", "content": [call], "usage": usage},
    })
}

fn result(id: &str) -> Value {
    json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": id, "content": PRETTY}]}})
}

fn rollout(id: &str, parent: Option<&str>, totals: &[u64]) -> Vec<Value> {
    let counts = |turns: u64| json!({"input_tokens": 500 * turns, "cached_input_tokens": 400 * turns, "output_tokens": 7 * turns});
    let event = |&total: &u64| json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": counts(total), "last_token_usage": counts(1)}}});
    let start = json!({"type": "session_meta", "payload": {"id": id, "forked_from_id": parent}});
    [start]
        .into_iter()
        .chain(totals.iter().map(event))
        .collect()
}

#[test]
fn with_no_arguments_it_finds_both_agents_logs() {
    let claude = file("home/.claude/projects/p/a.jsonl", CLAUDE_CODE);
    file("home/.claude/projects/p/empty.jsonl", "");
    file(
        "home/.claude/projects/p/a/subagents/agent-1.meta.json",
        "{}",
    );
    let packed = zstd::encode_all(CODEX.as_bytes(), 0).unwrap();
    file(
        "home/elsewhere/archived_sessions/rollout-1.jsonl.zst",
        packed,
    );
    let home = claude.strip_suffix("/.claude/projects/p/a.jsonl").unwrap();
    let in_home = |home: &str| {
        let mut command = program();
        command
            .args(["report", "--json"])
            .env("HOME", home)
            .env_remove("CLAUDE_CONFIG_DIR");
        run_command(command.env("CODEX_HOME", format!("{home}/elsewhere")), "")
    };
    let (status, out, message) = in_home(home);
    assert_eq!((status, &*message), (0, ""));
    let report = parse(str::from_utf8(&out).unwrap());
    assert_eq!(
        (usage(&report), &report["requests"]),
        ([55_200, 0, 0, 6], &json!(6))
    );
    // The first result went in two requests, and the second in one.
    assert_eq!(
        report["by_tool"]["Bash"]["results"],
        3 * tokens(r#"{ "answer" :   42 }"#)
    );
    assert!(report["by_tool"]["exec_command"]["results"].as_u64() > Some(0));
    let advice = report["findings"][0]["advice"].as_str().unwrap();
    assert!(
        advice.ends_with("claude --disallowedTools Edit,Read")
            || advice.ends_with("Tools Read,Edit"),
        "{advice}"
    );

    let (status, _, message) = in_home(&format!("{home}/nobody"));
    assert!(
        status == 1 && message.contains("no log of Claude Code or Codex"),
        "{message}"
    );
}

#[test]
fn a_bad_line_is_named_and_costs_only_itself() {
    let log = format!("{{\"type\": \"us\n{CLAUDE_CODE}7\n{{\"type\":\"assistant\",\"mess");
    let (status, out, message) = run(&["report", "--json", "-"], log);
    assert!(
        status == 1 && message.contains("line 1,") && message.contains("2 of the files or lines"),
        "{message}"
    );
    assert_eq!(
        usage(&parse(str::from_utf8(&out).unwrap())),
        [27_600, 0, 0, 3]
    );
    for saved in as_people_save_it(&CODEX.replace('\n', "\r\n")) {
        assert_eq!(
            usage(&parse(&output(&["report", "--json", "-"], saved))),
            [27_600, 0, 0, 3]
        );
    }
}

#[test]
fn claudes_reply_counts_once_with_its_largest_output() {
    let (first_block, whole) = (reply("a", 0, [10, 20, 1]), reply("a", 0, [10, 20, 50]));
    let resumed = vec![
        first_block.clone(),
        result("a"),
        whole,
        reply("b", 1, [30, 5, 7]),
    ];
    assert_eq!(
        usage_of_files("resumed", &[vec![first_block], resumed]),
        [0, 40, 25, 57]
    );
}

#[test]
fn rows_of_one_request_are_one_reply_though_the_prompts_count_grows() {
    let mut rows = [
        reply("a", 0, [10, 20, 1]),
        result("a"),
        reply("a", 0, [10, 90, 5]),
    ];
    rows.iter_mut()
        .for_each(|row| row["requestId"] = "r".into());
    assert_eq!(usage(&report(&rows)), [0, 10, 90, 5]);
}

#[test]
fn a_relays_replies_with_one_id_all_count() {
    let rows = [
        reply("a", 0, [0, 0, 1]),
        reply("a", 0, [10, 20, 5]),
        result("a"),
        reply("a", 1, [30, 20, 5]),
    ];
    assert_eq!(usage(&report(&rows)), [0, 40, 40, 10]);
}

#[test]
fn an_advisors_tokens_count_too() {
    let mut row = reply("a", 0, [10, 20, 5]);
    let own = json!({"type": "message", "cache_read_input_tokens": 10, "output_tokens": 5});
    row["message"]["usage"]["iterations"] = json!([own, {"type": "advisor_message", "model": "m", "input_tokens": 900, "output_tokens": 40}]);
    assert_eq!(usage(&report(&[row.clone(), row])), [900, 10, 20, 45]);
}

#[test]
fn codexs_forks_count_what_is_their_own_in_any_order() {
    let parent = rollout("p", None, &[1, 1, 2]);
    let fork = rollout("f", Some("p"), &[1, 2, 3]);
    let stranger = rollout("s", None, &[1]);
    let four_turns = [400, 1600, 0, 28];
    assert_eq!(
        usage_of_files("forks", &[parent.clone(), fork.clone(), stranger.clone()]),
        four_turns
    );
    assert_eq!(
        usage_of_files("forks", &[stranger, fork, parent]),
        four_turns
    );
}

#[test]
fn a_result_is_paid_for_in_each_turn_until_a_compaction() {
    let report = report(&[
        reply("a", 0, [0, 9000, 0]),
        result("a"),
        reply("b", 1, [9000, 100, 0]),
        reply("c", 2, [9100, 100, 0]),
        json!({"type": "system", "subtype": "compact_boundary"}),
        reply("d", 3, [0, 8000, 0]),
    ]);
    let (safe, saved) = (&report["profiles"]["safe"], tokens(PRETTY) - tokens(TIGHT));
    assert_eq!(
        [&safe["saved_uncached"], &safe["saved_cached"]],
        [saved, saved]
    );
    let share = saved as f64 * (1.25 + 0.1) / (17_200.0 * 1.25 + 18_100.0 * 0.1);
    assert!(
        (safe["share"].as_f64().unwrap() - share).abs() < 1e-9,
        "{safe}"
    );
    assert_eq!(report["cache"]["misses"], json!([]));
}

#[test]
fn subagents_in_one_file_are_conversations_of_their_own() {
    let aside = |mut row: Value, uuid: &str, parent: Option<&str>| {
        (row["isSidechain"], row["uuid"], row["parentUuid"]) =
            (true.into(), uuid.into(), parent.into());
        row
    };
    let report = report(&[
        reply("a", 0, [0, 9000, 0]),
        aside(reply("b", 0, [0, 8000, 0]), "b", None),
        aside(reply("c", 0, [0, 7000, 0]), "c", None),
        aside(reply("d", 1, [8000, 10, 0]), "d", Some("b")),
        reply("e", 1, [9000, 10, 0]),
    ]);
    assert_eq!(
        (&report["requests"], &report["cache"]["misses"]),
        (&json!(5), &json!([]))
    );
}

#[test]
fn logs_never_get_the_all_clear_and_cannot_be_replayed() {
    let log = json_lines(&[reply("a", 0, [0, 9000, 0])]);
    let text = output(&["report", "-"], &log);
    assert!(
        text.contains("Not seen: logs lack") && !text.contains("Nothing to change"),
        "{text}"
    );
    assert!(
        text.lines()
            .filter(|line| line.contains("classic"))
            .all(|line| line.contains("lossy"))
    );
    let (status, _, message) = run(&["replay", "-"], log);
    assert!(
        status == 1 && message.contains("`promptpress report` reads it"),
        "{message}"
    );
}
