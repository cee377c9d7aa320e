//! What a log tells of one conversation, from its start or a compaction to the next.

use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::cli::values::parse_time;
use crate::json::Value;
use crate::response::BilledTokens;
use crate::settings::Settings;
use crate::wire::{PriceClass, Route};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::time::SystemTime;

/// No model's window holds this much, so a conversation that does has been shortened unseen.
const MAX_HISTORY_BYTES: usize = 16 << 20;
const MAX_TURNS: usize = 20_000;
const MAX_TOKENS: u64 = 1 << 36;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agent {
    ClaudeCode,
    Codex,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
        }
    }
}

/// What the user knows as one conversation. It goes on after a compaction, and Claude Code's takes in its subagents.
#[derive(Default)]
pub struct Session {
    pub id: Option<String>,
    /// The folder that it began in.
    pub project: Option<String>,
}

/// One request and its reply.
#[derive(Clone)]
pub struct LoggedTurn {
    /// The file and line.
    pub place: String,
    pub model: String,
    pub time: Option<SystemTime>,
    pub session: Rc<Session>,
    pub billed: BilledTokens,
    pub price_class: PriceClass,
    /// `billed` is the sum of several passes over the prompt, and so tells nothing of its size.
    pub is_sum: bool,
    /// It has been counted where it first stood.
    pub is_copy: bool,
}

pub struct LoggedConversation {
    pub agent: Agent,
    pub is_subagent: bool,
    pub turns: Vec<LoggedTurn>,
    /// What was billed beside the turns: an advisor's tokens, or the rest of a reply.
    pub extras: Vec<LoggedTurn>,
    /// The definitions, separated by commas. Few logs have them.
    pub tools: String,
    /// The calls and their results in the agent's own format, separated by commas.
    history: String,
    /// For the hash of each result's text, the indexes of the turns that first sent it.
    first_turns: HashMap<u64, VecDeque<usize>>,
    /// By a turn's index, when the last result came that it was the first to send.
    result_times: HashMap<usize, Option<SystemTime>>,
}

impl LoggedConversation {
    pub(super) fn new(agent: Agent, is_subagent: bool) -> Self {
        Self {
            agent,
            is_subagent,
            turns: Vec::new(),
            extras: Vec::new(),
            tools: String::new(),
            history: String::new(),
            first_turns: HashMap::new(),
            result_times: HashMap::new(),
        }
    }

    /// Leaves an empty one in its place.
    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.agent, self.is_subagent))
    }

    pub(super) fn is_full(&self) -> bool {
        self.history.len() > MAX_HISTORY_BYTES || self.turns.len() >= MAX_TURNS
    }

    pub fn has_new_usage(&self) -> bool {
        !self.extras.is_empty() || self.turns.iter().any(|turn| !turn.is_copy)
    }

    pub(super) fn add_to_history(&mut self, item: &str) {
        if !self.history.is_empty() {
            self.history.push(',');
        }
        self.history.push_str(item);
    }

    /// Notes that the turn of this index is the first to send a result, and returns that as JSON without its images.
    pub(super) fn record_result(
        &mut self,
        content: Value,
        turn: usize,
        time: Option<SystemTime>,
    ) -> String {
        self.result_times.insert(turn, time);
        let mut note = |text: Value| {
            let Some(text) = text.literal() else {
                return false;
            };
            let key = hash(0, text.decode_lossy().as_bytes());
            self.first_turns.entry(key).or_default().push_back(turn);
            true
        };
        if note(content) {
            return content.raw().to_owned();
        }
        let parts = content.elements().filter(|part| note(part.get("text")));
        format!("[{}]", parts.map(Value::raw).collect::<Vec<_>>().join(","))
    }

    /// Whether most of the time before the turn of this index passed between a call and its result.
    pub fn has_waited_for_tool(&self, turn: usize) -> bool {
        let Some(&result) = self.result_times.get(&turn) else {
            return false;
        };
        let time = |index: usize| self.turns.get(index)?.time;
        let since_call = |end: Option<SystemTime>| {
            let call = time(turn.checked_sub(1)?)?;
            Some(end?.duration_since(call).unwrap_or_default())
        };
        let times = since_call(result).zip(since_call(time(turn)));
        times.is_none_or(|(wait, pause)| wait >= pause / 2)
    }

    /// For each of the results' texts in order, the index of the turn that first sent it.
    pub fn first_turns<'t>(&self, texts: impl Iterator<Item = &'t str>) -> Vec<usize> {
        let mut waiting = self.first_turns.clone();
        let mut latest = 0;
        let first_turn = |text: &str| {
            let turns = waiting.get_mut(&hash(0, text.as_bytes()));
            latest = turns.and_then(VecDeque::pop_front).unwrap_or(latest);
            latest
        };
        texts.map(first_turn).collect()
    }

    /// The route and the body of a request with all the tools, calls and results.
    pub fn request(&self, settings: &Settings) -> Result<(Route, String), Reason> {
        let (path, history) = match self.agent {
            Agent::ClaudeCode => ("/v1/messages", "messages"),
            Agent::Codex => ("/v1/responses", "input"),
        };
        let model = serde_json::json!(self.turns.last().map_or("", |turn| &turn.model));
        let body = format!(
            r#"{{"model":{model},"tools":[{}],"{history}":[{}]}}"#,
            self.tools, self.history
        );
        Ok((settings.admit("POST", path, [])?, body))
    }
}

/// 0 if it is missing. No real count is near the limit, which keeps the sums from overflowing.
pub(super) fn count(number: Value) -> u64 {
    let stated: f64 = number.raw().trim_matches('"').parse().unwrap_or(0.0);
    (stated as u64).min(MAX_TOKENS)
}

pub(super) fn time_of(row: Value) -> Option<SystemTime> {
    parse_time(&row.get("timestamp").string()?)
}
