//! `report` on the logs of Claude Code and Codex.

use crate::cli::{as_people_save_it, file, program, run, run_command};
use crate::report::{json_lines, output, report, tokens};
use crate::support::*;
use serde_json::{Value, json};

pub const CLAUDE_CODE: &str = include_str!("../logs/claude-code-2.1.358.jsonl");
pub const CODEX: &str = include_str!("../logs/codex-0.177.3.jsonl");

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

pub fn result(id: &str) -> Value {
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
            .env(if cfg!(windows) { "USERPROFILE" } else { "HOME" }, home)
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
fn a_fork_of_a_fork_counts_once_in_any_order() {
    let family = [
        rollout("p", None, &[1, 2]),
        rollout("f", Some("p"), &[1, 2, 3]),
        rollout("g", Some("f"), &[1, 2, 3, 4]),
    ];
    let sibling = rollout("s", Some("p"), &[1, 2, 3]);
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        let mut files = order.map(|index| family[index].clone()).to_vec();
        assert_eq!(usage_of_files("chain", &files)[3], 4 * 7, "{order:?}");
        files.insert(0, sibling.clone());
        assert_eq!(usage_of_files("chain", &files)[3], 5 * 7, "{order:?}");
    }
    // The log between the two is gone, but its first row was copied.
    let [parent, fork, mut grandchild] = family;
    grandchild.insert(1, fork[0].clone());
    assert_eq!(usage_of_files("chain", &[grandchild, parent])[3], 4 * 7);
}

#[test]
fn the_request_for_codexs_compaction_counts_once() {
    let record = |id: &str, [input, cached, output]: [u64; 3]| {
        let usage =
            json!({"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output});
        json!({"type": "token_usage_record", "payload": {"response_id": id, "model": "m", "usage": usage}})
    };
    let [start, first, second] = rollout("p", None, &[1, 2]).try_into().unwrap();
    let rows = [
        record("a", [500, 400, 7]),
        first.clone(),
        record("compaction", [900, 0, 100]),
        json!({"type": "compacted", "payload": {}}),
        first,
        record("b", [500, 400, 7]),
        second,
    ];
    let parent = [&[start][..], &rows].concat();
    let fork = [&rollout("f", Some("p"), &[])[..], &rows].concat();
    let fork_without_records = rollout("g", Some("p"), &[1, 2]);
    assert_eq!(report(&parent)["requests"], 3);
    assert_eq!(
        usage_of_files("compaction", &[fork, fork_without_records, parent]),
        [1100, 800, 0, 114]
    );
}

#[test]
fn codexs_counts_before_its_first_turn_context_are_that_models() {
    let context = |model: &str| json!({"type": "turn_context", "payload": {"model": model}});
    let mut rows = rollout("p", None, &[1, 2, 3, 4]);
    rows.insert(4, context("dear"));
    rows.insert(3, context("cheap"));
    rows.insert(2, json!({"type": "compacted", "payload": {}}));
    let price = |output: u64| json!({"input_cost_per_token": 0, "output_cost_per_token": output});
    let prices = json!({"cheap": price(1), "dear": price(100)}).to_string();
    let prices = file("codex-prices.json", prices);
    let arguments = ["report", "--json", "--prices", &prices, "-"];
    let bill = &parse(&output(&arguments, json_lines(&rows)))["bill"];
    assert_eq!(bill["dollars"].as_f64(), Some(3.0 * 7.0 + 700.0));
    assert_eq!(bill["unlisted_models"], json!([]));
}

#[cfg(unix)]
#[test]
fn a_folder_that_an_agent_is_writing_gives_no_failure() {
    let row = json_lines(&[reply("a", 0, [0, 9000, 5])]);
    let log = file("live/projects/p/a.jsonl", format!("{row}{}", &row[..40]));
    let folder = log.strip_suffix("/projects/p/a.jsonl").unwrap();
    let in_a_letter = [row.as_bytes(), &"{\"text\":\"é".as_bytes()[..10]].concat();
    file("live/projects/p/in-a-letter.jsonl", in_a_letter);
    file("live/projects/p/new.jsonl", &row[..40]);
    let packed = zstd::encode_all(row.as_bytes(), 0).unwrap();
    file("live/projects/p/b.jsonl.zst", &packed[..packed.len() - 9]);
    for (name, target) in [("memory", "moved"), ("above", "..")] {
        let link = format!("{folder}/projects/p/{name}");
        let _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(target, link).unwrap();
    }
    file("live/projects/p/notes.jsonl", "one\ntwo\n");
    file("live/history.jsonl", "{\"display\":1}\n{\"display\":2}\n");
    file("live/settings.json", "{\n  \"model\": \"opus\"\n}\n");
    file("live/todos/a.json", "[]");

    for (paths, other_files) in [(&[][..], 1), (&[folder], 4), (&[&log], 0)] {
        let mut command = program();
        command.args(["report", "--json"]).args(paths);
        command.env("CLAUDE_CONFIG_DIR", folder);
        let (status, out, message) = run_command(command.env("CODEX_HOME", folder), "");
        let expected = match other_files {
            0 => String::new(),
            count => {
                format!("promptpress: files that are no logs, and were passed over: {count}\n")
            }
        };
        assert_eq!((status, message), (0, expected));
        assert_eq!(
            usage(&parse(str::from_utf8(&out).unwrap())),
            [0, 0, 9000, 5]
        );
    }
}

#[cfg(unix)]
#[test]
fn a_bad_line_among_logs_is_named_and_no_name_steers_the_terminal() {
    const NAME: &str = "a\x1b]0;b\x07\u{9b}\n";
    let rows = [
        reply("a", 0, [0, 9000, 0]),
        result("a"),
        reply("b", 30, [0, 9100, 0]),
    ];
    let text = format!("{{\"type\n{}", json_lines(&rows));
    let log = file(&format!("steering/{NAME}.jsonl"), text);
    let (folder, _) = log.rsplit_once('/').unwrap();
    let page = format!("{folder}/{NAME}/page.html");
    for arguments in [
        &["report", folder][..],
        &["report", "--json", folder],
        &["report", "--diff", folder],
        &["report", "--html", &page, folder],
        &["replay", folder],
    ] {
        let (status, out, message) = run(arguments, "");
        assert!(
            status == 1 && message.contains(r"a\u{1b}]0;b\u{7}\u{9b}\n.jsonl: not JSON at line 1"),
            "{message}"
        );
        let all = String::from_utf8(out).unwrap() + &message;
        assert!(
            !all.contains(|c: char| c.is_control() && c != '\n'),
            "{all:?}"
        );
    }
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
    let (status, _, message) = run(&["replay", "-"], log);
    assert!(
        status == 1 && message.contains("`promptpress report` reads it"),
        "{message}"
    );
}
