//! Adds up what the responses say: cache misses, cuts, and each conversation's turns.

use crate::observe::cache::Miss;
use crate::observe::cut::{Outcome, Verdict};
use crate::wire::Section;
use std::collections::{BTreeMap, HashMap};

/// Past this many, further turns are not kept.
const MOST_TURNS: usize = 500_000;

/// Some exchanges that went wrong in one way.
#[derive(Default)]
pub struct Trouble {
    pub requests: u64,
    pub tokens: u64,
    /// Of a change: its place in the request, or the field alone if the place moves.
    pub at: String,
    /// The file and line of the costliest, its tokens, and what its verdict said.
    pub example: (String, u64, String),
}

impl Trouble {
    fn add(&mut self, place: &str, tokens: u64, message: impl ToString) {
        if self.requests == 0 || tokens > self.example.1 {
            self.example = (place.to_owned(), tokens, message.to_string());
        }
        self.requests += 1;
        self.tokens += tokens;
    }
}

#[derive(Clone, Copy)]
pub struct ChartedTurn {
    /// As the response states them, or else as we count them.
    pub tokens: u64,
    pub cached: Option<u64>,
    pub window: Option<u64>,
    pub outcome: Outcome,
    pub miss: Option<(Miss, u64)>,
}

pub struct Conversation {
    /// The file and line of its first request.
    pub place: String,
    pub model: String,
    pub turns: Vec<ChartedTurn>,
}

#[derive(Default)]
pub struct Outcomes {
    /// The tokens of the prompts whose response says what it read from the cache, and those read.
    pub stated: u64,
    pub cached: u64,
    /// By the reason, the part that changed, and the field if that part is one.
    pub misses: BTreeMap<(&'static str, Option<Section>, String), Trouble>,
    /// How many requests have no verdict, by the reason.
    pub unjudged: BTreeMap<&'static str, u64>,
    /// By `cut`, `suspected` or `overflow`. The tokens are a lower bound of what was dropped.
    pub cuts: BTreeMap<&'static str, Trouble>,
    /// By the part.
    pub omissions: BTreeMap<&'static str, Trouble>,
    pub conversations: Vec<Conversation>,
    numbers: HashMap<u64, usize>,
    turns: usize,
}

impl Outcomes {
    /// `counted` is the request's size by our own count.
    pub fn add(&mut self, verdict: &Verdict, place: &str, counted: u64) {
        let cache = verdict.cache.as_ref();
        let cached = cache.and_then(|cache| cache.cached);
        let miss = cache.and_then(|cache| cache.miss.zip(cache.lost));
        if let Some((processed, cached)) = verdict.processed.zip(cached.or(miss.map(|_| 0))) {
            self.stated += processed;
            self.cached += cached.min(processed);
        }
        if let Some((cache, (miss, lost))) = cache.zip(miss) {
            // The place of one cause may move from turn to turn.
            let cause = (
                miss.name(),
                cache.changed_section().filter(|_| miss == Miss::Changed),
            );
            let at = cache
                .changed_at()
                .filter(|_| miss == Miss::Changed)
                .unwrap_or_default();
            let field = if cause.1 == Some(Section::Option) {
                at
            } else {
                ""
            };
            let trouble = self
                .misses
                .entry((cause.0, cause.1, field.to_owned()))
                .or_default();
            let is_same_place = trouble.requests == 0 || trouble.at == at;
            trouble.at = if is_same_place {
                at
            } else {
                at.split(['[', '.']).next().unwrap_or(at)
            }
            .to_owned();
            trouble.add(place, lost, cache);
        }
        if let Outcome::Unknown(doubt) = verdict.outcome {
            *self.unjudged.entry(doubt.name()).or_default() += 1;
        }
        let missing = verdict
            .processed
            .map_or(0, |processed| verdict.held.saturating_sub(processed));
        if let Some(part) = verdict.omitted {
            self.omissions
                .entry(part.name())
                .or_default()
                .add(place, missing, verdict);
        } else if verdict.is_too_long() {
            self.cuts
                .entry(verdict.outcome.name())
                .or_default()
                .add(place, missing, verdict);
        }

        let Some(number) = cache
            .map(|cache| cache.conversation)
            .filter(|_| self.turns < MOST_TURNS)
        else {
            return;
        };
        let index = *self.numbers.entry(number).or_insert_with(|| {
            let model = verdict.model.clone().unwrap_or_default();
            self.conversations.push(Conversation {
                place: place.to_owned(),
                model,
                turns: Vec::new(),
            });
            self.conversations.len() - 1
        });
        self.turns += 1;
        self.conversations[index].turns.push(ChartedTurn {
            tokens: verdict.processed.unwrap_or(counted),
            cached,
            window: verdict.window,
            outcome: verdict.outcome,
            miss,
        });
    }

    pub fn hit_rate(&self) -> Option<f64> {
        (self.stated > 0).then(|| self.cached as f64 / self.stated as f64)
    }
}
