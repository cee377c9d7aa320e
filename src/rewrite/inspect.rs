//! A request's texts, for the `report` command to count. Not part of the public API.

use super::reading::Reading;
use super::report::Report;
use crate::json::{self, Literal, Spelling};
use crate::reason::Reason;
use crate::wire::{self, Event, Format, Tool};

/// A text that the model reads, with the name of the tool that it belongs to.
pub type Owned = (String, String);

/// What a request holds. A rewritten request has the same items in the same order.
#[derive(Default)]
#[allow(missing_docs, missing_debug_implementations)]
pub struct Texts {
    pub schemas: Vec<Owned>,
    pub results: Vec<Owned>,
    pub rest: Vec<String>,
}

impl Texts {
    /// With `rest` only if it is asked for, since no rule changes it.
    pub fn of(format: Format, body: &[u8], with_rest: bool) -> Result<Self, Reason> {
        let mut texts = Self::default();
        texts.add(format, wire::text(body)?, with_rest, true)?;
        Ok(texts)
    }

    fn add(
        &mut self,
        format: Format,
        body: &str,
        with_rest: bool,
        is_outer: bool,
    ) -> Result<(), Reason> {
        let reading = Reading::of(format, body, &mut Report::default())?;
        self.schemas.extend(
            reading
                .tools
                .iter()
                .map(|tool| (tool.name.decode_lossy().into(), render(tool))),
        );
        self.results.extend(reading.texts.iter().map(|result| {
            let name = result
                .call
                .map_or(result.name, |call| reading.calls.all[call as usize].name);
            (
                name.decode_lossy().into(),
                result.text.decode_lossy().into(),
            )
        }));
        if with_rest {
            wire::read(format, body, &mut |event| match event {
                Event::System(text) | Event::Text(text) => {
                    self.rest.push(text.decode_lossy().into())
                }
                Event::Reasoning(raw) => self.rest.push(Literal::unquote(raw).into()),
                Event::Call(call) => self.rest.extend(
                    [call.name.decode_lossy(), Literal::unquote(call.arguments)].map(Into::into),
                ),
                _ => {}
            })?;
        }
        reading
            .nested
            .iter()
            .filter(|_| is_outer)
            .try_for_each(|request| self.add(format, request, with_rest, false))
    }
}

/// Compact JSON, since how the body is spaced and escaped does not reach the model.
fn render(tool: &Tool) -> String {
    let text = |literal: Literal| json::quote(&literal.decode_lossy(), Spelling::default());
    let (name, description) = (text(tool.name), text(tool.description.unwrap_or_default()));
    let schema = if tool.schema.is_empty() {
        "{}"
    } else {
        tool.schema
    };
    crate::compact(&format!(
        r#"{{"name":{name},"description":{description},"parameters":{schema}}}"#
    ))
    .into_owned()
}
