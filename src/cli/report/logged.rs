//! How a conversation from an agent's log goes into the figures.
//!
//! A log holds no requests. So a miss is told from the counts and the times alone, and each result
//! is taken to be sent in every later turn.

use super::compaction::Replay;
use super::count::Sendings;
use super::figures::Figures;
use super::groups::{Origin, Sums};
use super::outcomes::{ChartedTurn, ExplainedMiss, MissCause, Turn};
use super::texts::Texts;
use crate::base::doubt::Doubt;
use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::cache::Miss;
use crate::cli::logs::{Agent, LoggedConversation, LoggedTurn};
use crate::cli::prices::Rates;
use crate::cut::Outcome;
use crate::settings::Settings;
use crate::wire::{HOUR, Section};
use std::time::Duration;

/// A smaller loss, in tokens or as a part of what was cached, is the provider's rounding or a dropped thought.
const MIN_LOST_TOKENS: u64 = 1024;
const MIN_LOST_PART: u64 = 20;
/// A prompt that shrinks by this factor has lost its history.
const SHRINKING_FACTOR: u64 = 2;
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);

/// What one turn cost for a token that it was the first to send, and for one of its history.
#[derive(Clone, Copy, Default)]
struct TurnSendings {
    new: Sendings,
    old: Sendings,
    forgets_history: bool,
}

/// What the turns so far have left in the provider's cache.
#[derive(Default)]
struct CacheState<'c> {
    last: Option<&'c LoggedTurn>,
    lasts_an_hour: bool,
    /// Some servers never state a cached count.
    is_stated: bool,
}

impl Figures {
    pub fn add_logged(
        &mut self,
        conversation: &LoggedConversation,
        file: &str,
        settings: &Settings,
    ) -> Result<(), Reason> {
        for extra in &conversation.extras {
            if self.period.holds(extra.time) {
                let cost = self.bill.add(&self.rates_for(extra), extra.billed, None);
                let sums = Sums {
                    requests: 0,
                    usage: extra.billed,
                    cost,
                };
                self.groups.add(self.origin_of(extra, file), sums, None);
            }
        }
        let requests_before = self.requests;
        let turns = self.add_turns(conversation, file);
        if self.requests == requests_before {
            return Ok(());
        }
        let (route, body) = conversation.request(settings)?;
        let texts = Texts::of(route.format(), body.as_bytes(), true)?;

        let from_turn = sendings_from_each_turn(&turns);
        let always = turns
            .iter()
            .fold(Sendings::default(), |sum, turn| sum + turn.old);
        let results = conversation.first_turns(texts.results.iter().map(|(_, text)| &**text));
        let results = results
            .into_iter()
            .map(|turn| from_turn.get(turn).copied().unwrap_or_default());
        let sendings: Vec<Sendings> = std::iter::repeat_n(always, texts.schemas.len())
            .chain(results)
            .collect();
        let request = self.counts.count(&route, &body, &texts);
        // A subagent has only some of the tools.
        if !conversation.is_subagent {
            let last = conversation.turns.last();
            self.tool_use
                .declare(&texts, last.map(|turn| session_key(turn, file)));
        }
        self.tool_use.add_calls(&texts);
        self.clients.insert(Some(conversation.agent));
        self.counts.add_conversation(&request, &sendings)
    }

    fn rates_for(&self, turn: &LoggedTurn) -> Rates {
        self.prices
            .rates(&turn.model, turn.billed.prompt(), turn.price_class)
    }

    fn origin_of<'t>(&self, turn: &'t LoggedTurn, file: &str) -> Origin<'t> {
        Origin {
            time: self.period.local(turn.time),
            model: &turn.model,
            project: turn.session.project.as_deref(),
            conversation: Some(session_key(turn, file)),
            session: turn.session.id.as_deref(),
            place: &turn.place,
        }
    }

    fn add_turns(&mut self, conversation: &LoggedConversation, file: &str) -> Vec<TurnSendings> {
        let mut cache = CacheState {
            is_stated: conversation
                .turns
                .iter()
                .any(|turn| turn.billed.cache_read > 0),
            ..CacheState::default()
        };
        let mut replay = Replay::default();
        let mut sendings = Vec::new();
        for (index, turn) in conversation.turns.iter().enumerate() {
            let forgets_history = cache.is_forgotten_by(turn);
            let cached = if forgets_history {
                0
            } else {
                cache.held_for(turn, conversation.agent)
            };
            let miss = cache.miss(turn, cached, conversation.has_waited_for_tool(index));
            cache.advance(turn);
            if turn.is_copy || !self.count_request(turn.time) {
                replay.pass(turn.billed.prompt());
                sendings.push(TurnSendings {
                    forgets_history,
                    ..TurnSendings::default()
                });
                continue;
            }
            let billed = turn.billed;
            let rates = self.rates_for(turn);
            let charted = ChartedTurn {
                tokens: billed.prompt(),
                cached: Some(billed.cache_read),
                window: None,
                outcome: Outcome::Unknown(Doubt::NoUsage),
                miss: miss.as_ref().map(|miss| (miss.cause.miss, miss.lost)),
            };
            let sums = Sums {
                requests: 1,
                usage: billed,
                cost: self.bill.add(&rates, billed, charted.miss),
            };
            let for_chart = (!conversation.is_subagent).then_some(charted);
            self.groups.add(self.origin_of(turn, file), sums, for_chart);
            let counted = Turn {
                place: &turn.place,
                charted,
                billed,
                rates,
            };
            self.outcomes.add_turn(&counted, miss.as_ref());
            if !turn.is_sum {
                self.compaction.add_turn(&mut replay, &billed, &rates);
            }
            self.counts.prompts += billed.prompt() as i64;
            *self.logged.entry(conversation.agent).or_default() += 1;
            sendings.push(TurnSendings {
                forgets_history,
                ..TurnSendings::of(turn, cached, &rates)
            });
        }
        sendings
    }
}

/// A log that names no session is one.
fn session_key(turn: &LoggedTurn, file: &str) -> u64 {
    hash(0, turn.session.id.as_deref().unwrap_or(file).as_bytes())
}

impl TurnSendings {
    /// `cached` is what the turn could have read.
    fn of(turn: &LoggedTurn, cached: u64, rates: &Rates) -> Self {
        let sent = |is_cached: bool, cost| Sendings {
            times: 1,
            cached: i64::from(is_cached),
            uncached: i64::from(!is_cached),
            cost,
        };
        let is_mostly_read = 2 * turn.billed.cache_read >= cached.max(1);
        Self {
            new: sent(false, rates.uncached(&turn.billed)),
            old: sent(is_mostly_read, rates.history(&turn.billed, cached)),
            forgets_history: false,
        }
    }
}

/// For each turn, all the sendings of a result that it is the first to send.
fn sendings_from_each_turn(turns: &[TurnSendings]) -> Vec<Sendings> {
    let mut later = Sendings::default();
    let from_turn = |turn: &TurnSendings| {
        let all = turn.new + later;
        later = if turn.forgets_history {
            Sendings::default()
        } else {
            turn.old + later
        };
        all
    };
    let mut sendings: Vec<Sendings> = turns.iter().rev().map(from_turn).collect();
    sendings.reverse();
    sendings
}

impl<'c> CacheState<'c> {
    fn is_forgotten_by(&self, turn: &LoggedTurn) -> bool {
        self.last
            .is_some_and(|last| turn.billed.prompt() * SHRINKING_FACTOR < last.billed.prompt())
    }

    /// How many tokens the turn could read, if it keeps its history.
    fn held_for(&self, turn: &LoggedTurn, agent: Agent) -> u64 {
        let (Some(last), false) = (self.last, turn.is_sum) else {
            return 0;
        };
        let held = match agent {
            Agent::ClaudeCode => last.billed.cache_read + last.billed.cache_write,
            Agent::Codex if self.is_stated => last.billed.prompt(),
            Agent::Codex => 0,
        };
        held.min(turn.billed.prompt())
    }

    fn pause_before(&self, turn: &LoggedTurn) -> Option<Duration> {
        turn.time?.duration_since(self.last?.time?).ok()
    }

    fn miss(
        &self,
        turn: &LoggedTurn,
        held: u64,
        has_waited_for_tool: bool,
    ) -> Option<ExplainedMiss> {
        let lost = held.saturating_sub(turn.billed.cache_read);
        if lost < MIN_LOST_TOKENS.max(held / MIN_LOST_PART) {
            return None;
        }
        let lifetime = if self.lasts_an_hour {
            HOUR
        } else {
            DEFAULT_LIFETIME
        };
        let pause = self.pause_before(turn);
        let (miss, section, at) = if pause > Some(lifetime) {
            (Miss::Expired, None, "")
        } else if self.last?.model != turn.model {
            (Miss::Changed, Some(Section::Option), "model")
        } else {
            (Miss::Changed, None, "")
        };
        let cause = MissCause {
            miss,
            section,
            at: at.to_owned(),
        };
        Some(ExplainedMiss {
            message: explain(&cause, pause),
            cause,
            lost,
            pause,
            has_waited_for_tool,
            is_first: false,
        })
    }

    fn advance(&mut self, turn: &'c LoggedTurn) {
        self.last = Some(turn).filter(|turn| !turn.is_sum);
        if turn.billed.cache_write > 0 {
            self.lasts_an_hour = turn.billed.long_cache_write > 0;
        }
    }
}

fn explain(cause: &MissCause, pause: Option<Duration>) -> String {
    match (cause.miss, cause.section) {
        (Miss::Expired, _) => {
            let minutes = pause.unwrap_or_default().as_secs() / 60;
            format!("after a pause of {minutes} minutes")
        }
        (_, Some(_)) => "the model changed".to_owned(),
        (_, None) => "no pause explains it, and a log does not show what changed".to_owned(),
    }
}
