use crate::support::*;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_promptpress"))
}

/// The exit status, standard output and standard error.
pub fn run_command(command: &mut Command, input: impl AsRef<[u8]>) -> (i32, Vec<u8>, String) {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        output.stdout,
        String::from_utf8(output.stderr).unwrap(),
    )
}

pub fn run(arguments: &[&str], input: impl AsRef<[u8]>) -> (i32, Vec<u8>, String) {
    run_command(program().args(arguments), input)
}

pub fn file(name: &str, content: impl AsRef<[u8]>) -> String {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path.to_str().unwrap().to_owned()
}

pub fn as_people_save_it(text: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{text}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    [
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ]
}

#[test]
fn compact_adds_nothing_and_returns_other_bytes_unchanged() {
    assert_eq!(run(&["compact"], PRETTY), (0, TIGHT.into(), String::new()));
    assert_eq!(run(&["compact"], b"\xff \n").1, b"\xff \n");
    assert_eq!(
        run(
            &[
                "compact",
                "--tool",
                "read_file",
                &file("result.json", PRETTY)
            ],
            ""
        )
        .1,
        PRETTY.as_bytes()
    );
}

#[test]
fn minify_names_the_place_of_an_error() {
    let message = "promptpress: standard input: not JSON at line 2, column 1: a trailing comma\n";
    assert_eq!(
        run(&["minify"], "{\"a\": 1,\r\n}"),
        (1, vec![], message.into())
    );
}

#[test]
fn rewrite_tells_the_format_and_gives_reasons() {
    assert_eq!(
        run(&["rewrite"], noisy()),
        (0, clean().into(), String::new())
    );
    let (status, out, message) = run(&["rewrite", "--path", "/v1/embeddings"], noisy());
    assert_eq!((status, out), (0, noisy().into()));
    assert!(message.contains("unknown_route"), "{message}");
    assert_eq!(
        parse(&run(&["rewrite", "--report"], noisy()).2)["results"]["changed"],
        1
    );
}

#[test]
fn files_with_a_byte_order_mark_read_like_clean_ones() {
    for schema in as_people_save_it("{\r\n \"$comment\": \"é\", \"type\": \"object\"\r\n}\r\n") {
        assert_eq!(run(&["minify"], schema).1, br#"{"type":"object"}"#);
    }
    for body in as_people_save_it(&noisy()) {
        assert_eq!(
            run(&["rewrite", "--path", CHAT], body).1,
            clean().as_bytes()
        );
    }
    for settings in as_people_save_it(r#"{"rules": {"json_whitespace": false}}"#) {
        assert_eq!(
            run(
                &["compact", "--config", &file("settings.json", settings)],
                PRETTY
            ),
            (0, PRETTY.into(), String::new())
        );
    }
    assert!(
        run(&["minify"], b"{\n\"\xe9\": 1}")
            .2
            .contains("line 2 is not UTF-8")
    );
}

#[test]
fn the_off_switch_stops_every_command() {
    for (command, input) in [
        ("compact", PRETTY.to_owned()),
        ("minify", "{ \"$comment\": \"c\" }".to_owned()),
        ("rewrite", noisy()),
    ] {
        let (status, out, message) = run_command(
            program().arg(command).env("PROMPTPRESS_DISABLE", "1"),
            &input,
        );
        assert_eq!(
            (status, out, &*message),
            (0, input.into(), "promptpress: passed over: disabled\n")
        );
    }
}

#[test]
fn replay_writes_a_line_for_each_exchange_and_names_bad_ones() {
    let exchange = |size: u64| {
        let response = serde_json::json!({"usage": {"prompt_tokens": size}}).to_string();
        serde_json::json!({"path": CHAT, "request": noisy(), "status": 200, "response": response})
    };
    let (status, out, message) = run(
        &["replay", "-"],
        format!("{}\r\n\r\n{{}}\n{}\n", exchange(900), exchange(100)),
    );
    let verdicts: Vec<_> = str::from_utf8(&out).unwrap().lines().map(parse).collect();
    assert_eq!(
        [&verdicts[0]["verdict"], &verdicts[1]["verdict"]],
        ["clear", "cut"]
    );
    assert_eq!(
        [&verdicts[1]["processed"], &verdicts[1]["held"]],
        [100, 900]
    );
    assert!(
        status == 1 && message.contains("standard input:3: an exchange needs `path`"),
        "{message}"
    );
}

#[test]
fn report_counts_real_tokens_and_its_parts_add_up() {
    let exchange = serde_json::json!({"path": CHAT, "request": noisy()});
    file(
        "traffic/a.json",
        &as_people_save_it(&format!("{:#}", parse(&noisy())))[1],
    );
    let lines = file(
        "traffic/more/b.JSONL",
        format!("\u{feff}{exchange}\r\n\r\n{{\"a\": 1,}}\r\n{}\r\n", noisy()),
    );
    let folder = lines.strip_suffix("/more/b.JSONL").unwrap();
    let (status, out, message) = run(&["report", "--json", folder], "");
    assert!(
        status == 1 && message.contains("b.JSONL: not JSON at line 3, column 9: a trailing comma"),
        "{message}"
    );

    let report = parse(str::from_utf8(&out).unwrap());
    let (safe, tokens) = (&report["profiles"]["safe"], |text| {
        bpe_openai::o200k_base().count(text)
    });
    assert_eq!(
        [&report["requests"], &report["tokens"]["results"]],
        [3, 3 * tokens(PRETTY)]
    );
    assert_eq!(
        safe["saved"]["results"],
        3 * (tokens(PRETTY) - tokens(TIGHT))
    );
    assert_eq!(safe["by_tool"]["get_order"], safe["saved"]);
    assert_eq!(
        [
            &safe["by_rule"]["comments"],
            &safe["by_rule"]["json_whitespace"]
        ],
        [&safe["saved"]["schemas"], &safe["saved"]["results"]]
    );
}

#[test]
fn report_shows_a_table_or_a_diff() {
    let shown = |flags: &[&str]| {
        String::from_utf8(run(&[&["report", "-"], flags].concat(), noisy()).1).unwrap()
    };
    let table = shown(&["--profile", "dense", "--tables"]);
    assert!(
        ["whole requests", "get_order", "json_whitespace", "dense"]
            .iter()
            .all(|part| table.contains(part)),
        "{table}"
    );
    assert!(!shown(&[]).contains("whole requests"));
    for flags in [&["--tables"][..], &["--json"]] {
        assert!(shown(flags).contains("dense-2") && !shown(flags).contains("classic"));
    }
    assert!(shown(&["--profile", "classic", "--tables"]).contains("classic (lossy)"));
    let diff = shown(&["--diff"]);
    assert!(
        diff.contains("-    \"$comment\": \"c\",\n")
            && diff.ends_with("-{\n-  \"id\": 7\n-}\n+{\"id\":7}\n"),
        "{diff}"
    );
}

#[test]
fn an_array_of_requests_reads_like_lines() {
    let (status, out, message) = run(
        &["report", "--json", "-"],
        format!("[\n{0},\n7,\n{0}\n]", noisy()),
    );
    assert_eq!(
        (status, &parse(str::from_utf8(&out).unwrap())["requests"]),
        (1, &2.into())
    );
    assert!(
        message.contains("standard input:3: not_json (a request body must be a JSON object)"),
        "{message}"
    );
}
