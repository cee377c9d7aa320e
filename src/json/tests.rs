//! Each kernel, on each back end, against a plain version that reads one byte at a time.

use super::grammar::validate;
use super::*;
use crate::simd::vector::{Block, WIDTH, back_ends, positions, samples};

const JSON_PIECES: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\"",
    "\"",
    " ",
    "\n",
    "\t",
    "\\\\",
    "\\\"",
    "\\n",
    "\\u00e9",
    "\\u12",
    "\\x",
    "é",
    "1",
    "true",
    "\u{1}",
    "\u{c}",
    "some words",
];
const LITERAL_PIECES: &[&str] = &[
    "a",
    "n",
    "t",
    "u",
    " ",
    "é",
    "😀",
    "\\\\",
    "\\\"",
    "\\n",
    "\\t",
    "\\r",
    "\\/",
    "\\b",
    "\\f",
    "\\u0041",
    "\\u0416",
    "\\ud83d\\ude00",
    "plain words",
];

/// Each byte, with whether it is escaped and whether it is between quotes.
fn scalar_states(text: &str) -> impl Iterator<Item = (u8, bool, bool)> {
    text.bytes().scan((false, false), |(escaping, open), byte| {
        let escaped = std::mem::replace(escaping, false);
        *escaping = byte == b'\\' && !escaped;
        let delimits = byte == b'"' && !escaped;
        *open ^= delimits;
        Some((byte, escaped, *open && !delimits))
    })
}

fn scalar_tokens(text: &str) -> Vec<usize> {
    let mut found = Vec::new();
    let mut in_word = false;
    for (at, (byte, escaped, inside)) in scalar_states(text).enumerate() {
        let is_mark = (byte == b'"' && !escaped) || b"{}[],:".contains(&byte);
        let is_word = !inside && !is_mark && !b" \t\r\n".contains(&byte);
        let sound_escape = b"\"\\/bfnrt".contains(&byte)
            || (byte == b'u' && hex4(&text.as_bytes()[at + 1..]).is_some());
        if if inside {
            byte < 0x20 || (escaped && !sound_escape)
        } else {
            is_mark || (is_word && !in_word)
        } {
            found.push(at);
        }
        in_word = is_word;
    }
    found
}

#[test]
fn tokens_match_the_scalar_version() {
    for text in samples(JSON_PIECES) {
        for level in back_ends() {
            let mut tokens = tokens::Tokens::new(level, text.as_bytes());
            let found: Vec<_> = std::iter::repeat_with(|| tokens.next().at)
                .take_while(|&at| at < text.len())
                .collect();
            assert_eq!(found, scalar_tokens(&text), "{level:?} {text:?}");
        }
    }
}

#[test]
fn a_block_full_of_tokens_fits_the_batch() {
    for length in 0..1500 {
        let text = format!("{}{}", "[".repeat(length), "]".repeat(length));
        assert_eq!(validate(&text, usize::MAX).is_ok(), length > 0);
    }
}

/// An array or object, with whitespace of any length between its tokens and now and then a fault.
fn nearly_json(rng: &mut fastrand::Rng, depth: u32, out: &mut String) {
    let put = |rng: &mut fastrand::Rng, token: &str, out: &mut String| {
        out.push_str(if rng.u8(..60) == 0 {
            ["", JSON_PIECES[rng.usize(..JSON_PIECES.len())]][rng.usize(..2)]
        } else {
            token
        });
        out.push_str(&[" ", "\r\n\t"][rng.usize(..2)].repeat([0, 0, 0, 1, 3, 70][rng.usize(..6)]));
    };
    let string = |rng: &mut fastrand::Rng| {
        format!(
            "\"{}\"",
            LITERAL_PIECES[rng.usize(..LITERAL_PIECES.len())].repeat(rng.usize(..40))
        )
    };
    let is_object = rng.bool();
    put(rng, if is_object { "{" } else { "[" }, out);
    for index in 0..rng.usize(..4) {
        let key = string(rng);
        let value = [&string(rng), "-1.5e3", "null"][rng.usize(..3)].to_owned();
        [(index > 0, ","), (is_object, &key), (is_object, ":")]
            .iter()
            .filter(|(on, _)| *on)
            .for_each(|(_, token)| put(rng, token, out));
        if depth > 0 && rng.bool() {
            nearly_json(rng, depth - 1, out)
        } else {
            put(rng, &value, out)
        }
    }
    put(rng, if is_object { "}" } else { "]" }, out);
}

#[test]
fn checking_and_stripping_match_the_grammar_and_the_scalar_version() {
    let documents = (0..20_000).map(|seed| {
        let mut text = String::new();
        nearly_json(&mut fastrand::Rng::with_seed(seed), 3, &mut text);
        text
    });
    // Every sequence of up to five tokens, in an array and in an object.
    const TOKENS: [&str; 9] = ["", "{", "}", "[", "]", ",", ":", "\"a\"", "1 "];
    let sequences = (0..9usize.pow(5)).flat_map(|number| {
        let tokens: String = (0..5)
            .map(|place| TOKENS[number / 9usize.pow(place) % 9])
            .collect();
        [
            format!("[{tokens}]"),
            format!("{{\"k\":{tokens}}}"),
            format!("{{{tokens}"),
        ]
    });
    // Each ending, at each place in a block of tokens and in a batch of them.
    let endings = [
        r#"{"a":1}]"#,
        r#"{"a":1,2}]"#,
        r#"{"a"}]"#,
        "{1:2}]",
        "1:2]",
        "]",
        "1}",
        "1],[1]",
        "1]1",
    ];
    let long = (0..300).flat_map(|count| {
        let starts = ["[", "[[],"].map(|start| start.to_owned() + &"1,".repeat(count));
        endings
            .into_iter()
            .flat_map(move |ending| starts.clone().map(|start| start + ending))
    });
    let deep = [512, 513].map(|depth| "[".repeat(depth) + &"]".repeat(depth));
    let levels = back_ends();
    let mut well_formed = 0;
    for text in documents.chain(sequences).chain(long).chain(deep) {
        let is_json = text.trim_start().starts_with(['{', '[']) && validate(&text, 512).is_ok();
        let kept: Vec<u8> = scalar_states(&text)
            .filter(|s| s.2 || s.0 > b' ')
            .map(|s| s.0)
            .collect();
        let expected = is_json.then(|| String::from_utf8(kept).ok().filter(|kept| *kept != text));
        for &level in &levels {
            assert_eq!(
                whitespace::check_with(level, &text).map(|checked| checked.stripped),
                expected,
                "{level:?} {text:?}"
            );
        }
        well_formed += usize::from(is_json);
    }
    assert!(well_formed > 10_000, "{well_formed}");
}

#[test]
fn unescaping_and_quoting_match_serde() {
    for raw in samples(LITERAL_PIECES) {
        let text: String = serde_json::from_str(&format!("\"{raw}\"")).unwrap();
        for level in back_ends() {
            assert_eq!(
                literal::unescape(level, &raw),
                (text.clone(), true),
                "{level:?}"
            );
            let mut escaped = String::new();
            Spelling::default().escape_with(level, &text, &mut escaped);
            assert_eq!(
                format!("\"{escaped}\""),
                serde_json::to_string(&text).unwrap(),
                "{level:?}"
            );
        }
        let respelled = quote(&text, Spelling::of(Literal(&raw)));
        assert_eq!(serde_json::from_str::<String>(&respelled).unwrap(), text);
    }
}

#[test]
fn a_lone_surrogate_is_not_text() {
    assert!(Literal(r"a\ud83d b").decode().is_none());
    assert_eq!(
        Literal(r"a\ud83d\n\ude00").decode_lossy(),
        "a\u{fffd}\n\u{fffd}"
    );
}

#[test]
fn needless_escapes_keep_their_spelling() {
    let raw = r"caf\u00e9 \u003cb\u003e a\/b \ud83d\ude00";
    let text = Literal(raw).decode().unwrap();
    assert_eq!(
        quote(&text, Spelling::of(Literal(raw))),
        format!("\"{raw}\"")
    );
}

#[test]
fn keys_are_found_under_escapes_and_the_last_one_wins() {
    let mut tape = Tape::default();
    let root = tape
        .parse(r#"{"role":1,"r\u006fle":[2,{"a":3}],"roles":4}"#)
        .unwrap();
    assert_eq!(root.get("role").raw(), r#"[2,{"a":3}]"#);
    assert_eq!(root.get("none").get("deeper").kind(), Kind::Missing);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, message) in [
        ("{\n  \"é\": 1,\n}", "line 3, column 1: a trailing comma"),
        ("[1, 2", "line 1, column 6: the text ends too early"),
        (
            "{\"p\": \"C:\\dir\"}",
            "line 1, column 11: an invalid escape",
        ),
        ("// note\n{}", "line 1, column 1: a comment"),
        (
            "```json\n{}",
            "line 1, column 1: a backtick (is this a Markdown fence?)",
        ),
        ("[-Infinity]", "line 1, column 3: NaN or Infinity"),
        ("", "line 1, column 1: the text is empty"),
    ] {
        assert_eq!(
            JsonError::check(text).unwrap_err().to_string(),
            format!("not JSON at {message}")
        );
    }
}

/// The one instruction is used only where the CPU has it, but the library has it on all back ends.
#[test]
fn both_ways_to_drop_bytes_agree() {
    let bytes: Vec<u8> = (1..=64).collect();
    for seed in 0..500 {
        let keep = fastrand::Rng::with_seed(seed).u64(..);
        let expected: Vec<u8> = positions(keep).map(|at| bytes[at]).collect();
        for level in back_ends() {
            let mut appended = Vec::with_capacity(WIDTH);
            let compressed = fearless_simd::dispatch!(level, simd => {
                let block = Block::load(simd, &bytes, 0, 0);
                block.append(keep, &mut appended);
                block.compressed(keep)
            });
            assert_eq!(appended, expected, "{level:?}");
            assert!(compressed.starts_with(&expected), "{level:?}");
        }
    }
}
