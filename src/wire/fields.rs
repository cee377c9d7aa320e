//! The top-level fields that steer a request, and the edits to them. None changes what the model reads.

use super::reply::count;
use super::route::Route;
use crate::json::{self, Kind, Spelling, Splice, Value, offset_in};
use std::ops::Range;

/// What a request says in those fields, and where.
#[derive(Clone, Default)]
pub(crate) struct RequestFields {
    pub model: String,
    pub asks_for_stream: bool,
    /// Ollama's `options.num_ctx`.
    pub own_window: Option<u64>,
    /// Ollama's `truncate`.
    pub allows_cut: Option<bool>,
    hides_usage: bool,
    is_ollamas: bool,
    model_slot: FieldSlot,
    truncate: FieldSlot,
    include_usage: FieldSlot,
    options: FieldSlot,
    num_ctx: FieldSlot,
}

/// Where in the body a value of ours would go.
#[derive(Clone, Default)]
enum FieldSlot {
    #[default]
    Absent,
    Value(Range<usize>),
    /// `null`, where an object of options belongs.
    NoOptions(Range<usize>),
    /// An object of options that lacks ours.
    OtherOptions(Range<usize>),
    /// The client's value stays.
    Closed,
}

#[derive(Clone, Default)]
pub(crate) struct FieldEdits {
    /// The stream gains an event with the usage.
    pub asks_for_usage: bool,
    /// Ollama refuses a prompt that is too long.
    pub forbids_cut: bool,
    pub set_by: Option<SetWindowBy>,
}

/// How a request to Ollama is given a window.
#[derive(Clone)]
pub(crate) enum SetWindowBy {
    NumCtx(u64),
    /// All of `options`, as JSON. Documents need `num_batch` too.
    Options(String),
    /// Under `/v1`, only a model sets the window.
    DerivedModel(String),
}

impl RequestFields {
    pub fn new(route: &Route) -> Self {
        Self {
            hides_usage: route.api().hides_usage,
            is_ollamas: route.is_ollamas(),
            ..Self::default()
        }
    }

    /// Looks at a top-level field of `body`.
    pub fn take(&mut self, body: &str, key: &str, value: Value) {
        match key {
            "model" => {
                self.model = value.string().unwrap_or_default().into_owned();
                self.model_slot = FieldSlot::Value(span(body, value));
            }
            "stream" => self.asks_for_stream = value.raw() == "true",
            "stream_options" => {
                let is_chosen = !matches!(value.get("include_usage").raw(), "" | "false" | "null");
                self.include_usage = if is_chosen {
                    FieldSlot::Closed
                } else {
                    FieldSlot::within(body, value, "include_usage")
                };
            }
            "truncate" if self.is_ollamas => {
                self.allows_cut = value.raw().parse().ok();
                self.truncate = FieldSlot::Value(span(body, value));
            }
            "options" if self.is_ollamas => {
                self.own_window = count(value.get("num_ctx")).filter(|&window| window > 0);
                self.options = match value.kind() {
                    Kind::Null | Kind::Object => FieldSlot::Value(span(body, value)),
                    _ => FieldSlot::Closed,
                };
                self.num_ctx = FieldSlot::within(body, value, "num_ctx");
            }
            _ => {}
        }
    }

    /// Whether the response is a stream that states its usage only if we ask.
    pub fn lacks_usage(&self) -> bool {
        self.hides_usage && self.asks_for_stream && !matches!(self.include_usage, FieldSlot::Closed)
    }

    /// Whether, after `edits`, Ollama refuses a prompt that is too long.
    pub fn forbids_cut(&self, edits: &FieldEdits) -> bool {
        self.is_ollamas && self.allows_cut.map_or(edits.forbids_cut, |allows| !allows)
    }

    /// Whether `edits` change anything.
    pub fn are_changed_by(&self, edits: &FieldEdits) -> bool {
        self.changes(edits).next().is_some()
    }

    /// Adds the edits to a splice of the body that the fields were read from.
    pub fn edit(&self, body: &str, edits: &FieldEdits, splice: &mut Splice) {
        for (slot, outer_key, key, value) in self.changes(edits) {
            let member = format!("\"{key}\":{value}");
            match (slot.clone(), outer_key) {
                (FieldSlot::Absent, None) => splice.add_member(body.trim_ascii(), &member),
                (FieldSlot::Absent, Some(outer)) => {
                    splice.add_member(body.trim_ascii(), &format!("\"{outer}\":{{{member}}}"))
                }
                (FieldSlot::Value(own), _) => splice.replace(&body[own], &value),
                (FieldSlot::NoOptions(null), _) => {
                    splice.replace(&body[null], &format!("{{{member}}}"))
                }
                (FieldSlot::OtherOptions(options), _) => splice.add_member(&body[options], &member),
                (FieldSlot::Closed, _) => {}
            }
        }
    }

    /// Each with its slot, the key of its object of options, its own key and its value.
    fn changes(
        &self,
        edits: &FieldEdits,
    ) -> impl Iterator<Item = (&FieldSlot, Option<&str>, &str, String)> {
        let usage = (edits.asks_for_usage && self.lacks_usage()).then(|| {
            (
                &self.include_usage,
                Some("stream_options"),
                "include_usage",
                true.to_string(),
            )
        });
        let truncate = (edits.forbids_cut && self.is_ollamas && self.allows_cut.is_none())
            .then(|| (&self.truncate, None, "truncate", false.to_string()));
        let window = edits.set_by.as_ref().map(|set_by| match set_by {
            SetWindowBy::NumCtx(window) => (
                &self.num_ctx,
                Some("options"),
                "num_ctx",
                window.to_string(),
            ),
            SetWindowBy::Options(json) => (&self.options, None, "options", json.clone()),
            SetWindowBy::DerivedModel(name) => (&self.model_slot, None, "model", quoted(name)),
        });
        [usage, truncate, window].into_iter().flatten()
    }
}

impl FieldSlot {
    fn within(body: &str, options: Value, key: &str) -> Self {
        match options.kind() {
            Kind::Null => Self::NoOptions(span(body, options)),
            Kind::Object if options.get(key).exists() => Self::Value(span(body, options.get(key))),
            Kind::Object => Self::OtherOptions(span(body, options)),
            // The server will refuse this, and that is for the client to see.
            _ => Self::Closed,
        }
    }
}

fn span(body: &str, value: Value) -> Range<usize> {
    let start = offset_in(body, value.raw());
    start..start + value.raw().len()
}

fn quoted(text: &str) -> String {
    json::quote(text, Spelling::default())
}

/// How a response names its model.
pub(crate) fn model_member(model: &str) -> String {
    format!("\"model\":{}", quoted(model))
}
