//! Tool results whose facts are known, and the parts that they are made of.

use fastrand::Rng;
use serde_json::{Value, json};

pub const QUESTIONS_PER_SCENE: usize = 3;

const NAMES: &str = "alder birch cedar dahlia elm fern hazel iris juniper laurel maple nettle \
                     olive poppy rowan sage thyme willow";
const CITIES: &str = "Oslo Lima Cairo Perth Quito Osaka Dakar Turin Hanoi Porto Accra Bern";
const FIELDS: [&str; 9] = [
    "city", "price", "stock", "owner", "weight", "shelf", "origin", "height", "batch",
];

pub struct Scene {
    pub tools: Vec<Value>,
    pub calls: Vec<SceneCall>,
    pub questions: Vec<Question>,
}

pub struct SceneCall {
    pub tool: &'static str,
    pub arguments: Value,
    pub result: String,
}

#[derive(Clone)]
pub struct Question {
    pub text: String,
    pub answer: String,
}

impl Scene {
    pub fn of_calls(calls: Vec<SceneCall>, questions: Vec<Question>) -> Self {
        Self {
            tools: Vec::new(),
            calls,
            questions,
        }
    }

    pub fn of_tool(tool: &'static str, result: String, questions: Vec<Question>) -> Self {
        Self::of_calls(
            vec![SceneCall {
                tool,
                arguments: json!({}),
                result,
            }],
            questions,
        )
    }

    pub fn of_command(command: &str, result: String, questions: Vec<Question>) -> Self {
        let arguments = json!({"command": command});
        Self::of_calls(
            vec![SceneCall {
                tool: "bash",
                arguments,
                result,
            }],
            questions,
        )
    }

    /// A Chat Completions request, as yet without a question.
    pub fn request(&self, model: &str) -> Value {
        let mut messages = Vec::new();
        if !self.calls.is_empty() {
            messages.push(json!({"role": "user", "content": "Look these up for me."}));
        }
        for (number, call) in self.calls.iter().enumerate() {
            // Mistral's templates take only ids of nine letters or digits.
            let id = format!("call{number:05}");
            let function = json!({"name": call.tool, "arguments": call.arguments.to_string()});
            let calls = json!([{"id": id, "type": "function", "function": function}]);
            messages.push(json!({"role": "assistant", "content": "", "tool_calls": calls}));
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": call.result}));
        }
        let mut request = json!({"model": model, "messages": messages});
        if !self.tools.is_empty() {
            request["tools"] = self.tools.clone().into();
        }
        request
    }
}

pub fn question(text: String, answer: impl ToString) -> Question {
    Question {
        text,
        answer: answer.to_string(),
    }
}

/// So many of the items, in any order.
pub fn sample<T>(rng: &mut Rng, items: impl IntoIterator<Item = T>, count: usize) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    rng.shuffle(&mut items);
    items.truncate(count);
    items
}

/// One question about each of a few items.
pub fn ask_about<T>(rng: &mut Rng, items: &[T], ask: impl FnMut(&T) -> Question) -> Vec<Question> {
    sample(rng, items, QUESTIONS_PER_SCENE)
        .into_iter()
        .map(ask)
        .collect()
}

pub fn names(rng: &mut Rng, count: usize) -> Vec<&'static str> {
    sample(rng, NAMES.split(' '), count)
}

pub fn cities(rng: &mut Rng, count: usize) -> Vec<&'static str> {
    sample(rng, CITIES.split(' '), count)
}

/// Names, each with a number of three digits.
pub fn numbered_names(rng: &mut Rng, count: usize) -> Vec<(&'static str, u32)> {
    let names = names(rng, count);
    names
        .into_iter()
        .map(|name| (name, rng.u32(100..1000)))
        .collect()
}

/// Items with the same fields, of which the first is the name.
pub struct Inventory {
    pub records: Vec<Vec<(&'static str, Value)>>,
    pub questions: Vec<Question>,
}

impl Inventory {
    pub fn new(rng: &mut Rng, fields: usize, items: usize) -> Self {
        let mut records = Vec::new();
        for name in names(rng, items) {
            let others = FIELDS[..fields - 1]
                .iter()
                .map(|&key| (key, field_value(rng, key)));
            records.push(
                [("name", name.into())]
                    .into_iter()
                    .chain(others)
                    .collect::<Vec<_>>(),
            );
        }
        let mut choice = rng.fork();
        let questions = ask_about(rng, &records, |record| {
            let (key, value) = &record[choice.usize(1..fields)];
            question(
                format!("What is the {key} of {}?", plain(&record[0].1)),
                plain(value),
            )
        });
        Self { records, questions }
    }

    /// Each record as its fields, written one way and joined.
    pub fn rows(&self, joint: &str, field: impl Fn(&str, &Value) -> String) -> Vec<String> {
        let row = |record: &Vec<(&str, Value)>| {
            let fields: Vec<String> = record
                .iter()
                .map(|(key, value)| field(key, value))
                .collect();
            fields.join(joint)
        };
        self.records.iter().map(row).collect()
    }

    /// On one line, with a space after each comma and colon.
    pub fn json(&self) -> String {
        let rows = self.rows(", ", |key, value| format!("\"{key}\": {value}"));
        format!("[{{{}}}]", rows.join("}, {"))
    }
}

fn field_value(rng: &mut Rng, key: &str) -> Value {
    match key {
        "city" | "origin" => cities(rng, 1)[0].into(),
        "owner" => names(rng, 1)[0].into(),
        "stock" | "shelf" => rng.u32(10..100).into(),
        "batch" => rng.u32(1000..10_000).into(),
        _ => rng.u32(100..1000).into(),
    }
}

/// A string without its quotes, or a number.
pub fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
