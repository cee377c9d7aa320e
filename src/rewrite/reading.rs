//! The parts of a request that may be rewritten. They are gathered first, because a field at the body's end
//! can decide how.

use super::calls::Calls;
use super::report::Report;
use crate::json::Literal;
use crate::limits::{MAX_NAME_BYTES, MAX_TOOLS};
use crate::reason::Reason;
use crate::wire::{self, Event, Feature, Format, Tool};

/// One text of a tool result.
pub(super) struct ResultText<'a> {
    pub text: Literal<'a>,
    /// An index into the calls.
    pub call: Option<u32>,
    /// The name that the result gives itself.
    pub name: Literal<'a>,
}

#[derive(Default)]
pub(super) struct Reading<'a> {
    pub tools: Vec<Tool<'a>>,
    pub calls: Calls<'a>,
    pub texts: Vec<ResultText<'a>>,
    pub nested: Vec<&'a str>,
    /// How many texts come before the first place where the model's history differs from what we have read.
    pub texts_in_full_view: Option<usize>,
    features: Vec<Feature>,
}

impl<'a> Reading<'a> {
    /// Notes the model, and what could not be read, in the report.
    pub fn of(format: Format, body: &'a str, report: &mut Report) -> Result<Self, Reason> {
        let mut reading = Self::default();
        let (mut call, mut own_name) = (None, Literal::default());
        wire::read(format, body, &mut |event| match event {
            Event::Model(model) => report.model = Some(wire::model_name(model)),
            Event::Feature(Feature::Window(_)) => {}
            Event::Feature(Feature::Compaction | Feature::HeldMessage) => {
                _ = reading
                    .texts_in_full_view
                    .get_or_insert(reading.texts.len())
            }
            Event::Feature(feature) if !reading.has(feature) => reading.features.push(feature),
            Event::Tool(_) if reading.tools.len() == MAX_TOOLS => {
                report.pass_over(Reason::TooMany, 1)
            }
            Event::Tool(tool) => reading.tools.push(tool),
            Event::Message { .. } => reading.calls.end_turn(),
            Event::Call(call) => reading.calls.push(call),
            Event::Result { id, name } => {
                call = reading.calls.answer(id, name).map(|index| index as u32);
                own_name = name
                    .filter(|name| name.0.len() <= MAX_NAME_BYTES)
                    .unwrap_or_default();
            }
            Event::ResultText(text) => reading.texts.push(ResultText {
                text,
                call,
                name: own_name,
            }),
            Event::Nested(request) => reading.nested.push(request),
            Event::Unread(reason) => {
                if reason == Reason::TooLarge {
                    reading.calls.forget();
                    reading
                        .texts_in_full_view
                        .get_or_insert(reading.texts.len());
                }
                report.pass_over(reason, 1);
            }
            _ => {}
        })?;
        Ok(reading)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
