//! Adds up a request's events into its shape.

use super::floor::{self, Floor, Measure};
use super::shape::{FRAME, LastMessage, Prefix, Shape, SystemFloors};
use super::text::{inline_reasoning, may_hold_reasoning, measure_arguments, script};
use crate::base::hash::{hash, mix};
use crate::base::reason::Reason;
use crate::json::{Literal, Value};
use crate::wire::{self, Call, Event, Feature, Purpose, Role, Route};
use std::collections::VecDeque;
use std::sync::Arc;

/// Only this many of a conversation's latest prefixes can match another request's.
const MAX_PREFIXES: usize = 255;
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

impl Shape {
    /// Reads a request body, with the built-in floor.
    /// [`Detector::shape`](crate::cut::Detector::shape) uses its own.
    pub fn read(route: &Route, body: &[u8]) -> Result<Self, Reason> {
        ShapeReader::new(None).read(route, body)
    }
}

/// Where system text stands, in the order in which servers put it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum SystemSource {
    Field,
    Message,
}

/// The message that is being read.
#[derive(Clone, Copy)]
struct OpenMessage {
    role: Role,
    /// One of the system messages that open the conversation, which count as its system text.
    opens: bool,
    bytes_before: u64,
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
    has_user_text: bool,
    system: String,
    system_floors: SystemFloors,
    first_system: Option<SystemSource>,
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
    pub fn new(custom_floor: Option<Arc<dyn Floor>>) -> Self {
        Self {
            custom_floor,
            ..Self::default()
        }
    }

    pub fn read(mut self, route: &Route, body: &[u8]) -> Result<Shape, Reason> {
        wire::read(route.api(), wire::text(body)?, &mut |event| {
            self.take(event, event.content_hash())
        })?;
        self.finish(route)
    }

    /// `content_hash` is the event's own.
    pub fn take(&mut self, event: Event, content_hash: Option<u64>) {
        let role = self.message.map_or(Role::Other, |message| message.role);
        let is_system_text = self.message.is_some_and(|message| message.opens);
        match event {
            Event::Model(model) => self.model = Some(wire::model_name(model)),
            Event::Setting { key, value } => self.add_setting(key, value, content_hash),
            Event::Item { .. } => {}
            Event::Feature(Feature::Window(window)) => self.window = Some(window),
            Event::Feature(Feature::AsksForSummary) => self.add_feature(Feature::Unbounded),
            Event::Feature(Feature::Compaction) => self.forget_messages(),
            Event::Feature(Feature::ResultForCode) => self.has_code_calls = true,
            Event::Feature(feature) => self.add_feature(feature),
            Event::Tool(_) | Event::CustomTool { .. } => self.has_tools = true,
            Event::System(text) => self.add_system(text, None),
            Event::Message { role, .. } => self.begin_message(role, content_hash.unwrap_or(0)),
            Event::Text(text) if is_system_text => self.add_system(text, Some(role)),
            Event::Text(text) => self.add_text(text, role),
            Event::Media if is_system_text => self.add_feature(Feature::ServerState),
            Event::Media => self.total.opaque += 1,
            Event::Reasoning(raw) => self.add_reasoning(raw.len()),
            Event::SignedThinking(_) => {
                self.total.signed_thinking += 1;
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
                let bytes_before = self.total.bytes;
                let floor = self.measure_literal(text, is_shown);
                self.total.result_bytes += self.total.bytes - bytes_before;
                self.total.result_floor += floor;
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

    fn add_setting(&mut self, key: &str, value: Value, content_hash: Option<u64>) {
        let Some(content_hash) = content_hash else {
            return;
        };
        let key_start = &key.as_bytes()[..key.len().min(HASHED_KEY_BYTES)];
        let field = mix(hash(key.len() as u64, key_start), content_hash);
        // A sum, because clients write the fields in any order.
        self.settings = self.settings.wrapping_add(field);
        self.other_bytes += value.raw().len() as u64;
    }

    /// `role` is `None` for text outside the messages.
    fn add_system(&mut self, text: Literal, role: Option<Role>) {
        let text = text.decode_lossy();
        let floor = self
            .custom_floor
            .as_ref()
            .map_or_else(|| floor::floor(&text), |custom| custom.floor(&text));
        let floors = &mut self.system_floors;
        let source = if role.is_some() {
            SystemSource::Message
        } else {
            SystemSource::Field
        };
        if role == Some(Role::Developer) {
            floors.developer += floor;
        } else if self.first_system.is_none_or(|first| source < first) {
            floors.later += std::mem::replace(&mut floors.first, floor);
            self.first_system = Some(source);
        } else {
            floors.later += floor;
        }
        if self.system.is_empty() {
            self.system = text.into_owned();
            return;
        }
        // Stands for the frame around a system message of its own, and has no floor.
        self.system.extend([' '; FRAME as usize]);
        self.system.push_str(&text);
    }

    fn begin_message(&mut self, role: Role, content_hash: u64) {
        self.end_message();
        let opens = matches!(role, Role::System | Role::Developer) && self.total.messages == 0;
        let bytes_before = self.total.bytes;
        if !opens {
            self.total.hash = mix(self.total.hash, content_hash);
            self.total.messages += 1;
            self.total.bytes += FRAME;
        }
        self.message = Some(OpenMessage {
            role,
            opens,
            bytes_before,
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
            match message.role {
                Role::System => self.total.system_floor += message.text_floor,
                Role::Developer => self.total.developer_floor += message.text_floor,
                _ => {}
            }
        } else if !message.has_text {
            self.total.floor += message.call_floor;
            self.tool_floor += message.call_floor;
        } else {
            // Many templates render either an assistant's text or its calls.
            self.total.floor += message.text_floor.min(message.call_floor);
        }
        if matches!(message.role, Role::System | Role::Developer) {
            self.total.system_bytes += self.total.bytes.saturating_sub(message.bytes_before);
        }
        self.has_user_text |= message.role == Role::User && message.has_text;
        let is_turn = match message.role {
            Role::User => message.has_text || !message.has_results,
            Role::Assistant => message.has_text && !message.has_calls,
            _ => false,
        };
        self.total.turns += u32::from(is_turn);
        if self.prefixes.len() == MAX_PREFIXES {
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
        let ending = match self.message {
            Some(last) if last.has_results && last.has_text => LastMessage::ResultAndText,
            Some(last) if last.has_results => LastMessage::ResultAlone,
            _ => LastMessage::NoResult,
        };
        let is_embedding = route.purpose == Purpose::Embed;
        self.end_message();
        self.prefixes.push_front(Prefix::default());
        self.model = self.model.or_else(|| route.model());
        let model = self.model.as_deref().unwrap_or_default();
        let model_key = [&route.upstream, &route.scope, model]
            .iter()
            .fold(route.format() as u64, |key, part| {
                hash(key, part.as_bytes())
            });
        let SystemFloors {
            first,
            later,
            developer,
        } = self.system_floors;
        let clearable = if self.has(Feature::ClearsResults) {
            self.tool_floor
        } else {
            0
        };
        let has_several_prompts = route.purpose == Purpose::Complete && self.total.messages > 1;
        Ok(Shape {
            format: route.format(),
            model_key,
            frame: mix(mix(model_key, self.settings), self.system.is_empty().into()),
            system_hash: hash(model_key, self.system.as_bytes()),
            other_bytes: self.other_bytes + self.system.len() as u64,
            system_floors: self.system_floors,
            own_floor: self.total.floor - clearable + first + later + developer,
            ending,
            has_tools: self.has_tools,
            doubts_results: !self.has_tools && !self.has(Feature::ClearsResults),
            has_user_text: self.has_user_text,
            is_embedding,
            clears_reasoning: self.has(Feature::ClearsReasoning),
            has_format: self.has(Feature::FormattedReply),
            thinks: self.has(Feature::Thinks),
            sums_replies: has_several_prompts
                || self.has(Feature::SeveralReplies)
                || self.has(Feature::ServerTools),
            window: self.window,
            is_bounded: !self.has(Feature::Unbounded),
            anchors: !is_embedding && !WITHOUT_ANCHOR.iter().any(|&feature| self.has(feature)),
            model: self.model,
            system: self.system,
            prefixes: self.prefixes,
            custom_floor: self.custom_floor,
        })
    }
}
