//! The texts of a request that the model reads.

use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::json::{self, Literal, Spelling};
use crate::rewrite::{self, Reading, Report};
use crate::wire::{self, Event, Format, Role, Tool};

/// A text that the model reads, with the name of the tool that it belongs to.
pub type ToolText = (String, String);

/// What a request holds. A rewritten request has the same items in the same order.
#[derive(Default)]
pub struct Texts {
    pub schemas: Vec<ToolText>,
    pub results: Vec<ToolText>,
    /// The system text that stands outside the messages.
    pub system: Vec<String>,
    pub rest: Vec<String>,
    /// For each result, how many of `rest` stand before it.
    pub rest_before: Vec<usize>,
    /// The names of the tools that the history calls.
    pub calls: Vec<String>,
    /// Hashes of the calls before each result, and of all.
    pub calls_before: Vec<u64>,
    pub all_calls: u64,
    /// Hashes the model, and the options that bear on the rules.
    pub setting: u64,
    /// The request gives the model a result, and no new words of the user's.
    pub ends_with_result: bool,
    custom_tools: Vec<ToolText>,
}

impl Texts {
    /// Only the schemas that can be minified and the results, unless `with_rest`. Then the tools that
    /// have no schema follow the others.
    pub fn of(format: Format, body: &[u8], with_rest: bool) -> Result<Self, Reason> {
        let mut texts = Self::default();
        for request in texts.add(format, wire::text(body)?, with_rest)? {
            texts.add(format, request, with_rest)?;
        }
        texts.schemas.append(&mut texts.custom_tools);
        Ok(texts)
    }

    /// Returns the requests that this one holds.
    fn add<'a>(
        &mut self,
        format: Format,
        body: &'a str,
        with_rest: bool,
    ) -> Result<Vec<&'a str>, Reason> {
        let reading = Reading::of(format, body, true, &mut Report::default())?;
        for tool in &reading.tools {
            self.schemas
                .push((tool.name.decode_lossy().into(), render(tool)));
        }
        for &result in &reading.texts {
            let name = reading.tool_name(result).decode_lossy();
            self.results
                .push((name.into(), reading.text(result).decode_lossy().into()));
        }
        if with_rest {
            let features: Vec<_> = reading
                .features
                .iter()
                .map(std::mem::discriminant)
                .collect();
            let model = reading.model.unwrap_or_default().decode_lossy();
            self.setting = hash(self.setting, format!("{features:?}{model}").as_bytes());
            wire::read(format.api(), body, &mut |event| self.add_rest(event))?;
        }
        Ok(reading.nested)
    }

    fn add_rest(&mut self, event: Event) {
        match event {
            Event::Message {
                role: Role::User | Role::Assistant,
                ..
            } => self.ends_with_result = false,
            Event::Result { .. } => self.ends_with_result = true,
            Event::System(text) => self.system.push(text.decode_lossy().into()),
            Event::Text(text) => self.rest.push(text.decode_lossy().into()),
            Event::ResultText(_) | Event::ResultField(_) => {
                self.rest_before.push(self.rest.len());
                self.calls_before.push(self.all_calls);
            }
            Event::CustomTool { name, raw } => self.custom_tools.push((
                name.decode_lossy().into(),
                rewrite::compact(raw).into_owned(),
            )),
            Event::Reasoning(raw) => self.rest.push(Literal::unquote(raw).into()),
            Event::Call(call) => {
                let name = call.name.decode_lossy();
                self.all_calls = hash(
                    hash(self.all_calls, name.as_bytes()),
                    call.arguments.as_bytes(),
                );
                self.calls.push(name.into());
                self.rest.push(call.name.decode_lossy().into());
                self.rest.push(Literal::unquote(call.arguments).into());
            }
            _ => {}
        }
    }
}

/// Compact JSON, since how the body is spaced and escaped does not reach the model.
fn render(tool: &Tool) -> String {
    let text = |literal: Literal| json::quote(&literal.decode_lossy(), Spelling::default());
    let name = text(tool.name);
    let description = text(tool.description.unwrap_or_default());
    let schema = if tool.schema.is_empty() {
        "{}"
    } else {
        tool.schema
    };
    rewrite::compact(&format!(
        r#"{{"name":{name},"description":{description},"parameters":{schema}}}"#
    ))
    .into_owned()
}
