//! What a response's events say, put together.

use super::ending::{BilledTokens, Ending, Usage};
use super::overflow;
use crate::base::doubt::Doubt;
use crate::base::hash::hash;
use crate::json::Tape;
use crate::wire::{Origin, ReplyEvent, ResponseApi, StatedCounts};

pub(super) struct Events {
    pub api: &'static ResponseApi,
    tape: Tape,
    /// The latest of each count.
    counts: StatedCounts,
    /// The sum over the passes, if they are listed.
    listed_bill: Option<BilledTokens>,
    pub usage: Usage,
    pub ending: Option<Ending>,
    /// `None` until an event has come that is no error.
    pub has_ollamas_fingerprint: Option<bool>,
}

impl Events {
    pub fn new(api: &'static ResponseApi) -> Self {
        Self {
            api,
            tape: Tape::default(),
            counts: StatedCounts::default(),
            listed_bill: None,
            usage: Usage::default(),
            ending: None,
            has_ollamas_fingerprint: None,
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
        self.usage.price_class = event.price_class(self.usage.price_class);
        let stated = event.counts();
        self.counts = stated.or(self.counts);
        self.counts.size_parts[0] = self.counts.size_parts[0].or(event.spare_size());
        let states_size = stated.size_parts.iter().any(Option::is_some);
        if stated.size_parts[0].or(event.spare_size()).is_some() {
            self.usage.is_provisional = event.opens_stream();
        }
        if let Some((first, _)) = event.listed_passes().find(|(_, is_own)| *is_own) {
            self.usage.cached_at_first = first.cached;
            self.listed_bill = Some(
                event
                    .listed_passes()
                    .map(|(counts, _)| self.billed(counts))
                    .sum(),
            );
        }
        let Origin { names, is_ollama } = event.origin();
        self.has_ollamas_fingerprint = self.has_ollamas_fingerprint.max(Some(is_ollama));
        if states_size && let Some([model, provider]) = names {
            self.usage.served = hash(hash(0, model.as_bytes()), provider.as_bytes());
        }
        if event.ends_response(is_last, states_size) {
            self.conclude();
        }
    }

    /// The prompt's size by the API's own rules, or by a gateway's where those can't hold.
    fn size(&self, counts: StatedCounts) -> u64 {
        let stated = counts.size_parts.iter().flatten().sum();
        let in_cache = in_cache(counts);
        if stated < in_cache {
            stated + in_cache
        } else {
            stated
        }
    }

    fn billed(&self, counts: StatedCounts) -> BilledTokens {
        let cache_write = counts.written.unwrap_or(0);
        BilledTokens {
            input: self.size(counts) - in_cache(counts),
            cache_read: counts.cached.unwrap_or(0),
            cache_write,
            long_cache_write: counts.written_for_long.unwrap_or(0).min(cache_write),
            output: counts.reply.unwrap_or(0),
        }
    }

    pub fn usage(&self) -> Option<Usage> {
        let StatedCounts {
            size_parts: [input, ..],
            cached,
            written,
            reply,
            ..
        } = self.counts;
        let processed = self.size(self.counts);
        let input = input.unwrap_or(0);
        let in_cache = in_cache(self.counts);
        // Gateways leave the cache's tokens out of the input's count, or have them in it once or twice.
        let has_sum = self.api.size_parts.len() > 1;
        let least = match input.checked_sub(in_cache) {
            _ if self.counts.timed_size == Some(processed) => processed,
            None => processed,
            Some(rest) if !has_sum && rest >= in_cache => rest,
            Some(_) => input,
        };
        (processed > 0).then(|| Usage {
            processed,
            least,
            most: processed.max(input + in_cache),
            cached,
            written,
            reply,
            billed: self.listed_bill.unwrap_or_else(|| self.billed(self.counts)),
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

fn in_cache(counts: StatedCounts) -> u64 {
    counts.cached.unwrap_or(0) + counts.written.unwrap_or(0)
}
