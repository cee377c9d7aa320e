//! Starting inputs for each target, from the test vectors and the recorded exchanges.

use promptpress::{Format, Settings};
use serde_json::Value;

const STREAM: &str = "data: {\"usage\":{\"prompt_tokens\":9}}\n\ndata: [DONE]\n\n";
const SETTINGS: &str = r#"{"profile":"dense-2","ask_for_usage":true,"grow_window":4096,"rules":{"tables":false},"limits":{"max_anchor_bytes":65536}}"#;
const LIST: &str =
    r#"{"models":[{"name":"m","digest":"0123456789ab","context_length":64}],"model_info":{}}"#;

fn lines(folder: &str) -> Vec<Value> {
    let files =
        std::fs::read_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.sort();
    let text: String = files
        .iter()
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .collect();
    text.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

pub fn all() -> Vec<(&'static str, Vec<u8>)> {
    let text = |value: &Value, key: &str| value[key].as_str().unwrap_or_default().to_owned();
    let (mut seeds, mut exchanges) = (Vec::new(), Vec::new());
    for vector in lines("vectors") {
        let input = text(&vector, "input");
        match &*text(&vector, "op") {
            "rewrite" => exchanges.push((text(&vector, "path"), input, STREAM.to_owned())),
            "compact" => {
                seeds.push((
                    "result",
                    format!("{input}\0bash\0{{\"command\":\"gh api a/b | jq .c\"}}").into(),
                ));
                seeds.push(("result", input.into()));
            }
            _ => seeds.push((
                "schema",
                format!("{input}\0{}\n  A\n    b\n", text(&vector, "description")).into(),
            )),
        }
    }
    let in_cases = lines("verdicts").into_iter().flat_map(|case| {
        let input = text(&case, "input");
        input
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect::<Vec<Value>>()
    });
    for exchange in lines("stored").into_iter().chain(in_cases) {
        exchanges.push((
            text(&exchange, "path"),
            text(&exchange, "request"),
            text(&exchange, "response"),
        ));
    }
    for (path, request, response) in exchanges {
        let Ok(route) = Settings::new().admit("POST", &path, []) else {
            continue;
        };
        let format = Format::ALL
            .iter()
            .position(|&format| format == route.format())
            .unwrap() as u8;
        for profile in 0..3 {
            seeds.push((
                "request",
                [
                    &[format + profile * Format::ALL.len() as u8],
                    request.as_bytes(),
                ]
                .concat(),
            ));
        }
        seeds.push(("response", [&[format, 35], response.as_bytes()].concat()));
        seeds.push((
            "settings",
            format!("{SETTINGS}\0{path}\0authorization\0AWS4-x").into(),
        ));
        let (step, answer) = ("\x0b".to_owned(), format!("\x0c{LIST}"));
        let start = [SETTINGS, &path, "\0", &format!("\x01{request}")].map(str::to_owned);
        let end = [
            "\x02content-type: text/event-stream",
            &format!("\x03{response}"),
            "\x04",
            "\x05",
        ]
        .map(str::to_owned);
        let calls = start
            .into_iter()
            .chain([step, answer].into_iter().cycle().take(16))
            .chain(end);
        seeds.push((
            "capi",
            calls
                .map(String::into_bytes)
                .collect::<Vec<_>>()
                .join(&0xfe),
        ));
    }
    seeds
}
