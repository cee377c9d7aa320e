//! Whether a prompt fits a window, with room for its reply. An estimate may say yes, but only Ollama can say no.

use super::target::Target;
use crate::base::hash::hash;
use crate::local::io::SideCalls;
use crate::local::lock::ChoosingGuard;
use crate::local::memory::Memory;
use crate::wire::{self, OllamaPrompt, Probe, RunnerSize};

/// The room for a reply with no limit, and all that a model gets where memory is tight.
const DEFAULT_ROOM: u64 = 1024;
/// The most room, which a model that can think gets for a reply with no limit.
const MAX_ROOM: u64 = 8192;
/// The least that is allowed for a template's own words. One that is built into Ollama can't be seen.
const MIN_TEMPLATE_TOKENS: u64 = 512;
/// The most that a template puts around a probe's two messages.
const PROBE_FRAME_TOKENS: u64 = 32;
/// The most that an image takes. It takes none in a rendered text.
const MAX_IMAGE_TOKENS: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fits {
    Yes,
    /// The prompt and the room together are over the window.
    No,
    /// Ollama does not tell.
    Unknown,
}

/// The tokens that a prompt must leave free to stay in this window, while there is a larger one.
pub(super) fn room<Io>(
    target: &Target<Io>,
    prompt: &OllamaPrompt,
    memory: Memory,
    window: u64,
) -> u64 {
    let info = &target.model.info;
    let wanted = match prompt.reply_limit.or(info.reply_limit) {
        Some(limit @ 1..) => limit.unsigned_abs(),
        _ if info.can_think => MAX_ROOM,
        _ => DEFAULT_ROOM,
    };
    let most = match memory {
        Memory::Ample => MAX_ROOM,
        Memory::Tight { .. } => DEFAULT_ROOM,
    };
    wanted.min(most).min(window - window / 4)
}

/// What is known of a prompt's size without a call.
pub(super) struct Estimate {
    /// An upper bound, but for the template's own words.
    max_tokens: Option<u64>,
    template_tokens: u64,
    /// Under which its exact count is kept for the conversation's next turn.
    pub prompt_hash: Option<u64>,
}

impl Estimate {
    /// It is one token a byte: for the whole prompt, or for what is new since Ollama last counted the conversation.
    pub fn of<Io>(target: &Target<Io>, prompt: &OllamaPrompt, guard: &ChoosingGuard) -> Self {
        let info = &target.model.info;
        let format = target.request.route.format().to_string();
        let seed = hash(target.model.listed.digest_hash(), format.as_bytes());
        let prefixes: Vec<_> = prompt.prefixes(seed).collect();
        let by_count = guard.with_facts(|facts| facts.counts.max_tokens(prompt, &prefixes));
        let max_tokens = prompt.max_tokens().map(|own| {
            let by_bytes = own + info.own_bytes;
            by_count.map_or(by_bytes, |by_count| by_count.min(by_bytes))
        });
        Self {
            max_tokens,
            template_tokens: info.template_bytes.max(MIN_TEMPLATE_TOKENS),
            prompt_hash: prefixes.last().map(|whole| whole.hash),
        }
    }

    /// The template's words may take up the room, since bytes leave much more free than they show.
    pub fn surely_fits(&self, window: u64, room: u64) -> bool {
        let spare = room.max(self.template_tokens);
        self.max_tokens.is_some_and(|most| most + spare <= window)
    }
}

/// Asks Ollama about a prompt, in a window that is loaded.
pub(super) struct Question<'a, 'io, Io> {
    pub target: &'a Target<'io, Io>,
    pub guard: &'a ChoosingGuard,
    pub prompt: &'a OllamaPrompt,
    /// The model and the size with which the request itself would go.
    pub model: &'a str,
    pub size: RunnerSize,
    pub window: u64,
}

impl<Io: SideCalls> Question<'_, '_, Io> {
    pub async fn fits(&self, room: u64) -> Fits {
        let has_images = self.prompt.images > 0;
        let padding = room + MAX_IMAGE_TOKENS * self.prompt.images;
        // In a probe, Ollama counts the prompt anew for each message that it drops. A test run is refused at once.
        let may_fit = padding < self.window && self.target.request.min_tokens <= self.window;
        let probed = match may_fit {
            true => self.probe(Probe::padded(self.prompt, padding)).await,
            false => Fits::Unknown,
        };
        match probed {
            Fits::Yes => Fits::Yes,
            // This only makes the window grow, so it need not be exact.
            Fits::No if room > PROBE_FRAME_TOKENS && !has_images => Fits::No,
            _ => match self.fits_exactly(room).await {
                Fits::Unknown if room > 0 => probed,
                fits => fits,
            },
        }
    }

    async fn fits_exactly(&self, room: u64) -> Fits {
        let route = &self.target.request.route;
        match self.test_run(room).await {
            // Under `/v1`, Ollama drops messages by its own guess at an image's size.
            Fits::Yes if self.prompt.images > 0 && !route.is_ollamas() => {
                match self.probe(Probe::plain(self.prompt)).await {
                    Fits::No => Fits::No,
                    Fits::Yes | Fits::Unknown => Fits::Yes,
                }
            }
            fits => fits,
        }
    }

    async fn probe(&self, probe: Option<Probe>) -> Fits {
        let Some(probe) = probe else {
            return Fits::Unknown;
        };
        let whole = match self.render(&probe, false).await {
            Some(whole) if probe.is_shown_in(&whole) => whole,
            _ => return Fits::Unknown,
        };
        match self.render(&probe, true).await {
            // Not by the texts themselves, since a template may write the time, or a map in any order.
            Some(kept) if kept.len() == whole.len() => Fits::Yes,
            Some(_) => Fits::No,
            None => Fits::Unknown,
        }
    }

    async fn render(&self, probe: &Probe, truncate: bool) -> Option<String> {
        if self.guard.with_facts(|facts| facts.ignores_probes) {
            return None;
        }
        let query = probe.query(&self.target.options, self.model, self.size, truncate);
        let answer = self.target.ollama.io.ask(query).await;
        let text = answer.ok().and_then(wire::rendered_text);
        // The server has run the model, or has tried to.
        if text.is_none() && (answer.ok().is_some() || answer.is_too_long()) {
            self.guard.with_facts(|facts| facts.ignores_probes = true);
        }
        text
    }

    async fn test_run(&self, room: u64) -> Fits {
        let query = wire::test_run(self.prompt, &self.target.options, self.model, self.size);
        let answer = self.target.ollama.io.ask(query).await;
        match answer.ok().and_then(wire::tested_count) {
            // Ollama has taken it, so no count can get it refused.
            Some(count) if room == 0 || count.saturating_add(room) <= self.window => Fits::Yes,
            Some(_) => Fits::No,
            None if answer.is_too_long() => Fits::No,
            None => Fits::Unknown,
        }
    }
}
