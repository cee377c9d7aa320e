//! What a response's events say, put together.

use super::{Ending, Usage, overflow};
use crate::cut::{Doubt, hash};
use crate::json::{Tape, Value};
use crate::wire::Format;

pub(super) struct Figures {
    pub format: Format,
    tape: Tape,
    /// The latest figure for each of the format's parts.
    parts: [Option<u64>; 3],
    usage: Usage,
    pub ending: Option<Ending>,
}

impl Figures {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            tape: Tape::default(),
            parts: [None; 3],
            usage: Usage::default(),
            ending: None,
        }
    }

    /// Takes an event's digest. `is_last` if the framing knows that no other follows.
    pub fn take(&mut self, digest: &[u8], is_last: bool) {
        let mut tape = std::mem::take(&mut self.tape);
        match str::from_utf8(digest)
            .ok()
            .and_then(|digest| tape.parse(digest).ok())
        {
            Some(event) => self.event(event, is_last),
            None if is_last => self.ending = Some(Ending::Unknown(Doubt::BrokenStream)),
            None => {}
        }
        self.tape = tape;
    }

    fn event(&mut self, event: Value, is_last: bool) {
        let api = &self.format.api().usage;
        let [kind, error, done, finish_reason, usage, metadata, metrics] = event.fields([
            "type",
            "error",
            "done",
            "finishReason",
            "usage",
            "usageMetadata",
            "amazon-bedrock-invocationMetrics",
        ]);
        if error.is_set() || kind.is("error") {
            self.ending = Some(overflow::classify(event.raw()));
            return;
        }
        let mut usage = if self.format == Format::Ollama {
            event
        } else {
            usage.or(metadata)
        };
        let passes = usage.get("iterations").elements();
        let searches = usage
            .get("server_tool_use")
            .values()
            .chain(usage.fields(["num_search_queries", "num_sources_used"]));
        self.usage.is_sum |=
            passes.clone().count() > 1 || searches.into_iter().any(|count| number(count) > Some(0));
        if let Some(last_pass) = passes.filter(|pass| pass.get("type").is("message")).last() {
            usage = last_pass;
        }
        let mut states_size = false;
        for (part, path) in self.parts.iter_mut().zip(api.parts) {
            let figure = number(path.iter().fold(usage, |value, key| value.get(key)));
            states_size |= figure.is_some();
            *part = figure.or(*part);
        }
        if self.format == Format::Anthropic && kind.is("message_stop") {
            self.parts[0] = self.parts[0].or(number(metrics.get("inputTokenCount")));
        }
        if states_size {
            self.note_server(event);
        }
        let ends = match self.format {
            Format::Ollama => done.raw() == "true",
            _ => {
                is_last
                    || finish_reason.is_set() && states_size
                    || api.last_events.iter().any(|last| kind.is(last))
            }
        };
        if ends {
            self.conclude();
        }
    }

    fn note_server(&mut self, event: Value) {
        let [id, fingerprint, model, version, provider] = event.fields([
            "id",
            "system_fingerprint",
            "model",
            "modelVersion",
            "provider",
        ]);
        if model.or(version).is_set() {
            self.usage.served = hash(
                hash(0, model.or(version).raw().as_bytes()),
                provider.raw().as_bytes(),
            );
        }
        // Ollama's Anthropic and Responses routes have no fingerprint, but ids of their own kind.
        let id = id.literal().unwrap_or_default().0;
        let made_of = |prefix, lengths: std::ops::Range<usize>, digit: fn(&u8) -> bool| {
            id.strip_prefix(prefix).is_some_and(|rest: &str| {
                lengths.contains(&rest.len()) && rest.as_bytes().iter().all(digit)
            })
        };
        self.usage.is_ollama |= fingerprint.is("fp_ollama")
            || made_of("msg_", 24..25, u8::is_ascii_hexdigit)
            || made_of("resp_", 1..7, u8::is_ascii_digit);
    }

    pub fn usage(&self) -> Option<Usage> {
        let processed = self.parts.iter().flatten().sum();
        (processed > 0).then_some(Usage {
            processed,
            ..self.usage
        })
    }

    /// The protocol's last event has come.
    pub fn conclude(&mut self) {
        self.ending = self.ending.or(Some(
            self.usage()
                .map_or(Ending::Unknown(Doubt::NoUsage), Ending::Usage),
        ));
    }
}

/// Cohere writes its counts as floats.
fn number(value: Value) -> Option<u64> {
    value
        .raw()
        .parse::<f64>()
        .ok()
        .filter(|number| (0.0..1e12).contains(number))
        .map(|number| number as u64)
}
