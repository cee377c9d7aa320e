//! Adds up a request's events into its shape.

use super::floor::{self, Floor, Measure};
use super::shape::{Prefix, Shape};
use super::text::{inline_reasoning, may_hold_reasoning, measure_arguments, script};
use crate::hash::{hash, mix};
use crate::json::Literal;
use crate::reason::Reason;
use crate::wire::{self, Call, Event, Feature, Purpose, Role, Route};
use std::collections::VecDeque;
use std::sync::Arc;

/// What a template may add around a message or a call, in tokens.
const FRAME: u64 = 16;
/// Only this many of a conversation's latest prefixes can match another request's.
const MOST_PREFIXES: usize = 255;
/// A field's key is hashed again for each of its elements, so only its start is.
const HASHED_KEY_BYTES: usize = 64;
/// With any of these, a request's count can't be compared with another's.
const WITHOUT_ANCHOR: [Feature; 6] = [
    Feature::ServerState,
    Feature::HeldMessage,
    Feature::ServerTools,
    Feature::ClearsResults,
    Feature::Transient,
    Feature::Unbounded,
];
/// These families' templates show the tools beside the user's message only, while that is the last.
const TOOL_HIDING_MODELS: [&str; 3] = ["llama3", "mistral", "mixtral"];

impl Shape {
    /// Reads a request body, with the built-in floor.
    /// [`Detector::shape`](crate::cut::Detector::shape) uses its own.
    pub fn read(route: &Route, body: &[u8]) -> Result<Self, Reason> {
        ShapeReader::new(None).read(route, body)
    }
}

/// The message that is being read.
#[derive(Clone, Copy)]
struct OpenMessage {
    role: Role,
    /// One of the system messages that open the conversation, which count as its system text.
    opens: bool,
    text_floor: u64,
    call_floor: u64,
    has_text: bool,
    has_calls: bool,
    has_results: bool,
}

#[derive(Default)]
pub(crate) struct ShapeReader {
    custom_floor: Option<Arc<dyn Floor>>,
    model: Option<String>,
    /// Hashes the fields that may change how the prompt is rendered.
    settings: u64,
    other_bytes: u64,
    features: Vec<Feature>,
    window: Option<u64>,
    has_tools: bool,
    system: String,
    prefixes: VecDeque<Prefix>,
    total: Prefix,
    /// The part of the floor that context editing may clear.
    tool_floor: u64,
    script: u32,
    message: Option<OpenMessage>,
    /// Code has made calls, and their results are not shown to the model.
    has_code_calls: bool,
}

impl ShapeReader {
    pub(super) fn new(custom_floor: Option<Arc<dyn Floor>>) -> Self {
        Self {
            custom_floor,
            ..Self::default()
        }
    }

    pub(super) fn read(mut self, route: &Route, body: &[u8]) -> Result<Shape, Reason> {
        wire::read(route.format(), wire::text(body)?, &mut |event| {
            self.take(event)
        })?;
        self.finish(route)
    }

    pub fn take(&mut self, event: Event) {
        let role = self.message.map_or(Role::Other, |message| message.role);
        let is_system_text = self.message.is_some_and(|message| message.opens);
        match event {
            Event::Model(model) => self.model = Some(wire::model_name(model)),
            Event::Setting { key, raw } => self.add_setting(key, raw),
            Event::Amendable { .. } => {}
            Event::Feature(Feature::Window(window)) => self.window = Some(window),
            Event::Feature(Feature::Compaction) => self.forget_messages(),
            Event::Feature(feature) => self.add_feature(feature),
            Event::Tool(_) => self.has_tools = true,
            Event::System(text) => self.add_system(text),
            Event::Message { role, raw } => self.begin_message(role, raw),
            Event::Text(text) if is_system_text => self.add_system(text),
            Event::Text(text) => self.add_text(text, role),
            Event::Media if is_system_text => self.add_feature(Feature::ServerState),
            Event::Media => self.total.opaque += 1,
            Event::Reasoning(raw) => self.add_reasoning(raw.len()),
            Event::Sealed => {
                self.total.sealed += 1;
                self.total.opaque += 1;
            }
            // What was not read is in no hash, so two requests that differ in it would seem alike.
            Event::Unread(_) => self.add_feature(Feature::HeldMessage),
            Event::Nested(_) => self.add_feature(Feature::Wrapped),
            Event::Aside(raw) | Event::ResultData(raw) => self.total.bytes += raw.len() as u64,
            Event::Call(call) => self.add_call(call),
            Event::Result { id, name } => {
                let bytes = id.unwrap_or_default().0.len() + name.unwrap_or_default().0.len();
                self.total.bytes += FRAME + bytes as u64;
                if let Some(message) = &mut self.message {
                    message.has_results = true;
                }
            }
            Event::ResultText(text) | Event::ResultField(text) => {
                let is_shown = role != Role::Other && !self.has_code_calls;
                let floor = self.measure_literal(text, is_shown);
                self.tool_floor += floor;
                self.total.floor += floor;
            }
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn add_feature(&mut self, feature: Feature) {
        if !self.has(feature) {
            self.features.push(feature);
        }
    }

    fn add_setting(&mut self, key: &str, raw: &str) {
        let key_start = &key.as_bytes()[..key.len().min(HASHED_KEY_BYTES)];
        let field = hash(hash(key.len() as u64, key_start), raw.as_bytes());
        // A sum, because clients write the fields in any order.
        self.settings = self.settings.wrapping_add(field);
        self.other_bytes += raw.len() as u64;
    }

    fn add_system(&mut self, text: Literal) {
        if self.system.is_empty() {
            self.system = text.decode_lossy().into_owned();
            return;
        }
        // Stands for the frame around a system message of its own, and has no floor.
        self.system.extend([' '; FRAME as usize]);
        self.system.push_str(&text.decode_lossy());
    }

    fn begin_message(&mut self, role: Role, raw: &str) {
        self.end_message();
        let opens = role == Role::System && self.total.messages == 0;
        if !opens {
            self.total.hash = hash(self.total.hash, raw.as_bytes());
            self.total.messages += 1;
            self.total.bytes += FRAME;
        }
        self.message = Some(OpenMessage {
            role,
            opens,
            text_floor: 0,
            call_floor: 0,
            has_text: false,
            has_calls: false,
            has_results: false,
        });
    }

    fn end_message(&mut self) {
        let Some(message) = self.message.take() else {
            return;
        };
        if message.opens {
            return;
        }
        if !message.has_calls {
            self.total.floor += message.text_floor;
        } else if !message.has_text {
            self.total.floor += message.call_floor;
            self.tool_floor += message.call_floor;
        } else {
            // Many templates render either an assistant's text or its calls.
            self.total.floor += message.text_floor.min(message.call_floor);
        }
        let is_turn = match message.role {
            Role::User => message.has_text || !message.has_results,
            Role::Assistant => message.has_text && !message.has_calls,
            _ => false,
        };
        self.total.turns += u32::from(is_turn);
        if self.prefixes.len() == MOST_PREFIXES {
            self.prefixes.pop_front();
        }
        self.prefixes.push_back(self.total);
    }

    fn forget_messages(&mut self) {
        self.settings = self.settings.wrapping_add(1);
        self.prefixes.clear();
        self.total = Prefix {
            hash: self.total.hash,
            messages: self.total.messages,
            ..Prefix::default()
        };
        self.tool_floor = 0;
        if let Some(message) = &mut self.message {
            message.text_floor = 0;
        }
    }

    fn add_call(&mut self, call: Call) {
        let bytes = call.id.unwrap_or_default().0.len() + call.name.0.len() + call.arguments.len();
        self.total.bytes += FRAME + bytes as u64;
        self.has_code_calls |= call.by_code;
        let arguments = if call.by_code {
            Measure::default()
        } else {
            measure_arguments(call.arguments)
        };
        self.total.weight += arguments.weight();
        if let Some(message) = &mut self.message {
            message.call_floor += arguments.floor_of_words();
            message.has_calls = true;
        }
    }

    fn add_text(&mut self, text: Literal, role: Role) {
        let may_think = role == Role::Assistant && may_hold_reasoning(text);
        let floor = if may_think {
            let text = text.decode_lossy();
            let (thought, said) = text.split_at(inline_reasoning(&text));
            self.add_reasoning(thought.len());
            self.measure(said, true)
        } else {
            self.measure_literal(text, role != Role::Other)
        };
        if let Some(message) = &mut self.message {
            message.text_floor += floor;
            message.has_text |= !text.0.is_empty();
        }
    }

    fn add_reasoning(&mut self, bytes: usize) {
        self.total.reasoning += bytes as u64;
        self.total.bytes += bytes as u64;
    }

    /// Adds the text's sizes, and returns its floor.
    fn measure_literal(&mut self, text: Literal, is_shown: bool) -> u64 {
        if self.custom_floor.is_none()
            && let Some(measure) = floor::measure_literal(text)
        {
            self.add_measure(measure, text.0, is_shown)
        } else {
            self.measure(&text.decode_lossy(), is_shown)
        }
    }

    fn measure(&mut self, text: &str, is_shown: bool) -> u64 {
        let built_in = self.add_measure(floor::measure(text), text, is_shown);
        match &self.custom_floor {
            Some(custom) if is_shown => custom.floor(text),
            _ => built_in,
        }
    }

    fn add_measure(&mut self, measure: Measure, text: &str, is_shown: bool) -> u64 {
        self.total.bytes += measure.bytes;
        if !is_shown {
            return 0;
        }
        self.total.weight += measure.weight();
        let is_mostly_wide = 2 * measure.wide > measure.bytes;
        if is_mostly_wide {
            let script = script(text);
            self.total.script_changes += u32::from(script != self.script);
            self.script = script;
            self.total.wide += measure.wide;
        }
        measure.floor()
    }

    pub fn finish(mut self, route: &Route) -> Result<Shape, Reason> {
        let is_other_vendors =
            route.purpose == Purpose::GenerateShared && !self.has(Feature::VendorNamed);
        if is_other_vendors || self.has(Feature::Wrapped) {
            return Err(Reason::UnknownRoute);
        }
        let ends_with_result = self.message.is_some_and(|message| message.has_results);
        self.end_message();
        self.prefixes.push_front(Prefix::default());
        self.model = self.model.or_else(|| route.model());
        let model = self.model.as_deref().unwrap_or_default();
        let hides_tools = self.has_tools
            && ends_with_result
            && TOOL_HIDING_MODELS
                .iter()
                .any(|family| model.contains(family));
        let model_key = [&route.upstream, &route.scope, model]
            .iter()
            .fold(route.format() as u64, |key, part| {
                hash(key, part.as_bytes())
            });
        let layout = mix(self.system.is_empty().into(), hides_tools.into());
        let clearable = if self.has(Feature::ClearsResults) {
            self.tool_floor
        } else {
            0
        };
        let mut shape = Shape {
            format: route.format(),
            model_key,
            frame: mix(mix(model_key, self.settings), layout),
            system_hash: hash(model_key, self.system.as_bytes()),
            other_bytes: self.other_bytes + self.system.len() as u64,
            own_floor: self.total.floor - clearable,
            window: self.window,
            is_bounded: !self.has(Feature::Unbounded),
            anchors: !WITHOUT_ANCHOR.iter().any(|&feature| self.has(feature)),
            model: self.model,
            system: self.system,
            prefixes: self.prefixes,
            custom_floor: self.custom_floor,
        };
        shape.own_floor += shape.floor_of(&shape.system);
        Ok(shape)
    }
}
