//! Where a cache marker may stand, and how it is written. One in a wrong place gets the request refused.

use super::caching::Section;
use super::content_hash::content_hash;
use super::request;
use crate::json::{Kind, Splice, Tape, Value, offset_in};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Those on tools and the top-level one count too.
pub(crate) const MAX_MARKERS: u32 = 4;
const MARKER: &str = r#"{"type":"ephemeral"}"#;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum MarkerStyle {
    /// `cache_control`, on a tool or a block.
    Messages,
    /// A `cachePoint`, after a tool or a block.
    Converse,
    /// `cache_control`, on a text part. Only OpenRouter takes it in a tool's message.
    Chat { takes_results: bool },
}

/// A place in a body, and what the marker does to it.
#[derive(PartialEq, Eq)]
pub(crate) struct Marker {
    span: Range<usize>,
    form: MarkerForm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MarkerForm {
    /// It is added to this object.
    Member,
    /// It replaces this `null`.
    Value,
    /// This string becomes one block of text.
    Block,
    /// It follows this element.
    Element,
}

impl MarkerStyle {
    /// The last place for a marker in an item of `body`, within its first `max_blocks` blocks.
    pub fn place(
        self,
        body: &[u8],
        span: Range<usize>,
        section: Section,
        max_blocks: usize,
    ) -> Option<Marker> {
        let mut tape = Tape::default();
        let text = request::text(body.get(span.clone())?).ok()?;
        let item = tape.parse_item(text)?;
        let (place, form) = match section {
            Section::Tools if item.kind() == Kind::Object && !matches!(self, Self::Chat { .. }) => {
                self.on(item)
            }
            Section::System => self.in_content(item, max_blocks)?,
            Section::History if self.takes_message(item) => {
                self.in_content(item.get("content"), max_blocks)?
            }
            _ => return None,
        };
        let start = span.start + offset_in(text, place);
        Some(Marker {
            span: start..start + place.len(),
            form,
        })
    }

    fn takes_message(self, message: Value) -> bool {
        let [role, clear_at] = message.fields(["role", "clear_at"]);
        let is_taken = match self {
            Self::Chat { takes_results } => role.is("system") || (takes_results && role.is("tool")),
            _ => false,
        };
        (is_taken || role.is("user") || role.is("assistant")) && !clear_at.is_set()
    }

    fn in_content<'a>(
        self,
        content: Value<'_, 'a>,
        max_blocks: usize,
    ) -> Option<(&'a str, MarkerForm)> {
        if content.kind() == Kind::String {
            let takes_marker = has_words(content) && self != Self::Converse;
            return takes_marker.then_some((content.raw(), MarkerForm::Block));
        }
        let mut last = None;
        let mut count = 0;
        content.each_part(|block| {
            count += 1;
            if count <= max_blocks && self.takes_block(block) {
                last = Some(self.on(block));
            }
        });
        last
    }

    fn takes_block(self, block: Value) -> bool {
        let [kind, text, clear_at] = block.fields(["type", "text", "clear_at"]);
        match self {
            _ if clear_at.is_set() => false,
            Self::Converse => {
                has_words(text)
                    || block
                        .fields(["toolUse", "toolResult", "image"])
                        .iter()
                        .any(|member| member.is_set())
            }
            _ if kind.is("text") => has_words(text),
            Self::Messages => ["tool_use", "tool_result", "image", "document"]
                .iter()
                .any(|known| kind.is(known)),
            Self::Chat { .. } => false,
        }
    }

    fn on<'a>(self, object: Value<'_, 'a>) -> (&'a str, MarkerForm) {
        match object.get("cache_control") {
            _ if self == Self::Converse => (object.raw(), MarkerForm::Element),
            null if null.exists() => (null.raw(), MarkerForm::Value),
            _ => (object.raw(), MarkerForm::Member),
        }
    }
}

fn has_words(text: Value) -> bool {
    text.literal().is_some_and(|text| {
        text.0.starts_with(char::is_alphanumeric) || !text.decode_lossy().trim().is_empty()
    })
}

impl Marker {
    /// Whether it turns the client's string into a list of blocks.
    pub fn makes_block(&self) -> bool {
        matches!(self.form, MarkerForm::Block)
    }

    pub fn write(&self, body: &str, splice: &mut Splice) {
        let (part, Range { start, end }) = (&body[self.span.clone()], self.span.clone());
        match self.form {
            MarkerForm::Member => splice.add_member(part, &format!("\"cache_control\":{MARKER}")),
            MarkerForm::Value => splice.replace(part, MARKER),
            MarkerForm::Element => {
                splice.replace(&body[end..end], r#",{"cachePoint":{"type":"default"}}"#)
            }
            MarkerForm::Block => {
                splice.replace(&body[start..start], r#"[{"type":"text","text":"#);
                splice.replace(&body[end..end], &format!(",\"cache_control\":{MARKER}}}]"));
            }
        }
    }
}

/// `false` if a body surely has no marker of the kinds that we write.
#[cfg(feature = "cli")]
pub(crate) fn may_have_markers(body: &str) -> bool {
    body.contains("\"cache_control\"") || body.contains("\"cachePoint\"")
}

/// How many markers a request has on its tools, its system text and its messages.
#[cfg(feature = "cli")]
pub(crate) fn count_markers(api: &'static super::api::Api, body: &str) -> u32 {
    let mut count = 0;
    // A body that can't be read to its end has those that came before the fault.
    let _ = request::read(api, body, &mut |event| {
        if let super::event::Event::Item { value, .. } = event {
            count += super::caching::ItemBlocks::of(value).markers();
        }
    });
    count
}

/// The hash and the size of each of a message's first blocks.
pub(crate) fn first_blocks(message: &[u8], most: usize) -> Vec<(u64, usize)> {
    let mut tape = Tape::default();
    let mut blocks = Vec::new();
    if let Some(message) = tape.parse_item(request::text(message).unwrap_or_default()) {
        message.get("content").each_element(|block| {
            if blocks.len() < most {
                blocks.push((content_hash(block).unwrap_or(0), block.raw().len()));
            }
        });
    }
    blocks
}
