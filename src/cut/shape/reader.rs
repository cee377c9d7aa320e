//! Adds up a request's events into its shape.

use super::text::{inline_reasoning, may_hold_reasoning, measure_arguments, script};
use super::{Prefix, Shape};
use crate::cut::floor::{self, Floor, Measure};
use crate::cut::{hash, mix};
use crate::json::Literal;
use crate::reason::Reason;
use crate::wire::{self, Event, Feature, Purpose, Role, Route};
use std::collections::VecDeque;
use std::sync::Arc;

/// What a template may add around a message or a call, in tokens.
const FRAME: u64 = 16;
/// Only this many of a conversation's latest prefixes can match another request's.
const MOST_PREFIXES: usize = 255;

pub(super) fn read(
    route: &Route,
    body: &[u8],
    custom_floor: Option<Arc<dyn Floor>>,
) -> Result<Shape, Reason> {
    let mut reader = Reader {
        custom_floor,
        model: route.model(),
        ..Reader::default()
    };
    wire::read(route.format(), wire::text(body)?, &mut |event| {
        reader.take(event)
    })?;
    if route.purpose == Purpose::GenerateShared && !reader.features.contains(&Feature::VendorNamed)
    {
        return Err(Reason::UnknownRoute);
    }
    Ok(reader.finish(route))
}

/// The message that is being read.
#[derive(Clone, Copy)]
struct Message {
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
struct Reader {
    custom_floor: Option<Arc<dyn Floor>>,
    model: Option<String>,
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
    message: Option<Message>,
    /// Code has made calls, and their results are not shown to the model.
    code_calls: bool,
}

impl Reader {
    fn take(&mut self, event: Event) {
        let role = self.message.map_or(Role::Other, |message| message.role);
        match event {
            Event::Model(model) => self.model = Some(wire::model_name(model)),
            Event::Setting { key, raw } => {
                // A sum, because clients write the fields in any order.
                self.settings = self.settings.wrapping_add(hash(
                    hash(key.len() as u64, &key.as_bytes()[..key.len().min(64)]),
                    raw.as_bytes(),
                ));
                self.other_bytes += raw.len() as u64;
            }
            Event::Feature(Feature::Window(window)) => self.window = Some(window),
            Event::Feature(Feature::Compaction) => self.forget_messages(),
            Event::Feature(feature) if !self.features.contains(&feature) => {
                self.features.push(feature)
            }
            Event::Feature(_) => {}
            Event::Tool(_) => self.has_tools = true,
            Event::System(text) => self.add_system(text),
            Event::Message { role, raw } => self.begin_message(role, raw),
            Event::Text(text) if self.message.is_some_and(|message| message.opens) => {
                self.add_system(text)
            }
            Event::Media if self.message.is_some_and(|message| message.opens) => {
                self.take(Event::Feature(Feature::ServerState))
            }
            Event::Text(text) => self.add_text(text, role),
            Event::Reasoning(raw) => self.add_reasoning(raw.len()),
            Event::Sealed => {
                (self.total.sealed, self.total.opaque) =
                    (self.total.sealed + 1, self.total.opaque + 1)
            }
            Event::Media => self.total.opaque += 1,
            // What was not read is in no hash, so two requests that differ in it would seem the same.
            Event::Unread(_) | Event::Nested(_) => self.take(Event::Feature(Feature::HeldMessage)),
            Event::Aside(raw) => self.total.bytes += raw.len() as u64,
            Event::Call(call) => {
                self.total.bytes += FRAME
                    + (call.id.unwrap_or_default().0.len()
                        + call.name.0.len()
                        + call.arguments.len()) as u64;
                self.code_calls |= call.by_code;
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
            Event::Result { id, name } => {
                self.total.bytes += FRAME
                    + (id.unwrap_or_default().0.len() + name.unwrap_or_default().0.len()) as u64;
                self.message
                    .iter_mut()
                    .for_each(|message| message.has_results = true);
            }
            Event::ResultText(text) => {
                let floor = self.measure_literal(text, role != Role::Other && !self.code_calls);
                self.tool_floor += floor;
                self.total.floor += floor;
            }
        }
    }

    fn add_system(&mut self, text: Literal) {
        if !self.system.is_empty() {
            // Stands for the frame around a system message of its own, and has no floor.
            self.system.extend([' '; FRAME as usize]);
        }
        match text.decode_lossy() {
            text if self.system.is_empty() => self.system = text.into_owned(),
            text => self.system.push_str(&text),
        }
    }

    fn begin_message(&mut self, role: Role, raw: &str) {
        self.end_message();
        let opens = role == Role::System && self.total.messages == 0;
        if !opens {
            self.total.hash = hash(self.total.hash, raw.as_bytes());
            self.total.messages += 1;
            self.total.bytes += FRAME;
        }
        self.message = Some(Message {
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
        let Some(message) = self.message.take().filter(|message| !message.opens) else {
            return;
        };
        // Many templates render either an assistant's text or its calls.
        self.total.floor += match message {
            Message {
                has_calls: false, ..
            } => message.text_floor,
            Message {
                has_text: false, ..
            } => message.call_floor,
            _ => message.text_floor.min(message.call_floor),
        };
        self.tool_floor += if message.has_calls && !message.has_text {
            message.call_floor
        } else {
            0
        };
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
        self.message
            .iter_mut()
            .for_each(|message| message.text_floor = 0);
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
        match floor::measure_literal(text).filter(|_| self.custom_floor.is_none()) {
            Some(measure) => self.add_measure(measure, text.0, is_shown),
            None => self.measure(&text.decode_lossy(), is_shown),
        }
    }

    fn measure(&mut self, text: &str, is_shown: bool) -> u64 {
        let built_in = self.add_measure(floor::measure(text), text, is_shown);
        self.custom_floor
            .as_ref()
            .filter(|_| is_shown)
            .map_or(built_in, |custom| custom.floor(text))
    }

    fn add_measure(&mut self, measure: Measure, text: &str, is_shown: bool) -> u64 {
        self.total.bytes += measure.bytes;
        if !is_shown {
            return 0;
        }
        self.total.weight += measure.weight();
        if 2 * measure.wide > measure.bytes {
            let script = script(text);
            self.total.script_changes +=
                u32::from(std::mem::replace(&mut self.script, script) != script);
            self.total.wide += measure.wide;
        }
        measure.floor()
    }

    fn finish(mut self, route: &Route) -> Shape {
        let ends_with_result = self.message.is_some_and(|message| message.has_results);
        self.end_message();
        self.prefixes.push_front(Prefix::default());
        let has = |feature| self.features.contains(&feature);
        let model = self.model.as_deref().unwrap_or_default();
        // These families' templates show the tools beside the user's message only, while that is the last.
        let hides_tools = self.has_tools
            && ends_with_result
            && ["llama3", "mistral", "mixtral"]
                .iter()
                .any(|family| model.contains(family));
        let model_key = [&route.upstream, &route.scope, model]
            .iter()
            .fold(route.format() as u64, |key, part| {
                hash(key, part.as_bytes())
            });
        let no_anchor = [
            Feature::ServerState,
            Feature::HeldMessage,
            Feature::ServerTools,
            Feature::ClearsResults,
            Feature::Transient,
            Feature::Unbounded,
        ];
        let mut shape = Shape {
            format: route.format(),
            model_key,
            frame: mix(
                mix(model_key, self.settings),
                u64::from(self.system.is_empty()) + 2 * u64::from(hides_tools),
            ),
            system_hash: hash(model_key, self.system.as_bytes()),
            other_bytes: self.other_bytes + self.system.len() as u64,
            own_floor: self.total.floor
                - if has(Feature::ClearsResults) {
                    self.tool_floor
                } else {
                    0
                },
            window: self.window,
            is_bounded: !has(Feature::Unbounded),
            anchors: !no_anchor.into_iter().any(has),
            model: self.model,
            system: self.system,
            prefixes: self.prefixes,
            custom_floor: self.custom_floor,
        };
        shape.own_floor += shape.floor_of(&shape.system);
        shape
    }
}
