//! Chooses the reader for a request's route.

use super::prompt::OllamaPrompt;
use super::version::OllamaVersion;
use super::{chat, messages, own, responses};
use crate::json::Tape;
use crate::wire::api::Purpose;
use crate::wire::format::Format;
use crate::wire::route::Route;

impl OllamaPrompt {
    /// `None` if the body is over a limit, or has a part of which we don't know what Ollama makes.
    pub fn read(
        route: &Route,
        body: &str,
        version: OllamaVersion,
        can_think: bool,
    ) -> Option<Self> {
        let mut tape = Tape::default();
        let body = tape.parse(body).ok()?;
        match route.format() {
            _ if route.purpose == Purpose::Complete => Some(own::read_completion(body)),
            Format::Ollama if route.upstream.ends_with("/generate") => {
                Some(own::read_generation(body))
            }
            Format::Ollama => Some(own::read_chat(body)),
            Format::OpenAiChat => chat::read(body, version, can_think),
            Format::Anthropic => messages::read(body, version, can_think),
            Format::OpenAiResponses => responses::read(body, version, can_think),
            _ => None,
        }
    }
}
