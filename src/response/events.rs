//! What a response's events say, put together.

use super::ending::{Ending, Usage};
use super::overflow;
use crate::base::doubt::Doubt;
use crate::base::hash::hash;
use crate::json::Tape;
use crate::wire::{MOST_SIZE_PARTS, Origin, ReplyEvent, ResponseApi};

pub(super) struct Events {
    pub api: &'static ResponseApi,
    tape: Tape,
    /// The latest count for each part of the prompt's size.
    size_parts: [Option<u64>; MOST_SIZE_PARTS],
    pub usage: Usage,
    pub ending: Option<Ending>,
    /// `None` until an event has come that is no error.
    pub has_ollamas_marks: Option<bool>,
}

impl Events {
    pub fn new(api: &'static ResponseApi) -> Self {
        Self {
            api,
            tape: Tape::default(),
            size_parts: [None; MOST_SIZE_PARTS],
            usage: Usage::default(),
            ending: None,
            has_ollamas_marks: None,
        }
    }

    /// Takes an event's digest. `is_last` if the framing knows that no other follows.
    pub fn take(&mut self, digest: &[u8], is_last: bool) {
        let mut tape = std::mem::take(&mut self.tape);
        match str::from_utf8(digest)
            .ok()
            .and_then(|digest| tape.parse(digest).ok())
        {
            Some(members) => self.add(
                ReplyEvent {
                    api: self.api,
                    members,
                },
                is_last,
            ),
            None if is_last => self.ending = Some(Ending::Unknown(Doubt::BrokenStream)),
            None => {}
        }
        self.tape = tape;
    }

    fn add(&mut self, event: ReplyEvent, is_last: bool) {
        if event.is_error() {
            self.ending = Some(overflow::classify(event.members.raw()));
            return;
        }
        self.usage.is_sum |= event.sums_passes();
        if let Some(tokens) = event.reply_size() {
            self.usage.is_empty = tokens == 0;
        }
        let [cached, written] = event.cache_counts();
        self.usage.cached = cached.or(self.usage.cached);
        self.usage.written = written.or(self.usage.written);
        let stated = event.size_parts();
        for (latest, count) in self.size_parts.iter_mut().zip(stated) {
            *latest = count.or(*latest);
        }
        self.size_parts[0] = self.size_parts[0].or(event.spare_size());
        let states_size = stated.iter().any(Option::is_some);
        let Origin { names, is_ollama } = event.origin();
        self.has_ollamas_marks = self.has_ollamas_marks.max(Some(is_ollama));
        if states_size && let Some([model, provider]) = names {
            self.usage.served = hash(hash(0, model.as_bytes()), provider.as_bytes());
        }
        if event.ends_response(is_last, states_size) {
            self.conclude();
        }
    }

    pub fn usage(&self) -> Option<Usage> {
        let processed = self.size_parts.iter().flatten().sum();
        (processed > 0).then_some(Usage {
            processed,
            ..self.usage
        })
    }

    /// The protocol's last event has come.
    pub fn conclude(&mut self) {
        let ending = self
            .usage()
            .map_or(Ending::Unknown(Doubt::NoUsage), Ending::Usage);
        self.ending.get_or_insert(ending);
    }
}
