//! How one recorded exchange goes into the figures.

use super::count::Sendings;
use super::figures::Figures;
use super::groups::{Origin, Sums};
use super::outcomes::{ChartedTurn, Turn};
use super::shared_start::Opening;
use super::texts::Texts;
use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::cache::{MarkerUse, PrefixState};
use crate::cli::logs::Agent;
use crate::cli::prices::{self, Rates};
use crate::cli::traffic::RecordedExchange;
use crate::cut::{Detector, Findings, Verdict};
use crate::wire::{self, Route, ServerKind};

/// How an agent's system text begins.
const INTRODUCTIONS: [(&str, Agent); 3] = [
    ("You are Claude Code", Agent::ClaudeCode),
    ("You are a Claude agent", Agent::ClaudeCode),
    ("You are Codex", Agent::Codex),
];

impl Figures {
    pub fn add_exchange(
        &mut self,
        detector: &Detector,
        route: &Route,
        exchange: &RecordedExchange,
    ) -> Result<(), Reason> {
        let texts = Texts::of(route.format(), exchange.request.as_bytes(), true)?;
        let sent = exchange.sent.as_ref();
        let sent = sent.map(|sent| Texts::of(route.format(), sent.as_bytes(), false));
        let sent = sent.transpose()?;
        // One before the period is judged too, since the next is compared with it.
        let verdict = exchange.judge(detector, route);
        let cache = verdict.cache.as_ref();
        let conversation = match cache {
            Some(cache) if cache.has_held_history => None,
            Some(cache) => Some(cache.conversation),
            // Without the cache watch, each request stands alone.
            None => Some(hash(self.requests, exchange.place.as_bytes())),
        };
        if !self.count_request(exchange.time) {
            if let Some(conversation) = conversation {
                let followed = self.outcomes.followed(conversation);
                followed.time = exchange.time;
                followed.replay.pass(verdict.billed.prompt());
            }
            return Ok(());
        }
        let request = self.counts.count(route, &exchange.request, &texts);
        let (middles, size) = self.counts.middles(&texts, &request);
        let charted = ChartedTurn::of(&verdict, size.unsigned_abs());
        let is_refused = exchange.is_refused();
        let turn = Turn {
            place: &exchange.place,
            charted,
            billed: verdict.billed,
            rates: match is_refused {
                true => Rates::default(),
                false => self.prices.rates_for(&verdict, charted.tokens),
            },
        };
        self.add_to_bill(exchange, &verdict, &turn, conversation);
        self.outcomes
            .add_verdict(&verdict, &turn, exchange.time, texts.ends_with_result);
        if let Some(conversation) = conversation {
            let replay = &mut self.outcomes.followed(conversation).replay;
            self.compaction.add_turn(replay, &turn.billed, &turn.rates);
        }

        let needs_markers = wire::is_claude(verdict.model.as_deref().unwrap_or_default())
            && !prices::is_local(&verdict);
        let goes_on = cache.is_some_and(|cache| cache.prefix == PrefixState::Kept);
        if needs_markers && !goes_on && !is_refused {
            let opening = Opening {
                texts: &texts,
                request: &request,
                place: &exchange.place,
                time: exchange.time,
                uncached: charted.tokens.saturating_sub(charted.cached.unwrap_or(0)),
                uncached_rate: turn.rates.uncached(&turn.billed),
                rates: &turn.rates,
            };
            self.shared_starts.add(&opening, &mut self.counts.tokenizer);
        }

        let sendings = sendings(&turn, &middles, size);
        if let Some(sent) = &sent {
            self.counts.add_sent(&request, sent, &sendings);
        }
        self.counts.add_turn(request, &texts, sendings)?;
        self.counts.prompts += size;
        self.tool_use.declare(&texts, conversation);
        self.tool_use.add_calls(&texts);
        if let Some(response) = &exchange.response {
            self.tool_use.add_response(&response.body);
        }
        self.record_client(exchange, &verdict, &texts);
        Ok(())
    }

    fn add_to_bill(
        &mut self,
        exchange: &RecordedExchange,
        verdict: &Verdict,
        turn: &Turn,
        conversation: Option<u64>,
    ) {
        let mut cost = self.bill.add(&turn.rates, turn.billed, turn.charted.miss);
        if turn.billed.prompt() == 0 && !exchange.is_refused() {
            cost += self.bill.add_estimate(&turn.rates, turn.charted.tokens);
        }
        self.gains.add_effects(exchange.effects.unwrap_or_default());
        self.gains.add_bill(verdict, &turn.rates);
        let origin = Origin {
            time: self.period.local(exchange.time),
            model: verdict.model.as_deref().unwrap_or_default(),
            project: None,
            conversation,
            session: None,
            place: &exchange.place,
        };
        let sums = Sums {
            requests: 1,
            usage: turn.billed,
            cost,
        };
        self.groups.add(origin, sums, Some(turn.charted));
    }

    fn record_client(&mut self, exchange: &RecordedExchange, verdict: &Verdict, texts: &Texts) {
        let introduces = |words: &str| texts.system.iter().any(|text| text.starts_with(words));
        let agent = INTRODUCTIONS.iter().find(|(words, _)| introduces(words));
        // An agent's small requests on the side have no tools, and another system text.
        if agent.is_some() || !texts.schemas.is_empty() {
            self.clients.insert(agent.map(|(_, agent)| *agent));
        }
        let Findings { window, server, .. } = exchange.findings;
        self.was_proxied |= exchange.effects.is_some() || exchange.sent.is_some();
        self.has_llama_server |= server == Some(ServerKind::LlamaServer);
        self.grows_window |= window.is_some() && server.is_none();
        let cache = verdict.cache.as_ref();
        self.marks_cache |= cache.is_some_and(|cache| cache.marker_use != MarkerUse::NotOurs);
    }
}

/// For each schema and result, by where its middle stands in a prompt of `size` by our own count.
fn sendings(turn: &Turn, middles: &[i64], size: i64) -> Vec<Sendings> {
    let ChartedTurn { cached, tokens, .. } = turn.charted;
    let cached_end =
        cached.map(|cached| (size as f64 * cached as f64 / tokens.max(1) as f64) as i64);
    let sending = |&middle: &i64| {
        let is_cached = cached_end.map(|end| middle < end);
        Sendings {
            times: 1,
            cached: i64::from(is_cached == Some(true)),
            uncached: i64::from(is_cached == Some(false)),
            cost: match is_cached {
                Some(true) => turn.rates.read,
                _ => turn.rates.uncached(&turn.billed),
            },
        }
    };
    middles.iter().map(sending).collect()
}
