//! A request for embeddings, as a call to `/api/embed`. Only that route can be told to refuse a long document.

use super::runner::{RunnerOptions, RunnerSize};
use crate::json::{self, Kind, Literal, Spelling};
use crate::wire::query::ModelQuery;
use crate::wire::reply::count;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::fmt::Write;

#[derive(Default)]
pub(crate) struct Documents<'a> {
    inputs: Vec<Literal<'a>>,
    dimensions: Option<u64>,
    wants_base64: bool,
    /// `truncate: true`, which we honour under `/v1` too.
    pub allows_cut: bool,
}

impl<'a> Documents<'a> {
    /// `None` for a request that Ollama will refuse, such as one with lists of tokens.
    pub fn read(body: &'a str) -> Option<Self> {
        let mut documents = Self::default();
        let mut is_readable = true;
        let take = |item: json::BodyItem<'_, 'a>| {
            let value = match item.value {
                Some(Ok(value)) if value.kind() != Kind::Null || item.index.is_some() => value,
                Some(Err(_)) => return is_readable &= item.key != "input",
                _ => return,
            };
            match item.key {
                "input" => {
                    is_readable &= value.kind() == Kind::String;
                    documents.inputs.extend(value.literal());
                }
                "dimensions" => {
                    documents.dimensions = value.raw().parse().ok();
                    is_readable &= documents.dimensions.is_some();
                }
                "encoding_format" => {
                    let format = value.string().map(|format| format.to_ascii_lowercase());
                    documents.wants_base64 = format.as_deref() == Some("base64");
                    is_readable &= matches!(format.as_deref(), Some("" | "float" | "base64"));
                }
                "truncate" => documents.allows_cut = value.raw() == "true",
                _ => {}
            }
        };
        json::read_fields(body, take).ok()?;
        is_readable.then_some(documents)
    }

    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    /// Each document's size in bytes.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        let inputs = self.inputs.iter();
        inputs.map(|input| input.decode_lossy().len() as u64)
    }

    /// Embeds all the documents, or `only` one.
    pub fn query(
        &self,
        only: Option<usize>,
        runner: &RunnerOptions,
        model: &str,
        size: RunnerSize,
    ) -> ModelQuery {
        let inputs = only.map_or(&self.inputs[..], |index| &self.inputs[index..=index]);
        let inputs: Vec<&str> = inputs.iter().map(|input| input.0).collect();
        let mut body = runner.open_body(model, size, false);
        if let Some(dimensions) = self.dimensions {
            let _ = write!(body, r#""dimensions":{dimensions},"#);
        }
        let _ = write!(body, r#""input":["{}"]}}"#, inputs.join(r#"",""#));
        ModelQuery::post("/api/embed", body)
    }

    /// The response of `/v1/embeddings`, from that of `/api/embed`. `None` unless each document has its embedding.
    pub fn openai_response(&self, answer: &[u8], model: &str) -> Option<String> {
        let mut vectors = Vec::new();
        let mut tokens = 0;
        let take = |item: json::BodyItem<'_, '_>| match (item.key, item.value) {
            ("embeddings", Some(Ok(vector))) => vectors.push(self.encode(vector.raw())),
            ("prompt_eval_count", Some(Ok(value))) => tokens = count(value).unwrap_or_default(),
            _ => {}
        };
        json::read_fields(str::from_utf8(answer).ok()?, take).ok()?;
        if vectors.len() != self.inputs.len() {
            return None;
        }
        let mut response = r#"{"object":"list","data":["#.to_owned();
        for (index, vector) in vectors.into_iter().enumerate() {
            let comma = if index > 0 { "," } else { "" };
            let _ = write!(
                response,
                r#"{comma}{{"object":"embedding","embedding":{},"index":{index}}}"#,
                vector?
            );
        }
        let model = json::quote(model, Spelling::default());
        let _ = writeln!(
            response,
            r#"],"model":{model},"usage":{{"prompt_tokens":{tokens},"total_tokens":{tokens}}}}}"#
        );
        Some(response)
    }

    /// In base64, a vector is its 32-bit floats, each with the least byte first.
    fn encode(&self, vector: &str) -> Option<String> {
        if !self.wants_base64 {
            return Some(vector.to_owned());
        }
        let numbers: Vec<f32> = serde_json::from_str(vector).ok()?;
        let bytes: Vec<u8> = numbers.into_iter().flat_map(f32::to_le_bytes).collect();
        Some(format!("\"{}\"", STANDARD.encode(bytes)))
    }
}
