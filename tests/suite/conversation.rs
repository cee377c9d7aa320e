//! Seeded conversations, written in any format.

use crate::generate::{self, pick};
use fastrand::Rng;
use promptpress::Format;
use serde_json::{Value, json};

/// Stands where a description, a schema or a result goes, with its number between the marks.
const MARK: &str = "@slot@";

#[derive(Clone)]
pub struct Conversation {
    pub format: Format,
    is_indented: bool,
    /// The two tools' descriptions and schemas, and then each turn's result.
    items: Vec<Value>,
    turns: Vec<Turn>,
}

#[derive(Clone)]
struct Turn {
    id: &'static str,
    tool: &'static str,
    /// Text that is as noisy as a result, but is none.
    words: String,
}

impl Conversation {
    pub fn new(rng: &mut Rng) -> Self {
        let mut items: Vec<Value> = (0..2)
            .flat_map(|_| [json!(generate::text(rng)), generate::schema(rng, 3)])
            .collect();
        let results: Vec<_> = (0..4).map(|_| generate::result(rng)).collect();
        let mut turns = Vec::new();
        for _ in 0..rng.usize(..8) {
            items.push(json!(results[rng.usize(..4)]));
            turns.push(Turn {
                id: pick(rng, &["c1", "c2"]),
                tool: pick(rng, &["get", "get", "find", "read"]),
                words: results[rng.usize(..4)].clone(),
            });
        }
        Self {
            format: pick(rng, Format::ALL),
            is_indented: rng.bool(),
            items,
            turns,
        }
    }

    /// Takes the last turn off, and tells whether there was one.
    pub fn shorten(&mut self) -> bool {
        self.turns.pop().is_some()
    }

    pub fn body(&self) -> String {
        let parts = self.parts().into_iter();
        parts
            .map(|(fixed, item)| {
                fixed + &item.map_or(String::new(), |item| self.write(&self.items[item]))
            })
            .collect()
    }

    /// The items of a rewritten body, by their numbers. All its other bytes must be the original's.
    pub fn items_of<'b>(&self, mut body: &'b str) -> std::collections::BTreeMap<usize, &'b str> {
        let mut items = std::collections::BTreeMap::new();
        for (fixed, item) in self.parts() {
            body = body
                .strip_prefix(&fixed)
                .unwrap_or_else(|| panic!("{fixed}\nis not the start of\n{body}"));
            if let Some(item) = item {
                let mut values = serde_json::Deserializer::from_str(body).into_iter::<Value>();
                values.next().unwrap().unwrap();
                let written;
                (written, body) = body.split_at(values.byte_offset());
                items.insert(item, written);
            }
        }
        assert_eq!(body, "");
        items
    }

    fn write(&self, value: &Value) -> String {
        if self.is_indented {
            format!("{value:#}")
        } else {
            value.to_string()
        }
    }

    /// The bytes that may not change, each with the number of the item that follows.
    fn parts(&self) -> Vec<(String, Option<usize>)> {
        let frame = self.write(&self.frame());
        let mut parts = Vec::new();
        let mut rest = &frame[..];
        while let Some((fixed, slot)) = rest.split_once(&format!("\"{MARK}")) {
            let number;
            (number, rest) = slot.split_once(&format!("{MARK}\"")).unwrap();
            parts.push((fixed.to_owned(), number.parse().ok()));
        }
        parts.push((rest.to_owned(), None));
        parts
    }

    fn frame(&self) -> Value {
        let slot = |number: usize| json!(format!("{MARK}{number}{MARK}"));
        let tools: Vec<_> = (0..2)
            .map(|index| self.tool(slot(2 * index), slot(2 * index + 1)))
            .collect();
        let turns = self.turns.iter().zip(4..);
        let history: Vec<_> = turns
            .flat_map(|(turn, number)| self.turn(turn, slot(number)))
            .collect();
        match self.format {
            Format::OpenAiResponses | Format::GeminiInteractions => {
                json!({"input": history, "tools": tools})
            }
            Format::Gemini => {
                json!({"contents": history, "tools": [{"functionDeclarations": tools}]})
            }
            Format::BedrockConverse => json!({"messages": history, "toolConfig": {"tools": tools}}),
            _ => json!({"messages": history, "tools": tools}),
        }
    }

    fn tool(&self, description: Value, schema: Value) -> Value {
        let with = |key: &str, schema: Value| json!({"name": "t", "description": description, key: schema});
        match self.format {
            Format::OpenAiChat | Format::Ollama | Format::Cohere => {
                json!({"type": "function", "function": with("parameters", schema)})
            }
            Format::OpenAiResponses | Format::GeminiInteractions => {
                json!({"type": "function", "name": "t", "description": description, "parameters": schema})
            }
            Format::Anthropic => with("input_schema", schema),
            Format::Gemini => with("parametersJsonSchema", schema),
            Format::BedrockConverse => {
                json!({"toolSpec": with("inputSchema", json!({"json": schema}))})
            }
            other => panic!("{other} has no generator"),
        }
    }

    /// A user's message, a call and its result.
    fn turn(&self, turn: &Turn, result: Value) -> [Value; 3] {
        let Turn { id, tool, words } = turn;
        let arguments = json!({"count": 2});
        let (asked, spaced) = (
            json!({"role": "user", "content": words}),
            format!("{arguments:#}"),
        );
        match self.format {
            Format::OpenAiChat | Format::Cohere => [
                asked,
                json!({"role": "assistant", "content": words, "tool_calls": [{"id": id, "function": {"name": tool, "arguments": spaced}}]}),
                json!({"role": "tool", "tool_call_id": id, "content": result}),
            ],
            Format::Ollama => [
                asked,
                json!({"role": "assistant", "thinking": words, "tool_calls": [{"function": {"name": tool, "arguments": arguments}}]}),
                json!({"role": "tool", "tool_name": tool, "content": result}),
            ],
            Format::OpenAiResponses => [
                asked,
                json!({"type": "function_call", "call_id": id, "name": tool, "arguments": spaced}),
                json!({"type": "function_call_output", "call_id": id, "output": result}),
            ],
            Format::Anthropic => [
                asked,
                json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": tool, "input": arguments}]}),
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}, {"type": "text", "text": words}]}),
            ],
            Format::Gemini => [
                json!({"role": "user", "parts": [{"text": words}]}),
                json!({"role": "model", "parts": [{"functionCall": {"name": tool, "args": arguments}}]}),
                json!({"role": "user", "parts": [{"functionResponse": {"name": tool, "response": {"output": result}}}]}),
            ],
            Format::GeminiInteractions => [
                json!({"type": "user_input", "content": [{"type": "text", "text": words}]}),
                json!({"type": "function_call", "id": id, "name": tool, "arguments": arguments}),
                json!({"type": "function_result", "call_id": id, "result": result}),
            ],
            Format::BedrockConverse => [
                json!({"role": "user", "content": [{"text": words}]}),
                json!({"role": "assistant", "content": [{"toolUse": {"toolUseId": id, "name": tool, "input": arguments}}]}),
                json!({"role": "user", "content": [{"toolResult": {"toolUseId": id, "content": [{"text": result}]}}]}),
            ],
            other => panic!("{other} has no generator"),
        }
    }
}
