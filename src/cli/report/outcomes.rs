//! Adds up what the responses say: cache misses and cuts.

use super::bill::paid_for_lost;
use super::compaction::Replay;
use crate::cache::Miss;
use crate::cli::prices::{Charge, Rates};
use crate::cut::{Outcome, Verdict};
use crate::response::BilledTokens;
use crate::wire::{HOUR, Section};
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, SystemTime};

/// Past this many, it is forgotten when each conversation was last seen.
const MAX_FOLLOWED: usize = 50_000;

/// Some exchanges that went wrong in one way.
#[derive(Default)]
pub struct Trouble {
    pub requests: u64,
    pub tokens: u64,
    /// Of a miss: what its cure would save.
    pub cost: Charge,
    /// Of a change: its place in the request, or the field alone if the place moves.
    pub at: String,
    pub costliest: Example,
}

#[derive(Default)]
pub struct Example {
    /// The file and line.
    pub place: String,
    tokens: u64,
    /// What its verdict said.
    pub message: String,
}

impl Trouble {
    fn add(&mut self, place: &str, tokens: u64, message: impl ToString) {
        if self.requests == 0 || tokens > self.costliest.tokens {
            self.costliest = Example {
                place: place.to_owned(),
                tokens,
                message: message.to_string(),
            };
        }
        self.requests += 1;
        self.tokens = self.tokens.saturating_add(tokens);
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

impl ChartedTurn {
    /// `counted` is the request's size by our own count.
    pub fn of(verdict: &Verdict, counted: u64) -> Self {
        let cache = verdict.cache.as_ref();
        Self {
            tokens: verdict.processed.unwrap_or(counted),
            cached: cache.and_then(|cache| cache.cached),
            window: verdict.window,
            outcome: verdict.outcome,
            miss: cache.and_then(|cache| cache.miss.zip(cache.lost)),
        }
    }
}

pub struct MissCause {
    pub miss: Miss,
    /// Of a change, if it is known: the kind of part, and its place.
    pub section: Option<Section>,
    pub at: String,
}

/// One turn, from a recording or from an agent's log.
pub struct Turn<'t> {
    /// The file and line.
    pub place: &'t str,
    pub charted: ChartedTurn,
    pub billed: BilledTokens,
    pub rates: Rates,
}

pub struct ExplainedMiss {
    pub cause: MissCause,
    pub message: String,
    pub lost: u64,
    pub pause: Option<Duration>,
    /// The pause lay between a call and its result.
    pub has_waited_for_tool: bool,
    /// It is its conversation's first miss.
    pub is_first: bool,
}

pub fn lacks_marker(miss: Miss) -> bool {
    matches!(
        miss,
        Miss::NoMarkers | Miss::MarkerBehind | Miss::MarkerTooFar
    )
}

/// The misses that one finding is about.
#[derive(PartialEq, Eq, Hash)]
pub struct MissKind {
    pub miss: Miss,
    /// Of a change: the kind of part, and its name if that is a field.
    pub section: Option<Section>,
    field: String,
    /// Of an expiry: the pause was no break of the user's.
    pub has_waited_for_tool: bool,
    pub is_local: bool,
}

/// What is kept of a recorded conversation from turn to turn.
#[derive(Default)]
pub struct Followed {
    pub time: Option<SystemTime>,
    pub replay: Replay,
    has_missed: bool,
}

#[derive(Default)]
pub struct Outcomes {
    /// The tokens of the prompts whose response says what it read from the cache, and those read.
    pub stated: u64,
    pub cached: u64,
    misses: HashMap<MissKind, Trouble>,
    /// What the misses after a pause would have cost less with a cache of an hour, before its surcharge.
    pub saved_by_an_hour: Charge,
    /// How many requests have no verdict, by the reason.
    pub unjudged: BTreeMap<&'static str, u64>,
    /// How many requests leave their history to the server, so that no miss can be seen.
    pub with_held_history: u64,
    /// By `cut`, `suspected` or `overflow`. The tokens are a lower bound of what was dropped.
    pub cuts: BTreeMap<&'static str, Trouble>,
    /// By the part.
    pub omissions: BTreeMap<&'static str, Trouble>,
    followed: HashMap<u64, Followed>,
}

impl Outcomes {
    pub fn followed(&mut self, conversation: u64) -> &mut Followed {
        if self.followed.len() > MAX_FOLLOWED {
            self.followed.clear();
        }
        self.followed.entry(conversation).or_default()
    }

    pub fn add_verdict(
        &mut self,
        verdict: &Verdict,
        turn: &Turn,
        time: Option<SystemTime>,
        ends_with_result: bool,
    ) {
        self.add_lost_text(verdict, turn.place);
        let Some(cache) = &verdict.cache else {
            return;
        };
        // It is not known which conversation such a request belongs to.
        if cache.has_held_history {
            self.with_held_history += 1;
            return self.add_turn(turn, None);
        }
        let followed = self.followed(cache.conversation);
        let miss = turn.charted.miss.map(|(miss, lost)| {
            let (section, at) = match miss {
                Miss::Changed => (cache.changed_section(), cache.changed_at()),
                _ => (None, None),
            };
            let times = time.zip(followed.time);
            ExplainedMiss {
                cause: MissCause {
                    miss,
                    section,
                    at: at.unwrap_or_default().to_owned(),
                },
                message: cache.to_string(),
                lost,
                pause: times.and_then(|(now, then)| now.duration_since(then).ok()),
                has_waited_for_tool: ends_with_result,
                is_first: !followed.has_missed,
            }
        });
        followed.has_missed |= miss.is_some();
        followed.time = time;
        self.add_turn(turn, miss.as_ref());
    }

    fn add_lost_text(&mut self, verdict: &Verdict, place: &str) {
        if let Outcome::Unknown(doubt) = verdict.outcome {
            *self.unjudged.entry(doubt.name()).or_default() += 1;
        }
        let missing = verdict
            .processed
            .map_or(0, |processed| verdict.held.saturating_sub(processed));
        if let Some(part) = verdict.omitted {
            let trouble = self.omissions.entry(part.name()).or_default();
            trouble.add(place, missing, verdict);
        } else if verdict.is_too_long() {
            let trouble = self.cuts.entry(verdict.outcome.name()).or_default();
            trouble.add(place, missing, verdict);
        }
    }

    fn add_miss(&mut self, turn: &Turn, missed: &ExplainedMiss) {
        let MissCause { miss, section, at } = &missed.cause;
        let rates = &turn.rates;
        let billed = &turn.billed;
        let lost = missed
            .lost
            .min(billed.input.saturating_add(billed.cache_write));
        let mut cost = paid_for_lost(rates, billed, lost) - rates.read * lost as f64;
        if lacks_marker(*miss) {
            // With markers, each token is written once: the new ones now, and the first turn's before.
            let read_instead = if missed.is_first { 0 } else { lost };
            let written = billed.input.saturating_sub(read_instead);
            cost = cost - (rates.write - rates.input) * written as f64;
        }
        let for_minutes = billed.cache_write - billed.long_cache_write;
        if *miss == Miss::Expired && missed.pause.is_some_and(|pause| pause <= HOUR) {
            self.saved_by_an_hour += (rates.long_write - rates.read) * lost.min(for_minutes) as f64;
        }
        // The place of one cause may move from turn to turn.
        let field = if *section == Some(Section::Option) {
            at
        } else {
            ""
        };
        let key = MissKind {
            miss: *miss,
            section: *section,
            field: field.to_owned(),
            has_waited_for_tool: *miss == Miss::Expired && missed.has_waited_for_tool,
            is_local: rates.input.is_local(),
        };
        let trouble = self.misses.entry(key).or_default();
        trouble.at = if trouble.requests == 0 || trouble.at == *at {
            at
        } else {
            at.split(['[', '.']).next().unwrap_or(at)
        }
        .to_owned();
        trouble.cost += cost;
        trouble.add(turn.place, missed.lost, &missed.message);
    }

    pub fn add_turn(&mut self, turn: &Turn, miss: Option<&ExplainedMiss>) {
        if let Some(miss) = miss {
            self.add_miss(turn, miss);
        }
        let ChartedTurn {
            tokens,
            cached,
            miss,
            ..
        } = turn.charted;
        if let Some(cached) = cached.or(miss.map(|_| 0)) {
            self.stated = self.stated.saturating_add(tokens);
            self.cached = self.cached.saturating_add(cached.min(tokens));
        }
    }

    /// In the order of their names.
    pub fn misses(&self) -> Vec<(&MissKind, &Trouble)> {
        let mut misses = Vec::from_iter(&self.misses);
        misses.sort_by_key(|&(kind, _)| {
            (
                kind.miss.name(),
                kind.section,
                &kind.field,
                kind.has_waited_for_tool,
                kind.is_local,
            )
        });
        misses
    }

    /// How many requests were not judged in full, by the reason. One may have no verdict, and a held history too.
    pub fn all_unjudged(&self) -> BTreeMap<&'static str, u64> {
        let mut all = self.unjudged.clone();
        if self.with_held_history > 0 {
            all.insert("held_history", self.with_held_history);
        }
        all
    }

    pub fn hit_rate(&self) -> Option<f64> {
        (self.stated > 0).then(|| self.cached as f64 / self.stated as f64)
    }
}
