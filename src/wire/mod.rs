//! Where each API keeps things: one file a format, and one reader for all that looks at requests.

mod anthropic;
mod chat;
mod cohere;
mod converse;
mod event;
mod gemini;
mod ollama;
mod responses;
mod route;

pub(crate) use event::{Call, Dialect, Event, Feature, Out, Role, Strict, Tool};
pub use route::Route;
pub(crate) use route::{Purpose, path_of};

use crate::json::{self, Value};
use crate::named::named_enum;
use crate::reason::Reason;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal in $module:ident,)*) => {
        named_enum! {
            /// An API's request and response layout.
            Format { $($(#[$doc])* $variant = $name,)* }
        }

        impl Format {
            pub(crate) fn api(self) -> &'static Api {
                match self {
                    $(Self::$variant => &$module::API,)*
                }
            }
        }
    };
}

formats! {
    /// OpenAI Chat Completions, with Azure and the compatible servers.
    OpenAiChat = "openai_chat" in chat,
    /// OpenAI Responses.
    OpenAiResponses = "openai_responses" in responses,
    /// Anthropic Messages, also on Vertex and Bedrock.
    Anthropic = "anthropic" in anthropic,
    /// Gemini `generateContent`.
    Gemini = "gemini" in gemini,
    /// Bedrock Converse.
    BedrockConverse = "bedrock_converse" in converse,
    /// Ollama's own API.
    Ollama = "ollama" in ollama,
    /// Cohere chat, version 2.
    Cohere = "cohere" in cohere,
}

/// All that is particular to one format.
pub(crate) struct Api {
    /// What a URL path is for, if it is this format's.
    pub route: fn(&str) -> Option<Purpose>,
    /// How strongly a top-level field, or an element of one, points to this format; zero for not at all.
    pub sign: fn(&str, Value) -> u8,
    /// Tells what a top-level field, or an element of one, holds.
    pub read: for<'a> fn(&str, Value<'_, 'a>, &mut Out<'_, 'a>),
    /// Top-level fields that hold the conversation, or that don't change how it is rendered.
    pub harmless: &'static [&'static str],
    pub usage: Usage,
}

/// Where a format's responses state the prompt's size.
pub(crate) struct Usage {
    /// Paths within a usage object whose figures add up to the whole prompt.
    pub parts: &'static [&'static [&'static str]],
    /// An event that holds none of these says nothing of usage, failure or the stream's end.
    pub needles: &'static [&'static str],
    /// The `type` of the events that end a stream.
    pub last_events: &'static [&'static str],
}

/// Reads a request body. The events come in text order; on an error, those that came mean nothing.
pub(crate) fn read<'a>(
    format: Format,
    body: &'a str,
    each: &mut dyn FnMut(Event<'_, 'a>),
) -> Result<(), Reason> {
    let (api, mut out) = (format.api(), Out::new(each));
    let mut last_key = "";
    let mut seen = Vec::new();
    json::read_fields(body, |key, item| match item {
        Err(reason) => out.emit(Event::Unread(reason)),
        Ok(value) => {
            match api.harmless.iter().find(|harmless| **harmless == key) {
                None => out.emit(Event::Setting {
                    key,
                    raw: value.raw(),
                }),
                Some(&known) if known != last_key => {
                    // Servers read one of two fields of the same name, and we can't know which.
                    if seen.contains(&known) {
                        out.feature(Feature::Unbounded);
                    } else {
                        seen.push(known);
                    }
                    last_key = known;
                }
                Some(_) => {}
            }
            if let ("model", Some(model)) = (key, value.literal()) {
                out.emit(Event::Model(model));
            }
            (api.read)(key, value, &mut out);
        }
    })
    .map_err(|_| Reason::NotJson)
}

/// The format that a body looks most like.
fn guess(body: &str) -> Result<Format, Reason> {
    let mut best = (0, None);
    json::read_fields(body, |key, item| {
        for &format in Format::ALL {
            let sign = item.map_or(0, |value| (format.api().sign)(key, value));
            if sign > best.0 {
                best = (sign, Some(format));
            }
        }
    })
    .map_err(|_| Reason::NotJson)?;
    best.1.ok_or(Reason::UnknownRoute)
}

/// The body as text.
pub(crate) fn text(body: &[u8]) -> Result<&str, Reason> {
    simdutf8::basic::from_utf8(body).map_err(|_| Reason::NotJson)
}

/// A model's name for reports and logs, of bounded length.
pub(crate) fn model_name(model: json::Literal) -> String {
    model.decode_lossy().chars().take(256).collect()
}

#[test]
fn no_event_with_a_figure_or_an_end_is_taken_for_ordinary() {
    for usage in Format::ALL.iter().map(|format| &format.api().usage) {
        for word in usage
            .parts
            .iter()
            .filter_map(|path| path.last())
            .chain(usage.last_events)
        {
            assert!(
                usage.needles.iter().any(|needle| word.contains(needle)),
                "{word}"
            );
        }
    }
}
