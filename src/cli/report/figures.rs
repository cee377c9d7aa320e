//! All that the report adds up, and how one exchange goes into it.

use super::bill::Bill;
use super::count::{Counts, Sendings};
use super::outcomes::{ChartedTurn, Outcomes};
use super::prices::Rates;
use super::texts::Texts;
use super::tool_use::ToolUse;
use crate::base::reason::Reason;
use crate::cli::logs::Agent;
use crate::cli::traffic::RecordedExchange;
use crate::cut::{Detector, Findings, Verdict};
use crate::wire::{self, Route, ServerKind};
use std::collections::{BTreeMap, BTreeSet};

/// How an agent's system text begins.
const INTRODUCTIONS: [(&str, Agent); 3] = [
    ("You are Claude Code", Agent::ClaudeCode),
    ("You are a Claude agent", Agent::ClaudeCode),
    ("You are Codex", Agent::Codex),
];

pub struct Figures {
    pub requests: u64,
    /// How many of those come from each agent's logs.
    pub logged: BTreeMap<Agent, u64>,
    /// Who sent the requests. `None` is any other client.
    pub clients: BTreeSet<Option<Agent>>,
    /// Some requests were sent with these on.
    pub marks_cache: bool,
    pub grows_window: bool,
    pub has_llama_server: bool,
    pub bill: Bill,
    pub counts: Counts,
    pub outcomes: Outcomes,
    pub tool_use: ToolUse,
}

impl Figures {
    pub fn new(counts: Counts, bill: Bill) -> Self {
        Self {
            requests: 0,
            logged: BTreeMap::new(),
            clients: BTreeSet::new(),
            marks_cache: false,
            grows_window: false,
            has_llama_server: false,
            bill,
            counts,
            outcomes: Outcomes::default(),
            tool_use: ToolUse::default(),
        }
    }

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
        let verdict = exchange.judge(detector, route);
        let request = self.counts.count(route, &exchange.request, &texts);
        let (middles, size) = self.counts.middles(&texts, &request);

        let turn = ChartedTurn::of(&verdict, size.unsigned_abs());
        let rates = self.add_to_bill(exchange, &verdict, &turn);
        let cached_end = turn
            .cached
            .map(|cached| (size as f64 * cached as f64 / turn.tokens.max(1) as f64) as i64);
        let sending = |&middle: &i64| {
            let is_cached = cached_end.map(|end| middle < end);
            Sendings {
                times: 1,
                cached: i64::from(is_cached == Some(true)),
                uncached: i64::from(is_cached == Some(false)),
                cost: match is_cached {
                    Some(true) => rates.read,
                    _ => rates.uncached(&verdict.billed),
                },
            }
        };
        let sendings: Vec<Sendings> = middles.iter().map(sending).collect();
        if let Some(sent) = &sent {
            self.counts.add_sent(&request, sent, &sendings);
        }
        self.counts.add_turn(request, &texts, sendings)?;
        self.counts.prompts += size;
        self.requests += 1;
        self.outcomes.add_verdict(&verdict, exchange, turn, &rates);
        self.tool_use.declare(&texts);
        self.tool_use.add_calls(&texts);
        if let Some(response) = &exchange.response {
            self.tool_use.add_response(&response.body);
        }
        self.record_client(route, exchange, &texts);
        Ok(())
    }

    /// Returns what its tokens cost.
    fn add_to_bill(
        &mut self,
        exchange: &RecordedExchange,
        verdict: &Verdict,
        turn: &ChartedTurn,
    ) -> Rates {
        let response = exchange.response.as_ref();
        let is_refused = response.is_some_and(|response| response.status >= 400);
        if is_refused {
            return Rates::default();
        }
        let model = verdict.model.as_deref().unwrap_or_default();
        let rates = self.bill.prices.rates(model, turn.tokens);
        if verdict.billed.prompt() == 0 {
            self.bill.add_estimate(&rates, turn.tokens);
        }
        self.bill.add(&rates, verdict.billed, turn.miss);
        rates
    }

    fn record_client(&mut self, route: &Route, exchange: &RecordedExchange, texts: &Texts) {
        let introduces = |words: &str| texts.system.iter().any(|text| text.starts_with(words));
        let agent = INTRODUCTIONS.iter().find(|(words, _)| introduces(words));
        // An agent's small requests on the side have no tools, and another system text.
        if agent.is_some() || !texts.schemas.is_empty() {
            self.clients.insert(agent.map(|(_, agent)| *agent));
        }
        let Findings { window, server, .. } = exchange.findings;
        self.has_llama_server |= server == Some(ServerKind::LlamaServer);
        self.grows_window |= window.is_some() && server.is_none();
        if !self.marks_cache
            && let Some(sent) = &exchange.sent
        {
            let markers = |body| wire::count_markers(route.api(), body);
            self.marks_cache =
                sent.len() != exchange.request.len() && markers(sent) > markers(&exchange.request);
        }
    }

    pub fn has_only_agents(&self) -> bool {
        !self.clients.is_empty() && !self.clients.contains(&None)
    }

    /// The agent that sent all the requests, if one did.
    pub fn only_agent(&self) -> Option<Agent> {
        if self.clients.len() > 1 {
            return None;
        }
        *self.clients.first()?
    }
}
