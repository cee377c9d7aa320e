//! `report --by`, `--since` and `--until`.

use crate::bill::assert_near;
use crate::cache::{claude, claudes_usage};
use crate::cli::{file, program, run, run_command};
use crate::logs::{CLAUDE_CODE, CODEX, reply};
use crate::report::{exchange, json_lines, output};
use crate::support::*;
use serde_json::{Value, json};

/// A reply whose output is `tokens`, which also tell it from the others.
fn logged(session: &str, folder: &str, time: &str, tokens: u64) -> Value {
    let mut row = reply(&tokens.to_string(), 0, [0, 0, tokens]);
    (row["sessionId"], row["cwd"], row["timestamp"]) = (session.into(), folder.into(), time.into());
    row
}

fn report_in(zone: &str, flags: &[&str], lines: &str) -> Value {
    let mut command = program();
    command.args(["report", "--json", "-"]).args(flags);
    let (status, out, message) = run_command(command.env("TZ", zone), lines);
    assert_eq!((status, &*message), (0, ""));
    parse(str::from_utf8(&out).unwrap())
}

/// Each group's name and output.
fn outputs(report: &Value) -> Value {
    let groups = report["groups"].as_array().unwrap().iter();
    groups
        .map(|group| json!([group["name"], group["usage"]["output"]]))
        .collect()
}

#[test]
fn days_are_those_of_the_users_time_zone() {
    let lines = json_lines(&[
        logged("a", "/p", "2026-03-08T04:59:59Z", 1),
        logged("a", "/p", "2026-03-08T05:00:00Z", 20),
        // New York's clocks have gone forward by then.
        logged("a", "/p", "2026-03-09T03:59:59Z", 300),
        logged("a", "/p", "2026-03-09T04:00:00Z", 4000),
    ]);
    let new_york = "EST5EDT,M3.2.0,M11.1.0";
    assert_eq!(
        outputs(&report_in("UTC0", &["--by", "day"], &lines)),
        json!([["2026-03-08", 21], ["2026-03-09", 4300]])
    );
    assert_eq!(
        outputs(&report_in(new_york, &["--by", "day"], &lines)),
        json!([["2026-03-07", 1], ["2026-03-08", 320], ["2026-03-09", 4000]])
    );
    let one_day = report_in(
        new_york,
        &["--since", "2026-03-08", "--until", "2026-03-08"],
        &lines,
    );
    assert_eq!(
        [&one_day["requests"], &one_day["usage"]["output"]],
        [2, 320]
    );
}

#[test]
fn a_conversation_keeps_its_first_folder_its_subagents_and_what_follows_a_compaction() {
    let time = "2026-05-04T12:30:00Z";
    let mut subagent = logged("0123456789", "/src/harbour", time, 300);
    subagent["isSidechain"] = true.into();
    let lines = json_lines(&[
        logged("0123456789", "/src/harbour", time, 1),
        json!({"type": "system", "subtype": "compact_boundary"}),
        logged("0123456789", "/src/harbour/docs", time, 20),
        subagent,
        logged("b", r"C:\src\yard", time, 4000),
    ]);
    let report = report_in("UTC0", &["--by", "conversation"], &lines);
    assert_eq!(
        outputs(&report),
        json!([
            ["2026-05-04 12:30 yard b", 4000],
            ["2026-05-04 12:30 harbour 01234567", 321]
        ])
    );
    assert_eq!(report["groups"][1]["id"], "0123456789");
    assert_near(&report["groups"][0]["dollars"], 0.06);
    assert_eq!(
        outputs(&report_in("UTC0", &["--by", "project"], &lines)),
        json!([[r"C:\src\yard", 4000], ["/src/harbour", 321]])
    );
}

#[test]
fn each_kind_of_group_adds_up_to_the_bill() {
    let held = json!({"model": "gpt-5.5", "input": "Go on", "previous_response_id": "r"});
    let held = exchange(
        "/v1/responses",
        held,
        json!({"usage": {"input_tokens": 9000}}),
    );
    let files = [
        file("sums/claude.jsonl", CLAUDE_CODE),
        file("sums/rollout-1.jsonl", CODEX),
        file("sums/held.jsonl", json_lines(&[held])),
    ];
    for (by, count) in [
        ("day", 2),
        ("project", 2),
        ("model", 2),
        ("conversation", 3),
    ] {
        let arguments = [
            "report", "--json", "--by", by, &files[0], &files[1], &files[2],
        ];
        let report = parse(&output(&arguments, ""));
        let groups = report["groups"].as_array().unwrap();
        assert!(groups.len() >= count, "{by}: {groups:?}");
        for (part, whole) in [
            ("/requests", "/requests"),
            ("/usage/input", "/usage/input"),
            ("/dollars", "/bill/dollars"),
        ] {
            let parts = groups
                .iter()
                .filter_map(|group| group.pointer(part)?.as_f64());
            assert_near(report.pointer(whole).unwrap(), parts.sum());
        }
    }
}

#[test]
fn a_request_is_compared_with_one_before_the_period_and_one_without_a_time_is_named() {
    let turn = |turn, time: Value| {
        let mut line = exchange("/v1/messages", claude("x", turn), claudes_usage(0, 9000));
        line["time"] = time;
        line
    };
    let lines = json_lines(&[
        turn(1, "2026-03-04T23:00:00Z".into()),
        turn(2, "2026-03-05T01:00:00Z".into()),
        turn(3, Value::Null),
    ]);
    let report = report_in("UTC0", &["--since", "2026-03-05"], &lines);
    assert_eq!(report["requests"], 1);
    assert_eq!(report["cache"]["misses"][0]["miss"], "expired");
    assert!(
        report["blind_spots"]
            .to_string()
            .contains("No time is stated for 1 request")
    );
}

#[test]
fn a_bad_date_gets_the_right_form_and_an_empty_period_its_cause() {
    let log = json_lines(&[reply("a", 0, [0, 9000, 0])]);
    for date in [
        "yesterday",
        "05/04/2026",
        "2026-02-30",
        "26-05-04",
        "2026-05-04T10:00",
        "",
    ] {
        let (status, _, message) = run(&["report", "--until", date, "-"], &log);
        assert!(
            status == 2 && message.contains("YYYY-MM-DD, such as"),
            "{message}"
        );
    }
    for (flags, cause) in [
        (
            ["--since", "2026-06-02", "--until", "2026-06-01"],
            "is after --until",
        ),
        (
            ["--since", "2026-06-01", "--until", "2026-06-02"],
            "no request is in that period",
        ),
    ] {
        let (status, _, message) = run(&[&["report", "-"][..], &flags].concat(), &log);
        assert!(status == 1 && message.contains(cause), "{message}");
    }
}

#[test]
fn a_projects_name_stays_text() {
    const MARKUP: &str = "<img src=x>\u{1b}[2J\u{9b}\n";
    let time = "2026-05-04T12:00:00Z";
    let lines = json_lines(&[logged(MARKUP, MARKUP, time, 1), logged("b", "/p", time, 2)]);
    let page = file("projects.html", "");
    for flags in [
        &["--html", &page][..],
        &["--by", "project"],
        &["--by", "conversation"],
        &["--by", "conversation", "--json"],
    ] {
        let text = output(&[&["report", "-"], flags].concat(), &lines);
        let steers = |c: char| c.is_control() && c != '\n';
        assert!(
            text.contains("<img src=x>") && !text.contains(steers),
            "{text}"
        );
    }
    let html = std::fs::read_to_string(page).unwrap();
    assert!(html.contains("&lt;img") && !html.contains("<img"), "{html}");
    assert_eq!(html.matches(r#"<rect class="day""#).count(), 1);
}

#[test]
fn the_dearest_of_very_many_conversations_is_found_and_charted() {
    let time = "2026-05-04T12:00:00Z";
    let mut rows: Vec<Value> = (1..=21_000)
        .map(|n| logged(&format!("s{n}"), "/p", time, n))
        .collect();
    rows[500] = logged("dearest", "/p", time, 900_000);
    let page = file("many.html", "");
    let text = output(&["report", "--html", &page, "-"], json_lines(&rows));
    assert!(
        text.starts_with("21,000 requests in 21,000 conversations"),
        "{text}"
    );
    let first = text
        .lines()
        .skip_while(|line| *line != "Dearest conversations:")
        .nth(1);
    assert!(first.unwrap().ends_with("p dearest"), "{text}");
    assert!(text.lines().count() <= 24, "{text}");
    let html = std::fs::read_to_string(page).unwrap();
    assert_eq!(html.matches("label=\"Tokens by turn").count(), 200);
}
