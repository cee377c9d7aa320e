//! The parts of a request that may be rewritten. They are gathered first, because a field at the
//! body's end can decide how.

use super::calls::{CallRecord, Calls};
use super::report::{Report, Tally};
use crate::base::growth::push_bounded;
use crate::base::hash::HashMap;
use crate::base::limits::MAX_TOOLS;
use crate::base::reason::Reason;
use crate::json::{Literal, offset_in};
use crate::wire::{self, Event, Feature, Format, Role, Tool};
use std::borrow::Cow;

const NO_CALL: u32 = u32::MAX;

/// One text of a tool result. It is small, since a body may have very many.
#[derive(Clone, Copy)]
pub(crate) struct ResultText {
    start: u32,
    end: u32,
    call: u32,
    /// Its result has more than this text.
    pub is_part: bool,
    pub is_for_code: bool,
    /// It is a string of a structured result.
    is_field: bool,
}

impl ResultText {
    /// An index into the calls.
    pub fn call(self) -> Option<usize> {
        (self.call != NO_CALL).then_some(self.call as usize)
    }
}

/// One request. Each entry of a batch has a reading of its own.
#[derive(Default)]
pub(crate) struct Reading<'a> {
    body: &'a str,
    pub model: Option<Literal<'a>>,
    pub tools: Vec<Tool<'a>>,
    pub(super) calls: Calls<'a>,
    pub texts: Vec<ResultText>,
    /// The strings of structured results that are not among the texts.
    pub fields: Tally,
    pub nested: Vec<&'a str>,
    pub first_signed_thinking: Option<&'a str>,
    /// How many texts come before the first place where the model's history differs from what we
    /// have read.
    pub texts_in_full_view: Option<usize>,
    /// The tools with an output schema, each with the first text that it holds for.
    declared_from: HashMap<Cow<'a, str>, usize>,
    pub features: Vec<Feature>,
    takes_fields: bool,
    /// The next result, and the latest, say themselves that a program gets them.
    is_next_for_code: bool,
    is_latest_for_code: bool,
    /// The latest result's call, and how many texts and other blocks it has had.
    latest_call: Option<u32>,
    latest_blocks: Option<usize>,
    latest_start: usize,
}

impl<'a> Reading<'a> {
    /// Notes in the report what could not be read. With `takes_fields`, the strings of structured
    /// results count as texts.
    pub fn of(
        format: Format,
        body: &'a str,
        takes_fields: bool,
        report: &mut Report,
    ) -> Result<Self, Reason> {
        let mut reading = Self {
            body,
            takes_fields,
            ..Self::default()
        };
        wire::read(format.api(), body, &mut |event| reading.take(event, report))?;
        reading.texts.shrink_to_fit();
        Ok(reading)
    }

    /// Takes the strings of structured results out of the texts again.
    pub fn leave_fields(&mut self) {
        if let Some(count) = &mut self.texts_in_full_view {
            *count = self.texts[..*count]
                .iter()
                .filter(|text| !text.is_field)
                .count();
        }
        for field in self.texts.extract_if(.., |text| text.is_field) {
            self.fields.add((field.end - field.start) as usize, None);
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn text(&self, result: ResultText) -> Literal<'a> {
        Literal(&self.body[result.start as usize..result.end as usize])
    }

    pub(super) fn call(&self, result: ResultText) -> Option<&CallRecord<'a>> {
        self.calls.all.get(result.call()?)
    }

    /// The name of the tool that a text comes from.
    pub fn tool_name(&self, result: ResultText) -> Literal<'a> {
        self.call(result).map(|call| call.name).unwrap_or_default()
    }

    /// Whether an output schema describes the text with this index.
    pub fn is_declared(&self, tool: &str, index: usize) -> bool {
        !self.declared_from.is_empty()
            && self
                .declared_from
                .get(tool)
                .is_some_and(|&from| index >= from)
    }

    fn take(&mut self, event: Event<'_, 'a>, report: &mut Report) {
        match event {
            Event::Model(model) => self.model = Some(model),
            Event::Feature(Feature::Window(_)) => {}
            Event::Feature(Feature::ResultForCode) => self.is_next_for_code = true,
            Event::Feature(Feature::Compaction | Feature::HeldMessage) => self.end_full_view(),
            Event::Feature(feature) if !self.has(feature) => self.features.push(feature),
            Event::Tool(_) if self.tools.len() == MAX_TOOLS => report.pass_over(Reason::TooMany, 1),
            Event::Tool(tool) => self.add_tool(tool),
            Event::Message { role, .. } => {
                self.latest_blocks = None;
                // Some formats give each of a turn's calls a message of its own.
                if role != Role::Assistant {
                    self.calls.end_turn();
                }
            }
            Event::Call(call) => self.calls.push(call),
            Event::Result { id, name } => {
                self.latest_call = self.calls.answer(id, name);
                self.is_latest_for_code = std::mem::take(&mut self.is_next_for_code);
                self.latest_blocks = Some(0);
                self.latest_start = self.texts.len();
            }
            Event::ResultField(text) if !self.takes_fields => self.fields.add(text.0.len(), None),
            Event::ResultField(text) => self.add_text(text, true),
            Event::ResultText(text) => self.add_text(text, false),
            Event::Media | Event::ResultData(_) => self.add_block(),
            Event::SignedThinking(raw) => {
                self.first_signed_thinking = self.first_signed_thinking.or(Some(raw))
            }
            Event::Nested(request) => self.nested.push(request),
            Event::Unread(reason) => {
                if reason == Reason::TooLarge {
                    self.calls.forget();
                    self.end_full_view();
                }
                report.pass_over(reason, 1);
            }
            _ => {}
        }
    }

    fn add_tool(&mut self, tool: Tool<'a>) {
        if tool.has_output_schema {
            let from = if tool.is_in_history {
                self.texts.len()
            } else {
                0
            };
            let known = self
                .declared_from
                .entry(tool.name.decode_lossy())
                .or_insert(from);
            *known = from.min(*known);
        }
        push_bounded(&mut self.tools, tool);
    }

    fn add_text(&mut self, text: Literal<'a>, is_field: bool) {
        self.add_block();
        let start = offset_in(self.body, text.0);
        let result = ResultText {
            start: start as u32,
            end: (start + text.0.len()) as u32,
            call: self.latest_call.unwrap_or(NO_CALL),
            is_part: self.latest_blocks != Some(1),
            is_for_code: self.is_latest_for_code,
            is_field,
        };
        push_bounded(&mut self.texts, result);
    }

    fn add_block(&mut self) {
        let Some(blocks) = &mut self.latest_blocks else {
            return;
        };
        *blocks += 1;
        if let Some(first) = self.texts.get_mut(self.latest_start) {
            first.is_part = true;
        }
    }

    fn end_full_view(&mut self) {
        self.texts_in_full_view.get_or_insert(self.texts.len());
    }
}
