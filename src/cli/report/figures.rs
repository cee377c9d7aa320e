//! All that the report adds up.

use super::bill::Bill;
use super::compaction::Compaction;
use super::count::Counts;
use super::groups::Groups;
use super::outcomes::Outcomes;
use super::period::Period;
use super::shared_start::SharedStarts;
use super::tool_use::ToolUse;
use crate::cli::gains::Gains;
use crate::cli::logs::Agent;
use crate::cli::prices::Prices;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

pub struct Figures {
    pub period: Period,
    pub prices: Prices,
    pub requests: u64,
    /// How many of those come from each agent's logs.
    pub logged: BTreeMap<Agent, u64>,
    /// How many are left out: for their day, and for having no time.
    pub outside_period: u64,
    pub without_time: u64,
    /// Who sent the requests. `None` is any other client.
    pub clients: BTreeSet<Option<Agent>>,
    /// Some requests went through promptpress, and some with these on.
    pub was_proxied: bool,
    pub marks_cache: bool,
    pub grows_window: bool,
    pub has_llama_server: bool,
    pub gains: Gains,
    pub bill: Bill,
    pub groups: Groups,
    pub counts: Counts,
    pub outcomes: Outcomes,
    pub tool_use: ToolUse,
    pub shared_starts: SharedStarts,
    pub compaction: Compaction,
}

impl Figures {
    pub fn new(period: Period, prices: Prices, groups: Groups, counts: Counts) -> Self {
        Self {
            period,
            prices,
            requests: 0,
            logged: BTreeMap::new(),
            outside_period: 0,
            without_time: 0,
            clients: BTreeSet::new(),
            was_proxied: false,
            marks_cache: false,
            grows_window: false,
            has_llama_server: false,
            gains: Gains::default(),
            bill: Bill::default(),
            groups,
            counts,
            outcomes: Outcomes::default(),
            tool_use: ToolUse::default(),
            shared_starts: SharedStarts::default(),
            compaction: Compaction::default(),
        }
    }

    /// Counts a request, and tells whether it is in the period.
    pub fn count_request(&mut self, time: Option<SystemTime>) -> bool {
        let is_in_period = self.period.holds(time);
        *match time {
            _ if is_in_period => &mut self.requests,
            Some(_) => &mut self.outside_period,
            None => &mut self.without_time,
        } += 1;
        is_in_period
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
