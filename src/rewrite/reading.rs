//! The parts of a request that may be rewritten. They are gathered first, because a field at the
//! body's end can decide how.

use super::calls::Calls;
use super::report::Report;
use crate::json::Literal;
use crate::limits::{MAX_NAME_BYTES, MAX_TOOLS};
use crate::reason::Reason;
use crate::wire::{self, Event, Feature, Format, Tool};

/// One text of a tool result.
#[derive(Clone, Copy, Default)]
pub(crate) struct ResultText<'a> {
    pub text: Literal<'a>,
    /// An index into the calls.
    pub call: Option<u32>,
    /// The name that the result gives itself.
    own_name: Literal<'a>,
}

/// One request. Each entry of a batch has a reading of its own.
#[derive(Default)]
pub(crate) struct Reading<'a> {
    pub model: Option<Literal<'a>>,
    pub tools: Vec<Tool<'a>>,
    pub(super) calls: Calls<'a>,
    pub texts: Vec<ResultText<'a>>,
    pub nested: Vec<&'a str>,
    /// How many texts come before the first place where the model's history differs from what we
    /// have read.
    pub texts_in_full_view: Option<usize>,
    features: Vec<Feature>,
    /// What the texts of the latest result share.
    latest_result: ResultText<'a>,
}

impl<'a> Reading<'a> {
    /// Notes in the report what could not be read.
    pub fn of(format: Format, body: &'a str, report: &mut Report) -> Result<Self, Reason> {
        let mut reading = Self::default();
        wire::read(format, body, &mut |event| reading.take(event, report))?;
        Ok(reading)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The name of the tool that a text comes from.
    pub fn tool_name(&self, result: &ResultText<'a>) -> Literal<'a> {
        result
            .call
            .map_or(result.own_name, |call| self.calls.all[call as usize].name)
    }

    fn take(&mut self, event: Event<'_, 'a>, report: &mut Report) {
        match event {
            Event::Model(model) => self.model = Some(model),
            Event::Feature(Feature::Window(_)) => {}
            Event::Feature(Feature::Compaction | Feature::HeldMessage) => self.end_full_view(),
            Event::Feature(feature) if !self.has(feature) => self.features.push(feature),
            Event::Tool(_) if self.tools.len() == MAX_TOOLS => report.pass_over(Reason::TooMany, 1),
            Event::Tool(tool) => self.tools.push(tool),
            Event::Message { .. } => self.calls.end_turn(),
            Event::Call(call) => self.calls.push(call),
            Event::Result { id, name } => {
                self.latest_result.call = self.calls.answer(id, name).map(|index| index as u32);
                self.latest_result.own_name = name
                    .filter(|name| name.0.len() <= MAX_NAME_BYTES)
                    .unwrap_or_default();
            }
            Event::ResultText(text) => self.texts.push(ResultText {
                text,
                ..self.latest_result
            }),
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

    fn end_full_view(&mut self) {
        self.texts_in_full_view.get_or_insert(self.texts.len());
    }
}
