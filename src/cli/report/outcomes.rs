//! Adds up what the responses say: cache misses, cuts, and each conversation's turns.

use crate::observe::cache::Miss;
use crate::observe::cut::{Outcome, Verdict};
use std::collections::{BTreeMap, HashMap};

/// Past this many, further misses are told without their place, and further turns are not kept.
const MOST_PLACES: usize = 1000;
const MOST_TURNS: usize = 500_000;

/// Some exchanges that went wrong in one way.
#[derive(Default)]
pub struct Trouble {
    pub requests: u64,
    pub tokens: u64,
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
    /// By the reason, and by the place of a change.
    pub misses: BTreeMap<(&'static str, String), Trouble>,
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
            let at = cache
                .changed_at()
                .filter(|_| miss == Miss::Changed && self.misses.len() < MOST_PLACES);
            let key = (miss.name(), at.unwrap_or_default().to_owned());
            self.misses.entry(key).or_default().add(place, lost, cache);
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
