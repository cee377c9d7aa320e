//! Seeded inputs for the property tests.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn scalar(rng: &mut Rng) -> Value {
    match rng.u8(..6) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 => json!(rng.i32(-5..500)),
        _ => json!(pick(
            rng,
            &[
                "",
                "a b",
                "é 北 😀",
                "\"q\" \\",
                "x \n y",
                "\u{200b}",
                "[ 1 ]",
                "a longer piece of text"
            ]
        )),
    }
}

pub fn value(rng: &mut Rng, depth: u32) -> Value {
    const KEYS: [&str; 6] = [
        "id",
        "customer_name",
        "shipping address",
        "é",
        "",
        "unit_price",
    ];
    let record = |rng: &mut Rng, id: usize, nested: bool| {
        let field = |rng: &mut Rng, key: &str| match key {
            "id" => json!(format!("k{id}")),
            "é" if nested => {
                json!({"first_part": scalar(rng), "second_part": value(rng, depth - 1)})
            }
            "" => json!("the same"),
            _ => value(rng, depth.min(2) - 1),
        };
        let keys: Vec<_> = KEYS.iter().filter(|_| rng.u8(..30) > 0).collect();
        Value::Object(
            keys.into_iter()
                .map(|key| (key.to_string(), field(rng, key)))
                .collect(),
        )
    };
    let (count, nested) = (rng.usize(..6), rng.bool());
    match rng.u8(..if depth == 0 { 1 } else { 7 }) {
        0..3 => scalar(rng),
        3 => (0..count).map(|_| value(rng, depth - 1)).collect(),
        4 => (0..count).map(|id| record(rng, id, nested)).collect(),
        5 => Value::Object(
            (0..count)
                .map(|id| (format!("k{}", id + count % 2), record(rng, id, nested)))
                .collect(),
        ),
        _ => record(rng, 0, nested),
    }
}

/// JSON text of an array, in one of the ways that programs write it.
pub fn json_text(rng: &mut Rng) -> String {
    let value = json!([value(rng, 2)]);
    match rng.u8(..3) {
        0 => value.to_string(),
        1 => format!("{value:#}"),
        _ => format!("{value:#}\n")
            .replace('é', "\\u00e9")
            .replace('\n', "\r\n\t"),
    }
}

pub fn text(rng: &mut Rng) -> String {
    const PIECES: &[&str] = &[
        "\n",
        "\n",
        "\n",
        "\r\n",
        "\r",
        " ",
        "  ",
        "\t",
        "    ",
        "        \n",
        "word",
        "Args:",
        "a: the a",
        "{",
        "}",
        "[",
        "]",
        ",",
        "\"",
        "1",
        "```",
        "`",
        "é",
        "\u{feff}",
        "\\u00e9",
        "\u{1b}[31m",
        "\u{1b}[2K",
        "src/deep/er/folder/file.rs\n",
        "the same long line again\n",
    ];
    (0..rng.usize(..25))
        .map(|_| {
            if rng.u8(..15) == 0 {
                json_text(rng)
            } else {
                pick(rng, PIECES).to_owned()
            }
        })
        .collect()
}

/// Paths, search matches and log lines.
pub fn listing(rng: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..rng.usize(1..4) {
        let root = pick(
            rng,
            &[
                "",
                "/home/dev/shop/",
                "C:\\Users\\dev\\",
                "orders-7f9c 2026-03-04 10:",
            ],
        );
        let ends = pick(
            rng,
            &[
                &[""][..],
                &[":12:  let x = 1; ", "-13-", ":7:a.rs:1:b", ":1:]"],
            ],
        );
        for _ in 0..rng.usize(1..9) {
            let folder = pick(
                rng,
                &[
                    "src/",
                    "packages/agent/src/wire/chat/",
                    "packages/agent/src/wire/é/",
                    "2026/",
                    "§1/",
                ],
            );
            for _ in 0..rng.usize(1..5) {
                let name = pick(rng, &["mod.rs", "mod.rs", "mod.rs", "a-1.txt", "[id].ts"]);
                text.extend([root, folder, name, pick(rng, ends), "\n"]);
            }
            text += pick(rng, &["", "", "", "", "", "--\n", "\n"]);
        }
    }
    text
}

/// Sections, of which some come up again.
pub fn page(rng: &mut Rng) -> String {
    let section = |rng: &mut Rng| {
        let topic = rng.u8(..6);
        (0..rng.usize(1..9))
            .map(|line| format!("- item {line} of part {topic}, with a few more words\n"))
            .collect::<String>()
    };
    (0..rng.usize(1..9)).map(|_| section(rng)).collect()
}

/// The text with some lines dropped, changed or added.
pub fn revision(rng: &mut Rng, text: &str) -> String {
    let revise = |line: &str| match rng.u8(..24) {
        0 => String::new(),
        1 => format!("{line}- added at {}\n", rng.u32(..)),
        2 => format!("- changed at {}\n", rng.u32(..)),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(revise).collect()
}

pub fn tree(rng: &mut Rng) -> String {
    let units = pick(rng, &[&["\t"][..], &["  "], &["    "], &["  ", "\t"]]);
    let line = |rng: &mut Rng| {
        format!(
            "{}- node {}\n",
            pick(rng, units).repeat(pick(rng, &[0, 1, 1, 1, 2, 3])),
            rng.u32(..)
        )
    };
    (0..rng.usize(..90)).map(|_| line(rng)).collect()
}

pub fn columns(rng: &mut Rng) -> String {
    let row = |rng: &mut Rng| {
        let cells = (0..4).map(|_| {
            format!(
                "{:12}",
                pick(
                    rng,
                    &["web", "Running", "12", "é", "1/1", "Size:", "two words", ""]
                )
            )
        });
        cells.collect::<String>() + "end\n"
    };
    (0..rng.usize(..12)).map(|_| row(rng)).collect()
}

/// Records with fields that are made of other fields.
pub fn linked_records(rng: &mut Rng) -> Value {
    let is_regular = rng.bool();
    let record = |rng: &mut Rng| {
        let (id, login) = (rng.u32(..5000), pick(rng, &["ada", "bo", "o/r", "é"]));
        let url = format!("https://api.example.test/repos/{login}/issues/{id}");
        let mut record = json!({
            "id": id,
            "url": url,
            "comments_url": format!("{url}/comments"),
            "user": {"login": login, "home": format!("https://example.test/people/{login}")},
        });
        if !is_regular && rng.u8(..4) == 0 {
            record[pick(rng, &["url", "comments_url", "id"])] =
                json!(pick(rng, &["<id>", "", "a \"b\""]));
        }
        record
    };
    (0..rng.usize(4..12)).map(|_| record(rng)).collect()
}

pub fn result(rng: &mut Rng) -> String {
    match rng.u8(..10) {
        8 => pick::<fn(&mut Rng) -> String>(rng, &[listing, page, tree, columns])(rng) + &text(rng),
        9 => linked_records(rng).to_string(),
        0..2 => json_text(rng),
        2 => json!({"content": [{"type": "text", "text": result(rng)}]}).to_string(),
        3 => json!({"output": result(rng).repeat(rng.usize(1..4)), "code": 0}).to_string(),
        4 => {
            (rng.usize(..9)..rng.usize(9..30))
                .map(|n| format!("line {n} of a log that comes up again\n"))
                .collect::<String>()
                + &text(rng)
        }
        _ => text(rng),
    }
}

pub fn schema(rng: &mut Rng, depth: u32) -> Value {
    let mut schema = Map::new();
    let map = |rng: &mut Rng| {
        Value::Object(
            (0..rng.usize(..4))
                .map(|_| {
                    (
                        pick(rng, &["a", "b", "title"]).to_owned(),
                        self::schema(rng, depth - 1),
                    )
                })
                .collect(),
        )
    };
    for _ in 0..rng.usize(..5) {
        let (key, value) = match rng.u8(..if depth == 0 { 8 } else { 13 }) {
            0 => (
                "type",
                pick(
                    rng,
                    &[
                        json!("string"),
                        json!(["object"]),
                        json!(["string", "null"]),
                    ]
                    .each_ref(),
                )
                .clone(),
            ),
            1 => ("title", json!(pick(rng, &["A", "Other", "tArguments"]))),
            2 => ("description", json!(text(rng))),
            3 => ("$comment", json!(pick(rng, &["note", "#/$defs/a"]))),
            4 => (
                "$ref",
                json!(pick(
                    rng,
                    &["#", "#/$defs/a", "#/$defs/a", "#/$defs/b", "#/properties/a"]
                )),
            ),
            5 => ("$schema", json!("http://json-schema.org/draft-07/schema#")),
            6 => ("default", scalar(rng)),
            7 => ("additionalProperties", json!(rng.bool())),
            8 => (
                "anyOf",
                json!([self::schema(rng, depth - 1), {"type": "null"}]),
            ),
            9 | 10 => ("$defs", map(rng)),
            _ => ("properties", map(rng)),
        };
        schema.insert(key.to_owned(), value);
    }
    Value::Object(schema)
}

/// The text with a few bytes dropped, doubled or replaced.
pub fn damage(rng: &mut Rng, text: &str) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    for _ in 0..rng.usize(..3).min(characters.len()) {
        let at = rng.usize(..characters.len());
        match rng.u8(..3) {
            0 => drop(characters.remove(at)),
            1 => characters.insert(at, characters[at]),
            _ => {
                characters[at] = pick(
                    rng,
                    &[
                        '"', '\\', ',', ':', '[', '}', '0', '-', '.', 'e', 'u', ' ', '\n', '\0',
                        '\u{c}',
                    ],
                )
            }
        }
    }
    characters.into_iter().collect()
}
