//! Adds up tokens and their cost, before and after each profile.
//!
//! Each turn of a conversation repeats the schemas and results of the last, and they are rewritten
//! alike. So a request waits, and the next turn takes over its sendings. Only the last is rewritten.

use super::attribution::RuleShares;
use super::texts::Texts;
use super::tokens::{Counted, CountedRequest, Tokenizer};
use crate::base::hash::hash;
use crate::base::reason::Reason;
use crate::cli::prices::Charge;
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use crate::wire::Route;
use std::collections::{BTreeMap, VecDeque};

const MAX_WAITING_BYTES: usize = 48 << 20;
const MAX_WAITING_REQUESTS: usize = 256;

/// One amount for the tools' schemas, and one for their results.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    pub schemas: Amount,
    pub results: Amount,
}

impl Parts {
    pub fn sum(self) -> Amount {
        self.schemas + self.results
    }
}

/// Some tokens, and what they cost.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub tokens: i64,
    pub cost: Charge,
}

impl std::ops::Add for Amount {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            tokens: self.tokens + other.tokens,
            cost: self.cost + other.cost,
        }
    }
}

/// The times that one schema or result was sent.
#[derive(Clone, Copy, Default)]
pub struct Sendings {
    pub times: i64,
    /// The parts of those for which the response says what it read from the cache.
    pub cached: i64,
    pub uncached: i64,
    /// What each of its tokens has cost in all.
    pub cost: Charge,
}

impl std::ops::Add for Sendings {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            times: self.times + other.times,
            cached: self.cached + other.cached,
            uncached: self.uncached + other.uncached,
            cost: self.cost + other.cost,
        }
    }
}

#[derive(Default)]
pub struct ByTool {
    pub amounts: BTreeMap<String, Parts>,
}

impl ByTool {
    pub fn total(&self) -> Parts {
        let add = |total: Parts, tool: &Parts| Parts {
            schemas: total.schemas + tool.schemas,
            results: total.results + tool.results,
        };
        self.amounts.values().fold(Parts::default(), add)
    }

    pub fn cost(&self) -> Charge {
        self.total().sum().cost
    }

    /// `amounts` are for the schemas, and then for the results.
    fn add(&mut self, request: &CountedRequest, sendings: &[Sendings], amounts: &[i64]) {
        let items = request.tool_names.iter().zip(sendings).zip(amounts);
        for (index, ((tool, sendings), &amount)) in items.enumerate() {
            let parts = self.amounts.entry(tool.clone()).or_default();
            let part = if index < request.tools {
                &mut parts.schemas
            } else {
                &mut parts.results
            };
            part.tokens += amount * sendings.times;
            part.cost += sendings.cost * amount as f64;
        }
    }
}

/// What one profile saves.
pub struct ProfileColumn {
    pub name: &'static str,
    pub saved: ByTool,
    /// The parts of that in requests whose response says what it read from the cache.
    pub saved_cached: i64,
    pub saved_uncached: i64,
    pub rules: RuleShares,
    rewriter: Rewriter,
}

/// The results that the guard for file text holds back.
pub struct Guarded {
    /// The profile that this is measured under.
    pub profile: &'static str,
    /// What `compact_tools` would save on top of it.
    pub saved: ByTool,
    column: usize,
    unguarded: Rewriter,
}

struct WaitingRequest {
    request: CountedRequest,
    sendings: Vec<Sendings>,
    /// Hashes all that the rewriting of its items depends on.
    digest: u64,
}

pub struct Counts {
    pub tokens: ByTool,
    /// The tokens of the whole prompts.
    pub prompts: i64,
    /// What the rules saved when the requests were sent.
    pub already_saved: Amount,
    pub columns: Vec<ProfileColumn>,
    pub guarded: Guarded,
    pub tokenizer: Tokenizer,
    /// Sharing a saving out among the rules takes time, and only the tables show it.
    counts_by_rule: bool,
    waiting: VecDeque<WaitingRequest>,
}

impl Counts {
    /// `main` is the column that findings go by.
    pub fn new(columns: Vec<(&'static str, Settings)>, main: usize, counts_by_rule: bool) -> Self {
        let guarded = Guarded {
            profile: columns[main].0,
            saved: ByTool::default(),
            column: main,
            unguarded: Rewriter::new(columns[main].1.clone().compact_tool("*")),
        };
        let column = |(name, settings): (&'static str, Settings)| ProfileColumn {
            name,
            saved: ByTool::default(),
            saved_cached: 0,
            saved_uncached: 0,
            rules: RuleShares::new(&settings),
            rewriter: Rewriter::new(settings),
        };
        Self {
            tokens: ByTool::default(),
            prompts: 0,
            already_saved: Default::default(),
            columns: columns.into_iter().map(column).collect(),
            guarded,
            tokenizer: Tokenizer::default(),
            counts_by_rule,
            waiting: VecDeque::new(),
        }
    }

    pub fn main_column(&self) -> &ProfileColumn {
        &self.columns[self.guarded.column]
    }

    /// The tokens that are neither in schemas nor in results.
    pub fn rest(&self) -> i64 {
        (self.prompts - self.tokens.total().sum().tokens).max(0)
    }

    pub fn count(&mut self, route: &Route, body: &str, texts: &Texts) -> CountedRequest {
        let items = || texts.schemas.iter().chain(&texts.results);
        CountedRequest {
            route: route.clone(),
            body: body.to_owned(),
            items: self.tokenizer.each(items()),
            tool_names: items().map(|(tool, _)| tool.clone()).collect(),
            tools: texts.schemas.len(),
        }
    }

    /// How far into the prompt the middle of each schema and result stands, and the prompt's size.
    pub fn middles(&mut self, texts: &Texts, request: &CountedRequest) -> (Vec<i64>, i64) {
        let (tools, results) = request.items.split_at(request.tools);
        let mut count = |texts: &[String]| {
            texts
                .iter()
                .map(|text| self.tokenizer.count(text).tokens)
                .sum::<i64>()
        };
        let mut middles = Vec::new();
        let mut size = 0;
        let mut counted = 0;
        for tool in tools {
            middles.push(size + tool.tokens / 2);
            size += tool.tokens;
        }
        size += count(&texts.system);
        for (index, result) in results.iter().enumerate() {
            let before = texts.rest_before.get(index).copied().unwrap_or(counted);
            size += count(&texts.rest[counted..before]);
            middles.push(size + result.tokens / 2);
            size += result.tokens;
            counted = before;
        }
        (middles, size + count(&texts.rest[counted..]))
    }

    /// Takes one turn's request, with the sendings of its items.
    pub fn add_turn(
        &mut self,
        request: CountedRequest,
        texts: &Texts,
        mut sendings: Vec<Sendings>,
    ) -> Result<(), Reason> {
        let digests = digests(&request, texts);
        let Some(&digest) = digests.last() else {
            return Ok(());
        };
        self.waiting.retain(|earlier| {
            let is_repeated = digests.get(earlier.sendings.len() - 1) == Some(&earlier.digest);
            if is_repeated {
                for (ours, theirs) in sendings.iter_mut().zip(&earlier.sendings) {
                    *ours = *ours + *theirs;
                }
            }
            !is_repeated
        });
        self.waiting.push_back(WaitingRequest {
            request,
            sendings,
            digest,
        });
        let bytes = |waiting: &WaitingRequest| waiting.request.body.len();
        while self.waiting.len() > MAX_WAITING_REQUESTS
            || self.waiting.iter().map(bytes).sum::<usize>() > MAX_WAITING_BYTES
        {
            self.tally_oldest()?;
        }
        Ok(())
    }

    /// Takes a log's whole conversation. Its saving is not shared out among the rules, which takes ten times as long.
    pub fn add_conversation(
        &mut self,
        request: &CountedRequest,
        sendings: &[Sendings],
    ) -> Result<(), Reason> {
        self.tally(request, sendings).map(drop)
    }

    /// `sent` is the request as a proxy rewrote it.
    pub fn add_sent(&mut self, asked: &CountedRequest, sent: &Texts, sendings: &[Sendings]) {
        let after = self.tokenizer.items_of(sent, asked);
        for (saved, sendings) in savings(&asked.items, &after).into_iter().zip(sendings) {
            self.already_saved.tokens += saved;
            self.already_saved.cost += sendings.cost * saved as f64;
        }
    }

    pub fn finish(&mut self) -> Result<(), Reason> {
        while !self.waiting.is_empty() {
            self.tally_oldest()?;
        }
        Ok(())
    }

    fn tally_oldest(&mut self) -> Result<(), Reason> {
        let Some(WaitingRequest {
            request, sendings, ..
        }) = self.waiting.pop_front()
        else {
            return Ok(());
        };
        let times: Vec<i64> = sendings.iter().map(|sendings| sendings.times).collect();
        let rewritten = self.tally(&request, &sendings)?;
        if !self.counts_by_rule {
            return Ok(());
        }
        for (column, after) in self.columns.iter_mut().zip(rewritten) {
            column
                .rules
                .add(&request, &after, &times, &mut self.tokenizer)?;
        }
        Ok(())
    }

    /// Returns the request's items under each profile.
    fn tally(
        &mut self,
        request: &CountedRequest,
        sendings: &[Sendings],
    ) -> Result<Vec<Vec<Counted>>, Reason> {
        let mut rewritten = Vec::new();
        for column in &mut self.columns {
            let after = self.tokenizer.after(&column.rewriter, request)?;
            let saved = savings(&request.items, &after);
            column.saved.add(request, sendings, &saved);
            for (saved, sendings) in saved.into_iter().zip(sendings) {
                column.saved_cached += saved * sendings.cached;
                column.saved_uncached += saved * sendings.uncached;
            }
            rewritten.push(after);
        }
        let unguarded = self.tokenizer.after(&self.guarded.unguarded, request)?;
        let held_back = savings(&rewritten[self.guarded.column], &unguarded);
        self.guarded.saved.add(request, sendings, &held_back);
        let sizes: Vec<i64> = request.items.iter().map(|item| item.tokens).collect();
        self.tokens.add(request, sendings, &sizes);
        Ok(rewritten)
    }
}

/// For each item, a hash of it and of all before it that its rewriting depends on.
fn digests(request: &CountedRequest, texts: &Texts) -> Vec<u64> {
    let mut digest = hash(texts.setting, format!("{:?}", request.route).as_bytes());
    let calls = std::iter::repeat_n(&0, request.tools)
        .chain(&texts.calls_before)
        .chain(std::iter::repeat(&texts.all_calls));
    let next = |(item, calls): (&Counted, &u64)| {
        digest = hash(
            digest,
            [item.hash, *calls].map(u64::to_le_bytes).as_flattened(),
        );
        digest
    };
    request.items.iter().zip(calls).map(next).collect()
}

fn savings(before: &[Counted], after: &[Counted]) -> Vec<i64> {
    let pairs = before.iter().zip(after);
    pairs
        .map(|(before, after)| before.tokens - after.tokens)
        .collect()
}
