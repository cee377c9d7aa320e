//! A fuzzer that looks for bodies which take much time for each byte, or more as they grow.
//!
//! A shape is a few pieces of text, each written once or very many times, in one place of a
//! request. Those that slow down most as they grow are mutated further.

use fastrand::Rng;
use promptpress::{Format, Profile, Rewriter, Route, cut::Detector};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const SMALL_BYTES: usize = 8 << 10;
const GROWTH: usize = 16;
const KEPT_SHAPES: usize = 12;
/// Linear time gives 1, and quadratic time `GROWTH`. Caches and noise add a little.
const SUSPECT_SLOWDOWN: f64 = 4.0;

/// `№` stands for the number of the repetition, and `›` for the next one.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "\n", "\n", "\n", " ", "  ", "\t", "\r", "№", "№", "a", "é", "x.y", "[", "]", "{", "}", ",", ":", "\"", "\\", "|", "<", ">", "-", "+",
    "\x1b[31m", "\x1b[", "```", "^", "E   ", "1 | ", "     №\t", "src/deep/folder/", "a.rs:№:", "</div>\n</td>\n</tr>\n</p>\n",
    "a line that is long enough, number №\n", "the same long line of a log again\n", "{\"id\":№,\"url\":\"https://a.test/items/№\"},",
    "{\"k№\":1},", "{\"a\":", "\"k№\":{\"a\":1},", "\"[1, 2]\",", "{'a': №}, ", "File \"a\", line №\n", "Args:\n", "  p№ (int): the p\n",
    "cat ", "sudo ", "http://", "a/", "_", "[the next 3 lines start with a]\n",
];
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    r##""d№":{"items":{"$ref":"#/$defs/d›"}}"##, r##""d№":{"$ref":"#/$defs/d›"}"##, r##""d№":{"$ref":"#/$defs/d0"}"##, r#""p№":{"title":"P №"}"#,
    r#""p№":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null}"#, r##""p№":{"$ref":"#/$defs/d№"}"##, r#""d№":{"type":"null"}"#,
    r##""p№":{"$ref":"#/properties/p›"}"##, r#""p№":{"additionalProperties":true,"description":"The p"}"#, r#""d№":{"discriminator":{}}"#,
];

#[derive(Clone, Copy, Debug)]
enum Place {
    Results,
    ManyResults,
    Wrapped,
    Arguments,
    Description,
    Schema,
}

#[derive(Clone, Debug)]
struct Shape {
    place: Place,
    profile: Profile,
    /// Each with whether it is repeated. The first half makes one text, and the second another.
    pieces: [(String, bool); 6],
    keywords: [&'static str; 2],
}

fn piece(rng: &mut Rng) -> (String, bool) {
    (
        (0..rng.usize(..4))
            .map(|_| WORDS[rng.usize(..WORDS.len())])
            .collect(),
        rng.bool(),
    )
}

fn repeat(piece: &str, bytes: usize, separator: &str) -> String {
    let numbered = |n: usize| {
        piece
            .replace('№', &n.to_string())
            .replace('›', &(n + 1).to_string())
    };
    let copies: Vec<_> = (0..bytes / piece.len().max(1)).map(numbered).collect();
    copies.join(separator)
}

impl Shape {
    fn new(rng: &mut Rng) -> Self {
        use Place::*;
        let places = [
            Results,
            Results,
            Results,
            ManyResults,
            Wrapped,
            Arguments,
            Description,
            Schema,
        ];
        let mut pieces: [_; 6] = std::array::from_fn(|_| piece(rng));
        // References need texts that share some lines.
        if rng.bool() {
            let lines = format!("\n{}", format!("{}\n", piece(rng).0).repeat(4));
            pieces[4] = (piece(rng).0 + &lines, true);
            pieces[1] = (lines, false);
        }
        Self {
            place: places[rng.usize(..places.len())],
            profile: Profile::ALL[rng.usize(..Profile::ALL.len())],
            pieces,
            keywords: std::array::from_fn(|_| KEYWORDS[rng.usize(..KEYWORDS.len())]),
        }
    }

    fn mutated(mut self, rng: &mut Rng) -> Self {
        let (to, from) = (rng.usize(..6), rng.usize(..6));
        match rng.u8(..3) {
            0 => self.pieces[to] = piece(rng),
            1 => self.pieces[to].0 += &self.pieces[from].0.clone(),
            _ => self.pieces[to] = (self.pieces[from].0.clone(), rng.bool()),
        }
        self
    }

    fn body(&self, bytes: usize) -> String {
        let text = |pieces: &[(String, bool)], bytes: usize| -> String {
            pieces
                .iter()
                .map(|(piece, repeats)| {
                    repeat(piece, if *repeats { bytes / 3 } else { piece.len() }, "")
                })
                .collect()
        };
        let turn = |tool: &str, arguments: &str, result: &str| {
            let call = json!({"id": "c", "function": {"name": tool, "arguments": arguments}});
            [
                json!({"role": "assistant", "tool_calls": [call]}),
                json!({"role": "tool", "tool_call_id": "c", "content": result}),
            ]
        };
        let (first, second) = (
            text(&self.pieces[..3], bytes),
            text(&self.pieces[3..], bytes),
        );
        let map = |keyword| {
            serde_json::from_str::<Value>(&format!("{{{}}}", repeat(keyword, bytes / 2, ",")))
                .unwrap_or_default()
        };
        let tool = |description: &str| {
            let schema = json!({"properties": map(self.keywords[0]), "$defs": map(self.keywords[1]), "items": {"$ref": "#/$defs/d0"}});
            json!({"tools": [{"function": {"name": "t", "description": description, "parameters": schema}}]}).to_string()
        };
        let turns = match self.place {
            Place::Results => vec![
                turn("fetch", "1", &first),
                turn("fetch", "2", &second),
                turn("fetch", "3", &format!("[{second}1]")),
            ],
            Place::ManyResults => {
                let each = text(&self.pieces, 300);
                (0..bytes / (each.len() + 150))
                    .map(|n| turn("fetch", &n.to_string(), &format!("{each}{n}")))
                    .collect()
            }
            Place::Wrapped => vec![turn(
                "bash",
                "make",
                &json!({"output": first, "more": [second]}).to_string(),
            )],
            Place::Arguments => vec![
                turn("bash", &json!({"command": first}).to_string(), "a "),
                turn("get", &json!({&first: second}).to_string(), "a "),
            ],
            Place::Description => return tool(&(first + &second)),
            Place::Schema => return tool(""),
        };
        json!({"messages": turns.concat()}).to_string()
    }

    /// Zero for a body that is too small to tell.
    fn nanoseconds_per_byte(&self, bytes: usize) -> f64 {
        let body = self.body(bytes);
        if body.len() < bytes / 4 {
            return 0.0;
        }
        let (route, rewriter, detector) = (
            Route::new(Format::OpenAiChat),
            Rewriter::new(self.profile),
            Detector::default(),
        );
        let once = || {
            let start = Instant::now();
            detector.begin(&route, &rewriter.rewrite(&route, body.as_bytes()).body);
            start.elapsed()
        };
        once().min(once()).as_nanos() as f64 / body.len() as f64
    }
}

pub fn search(time: Duration) -> Result<(), &'static str> {
    let (mut rng, start) = (Rng::new(), Instant::now());
    let mut slowest: Vec<(f64, Shape)> = Vec::new();
    let (mut tried, mut most_per_byte) = (0, 0.0);
    while start.elapsed() < time {
        let shape = match rng.choice(&slowest) {
            Some((_, parent)) if rng.bool() => parent.clone().mutated(&mut rng),
            _ => Shape::new(&mut rng),
        };
        let [small, large] =
            [SMALL_BYTES, SMALL_BYTES * GROWTH].map(|bytes| shape.nanoseconds_per_byte(bytes));
        most_per_byte = large.max(most_per_byte);
        slowest.push((large / small.max(1.0), shape));
        slowest.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        // Two for each place, so that one slow kind does not crowd out the others.
        let mut kept = [0; KEPT_SHAPES / 2];
        slowest.retain(|(_, shape)| {
            kept[shape.place as usize] += 1;
            kept[shape.place as usize] <= 2
        });
        tried += 1;
    }
    println!("\n{tried} shapes took at most {most_per_byte:.0} ns a byte. These slow down most:");
    let mut is_linear = true;
    for (_, shape) in slowest {
        let [small, large] = [GROWTH / 2, GROWTH * GROWTH / 2]
            .map(|times| shape.nanoseconds_per_byte(SMALL_BYTES * times));
        println!("  from {small:.0} to {large:.0} ns a byte: {shape:?}");
        is_linear &= large <= small.max(1.0) * SUSPECT_SLOWDOWN;
    }
    if is_linear {
        Ok(())
    } else {
        Err("a shape takes more than linear time")
    }
}
