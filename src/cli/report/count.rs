//! Adds up tokens before and after each profile.

use super::attribution::RuleShares;
use super::texts::Texts;
use super::tokens::{Counted, CountedRequest, Tokenizer};
use crate::base::reason::Reason;
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use crate::wire::Route;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Tokens in schemas and in results.
pub type Pair = [i64; 2];

#[derive(Default)]
pub struct ByTool(pub BTreeMap<String, Pair>);

impl ByTool {
    pub fn total(&self) -> Pair {
        [0, 1].map(|part| self.0.values().map(|pair| pair[part]).sum())
    }

    /// `amounts` are for the schemas, and then for the results.
    fn add(&mut self, texts: &Texts, amounts: impl Iterator<Item = i64>) {
        let schemas = texts.schemas.iter().map(|(tool, _)| (0, tool));
        let results = texts.results.iter().map(|(tool, _)| (1, tool));
        for ((part, tool), amount) in schemas.chain(results).zip(amounts) {
            self.0.entry(tool.clone()).or_default()[part] += amount;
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

pub struct Counts {
    pub requests: usize,
    pub tokens: ByTool,
    pub rest: i64,
    /// What the rules saved when the requests were sent.
    pub already_saved: i64,
    pub columns: Vec<ProfileColumn>,
    pub guarded: Guarded,
    tokenizer: Tokenizer,
}

impl Counts {
    /// `main` is the column that findings go by.
    pub fn new(columns: Vec<(&'static str, Settings)>, main: usize) -> Self {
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
            requests: 0,
            tokens: ByTool::default(),
            rest: 0,
            already_saved: 0,
            columns: columns.into_iter().map(column).collect(),
            guarded,
            tokenizer: Tokenizer::default(),
        }
    }

    pub fn main_column(&self) -> &ProfileColumn {
        &self.columns[self.guarded.column]
    }

    pub fn all_tokens(&self) -> i64 {
        self.tokens.total().iter().sum::<i64>() + self.rest
    }

    /// `cached_share` is how much of the prompt was read from the cache, if the response says so.
    /// Returns the request's tokens.
    pub fn add(
        &mut self,
        route: &Route,
        body: &str,
        texts: &Texts,
        cached_share: Option<f64>,
    ) -> Result<i64, Reason> {
        let request = Rc::new(CountedRequest {
            route: route.clone(),
            body: body.to_owned(),
            items: self
                .tokenizer
                .each(texts.schemas.iter().chain(&texts.results)),
            tools: texts.schemas.len(),
        });
        let (middles, size) = self.middles(texts, &request);
        let cached_end = cached_share.map(|share| (share * size as f64) as i64);
        for (index, column) in self.columns.iter_mut().enumerate() {
            let after = self.tokenizer.after(&column.rewriter, &request)?;
            column.rules.add(&request, &after, &mut self.tokenizer)?;
            column.saved.add(texts, savings(&request.items, &after));
            for (saved, &middle) in savings(&request.items, &after).zip(&middles) {
                match cached_end {
                    Some(cached_end) if middle < cached_end => column.saved_cached += saved,
                    Some(_) => column.saved_uncached += saved,
                    None => {}
                }
            }
            if index == self.guarded.column {
                let unguarded = self.tokenizer.after(&self.guarded.unguarded, &request)?;
                self.guarded.saved.add(texts, savings(&after, &unguarded));
            }
        }
        let tokens = || request.items.iter().map(|item| item.tokens);
        self.tokens.add(texts, tokens());
        self.rest += size - tokens().sum::<i64>();
        self.requests += 1;
        Ok(size)
    }

    /// `sent` is the request as a proxy rewrote it.
    pub fn add_sent(&mut self, asked: &Texts, sent: &Texts) {
        let pairs = asked
            .schemas
            .iter()
            .zip(&sent.schemas)
            .chain(asked.results.iter().zip(&sent.results));
        for ((_, before), (_, after)) in pairs.filter(|(before, after)| before != after) {
            self.already_saved +=
                self.tokenizer.count(before).tokens - self.tokenizer.count(after).tokens;
        }
    }

    /// How far into the prompt the middle of each schema and result stands, and the prompt's size.
    fn middles(&mut self, texts: &Texts, request: &CountedRequest) -> (Vec<i64>, i64) {
        let (tools, results) = request.items.split_at(request.tools);
        let mut count = |texts: &[String]| {
            texts
                .iter()
                .map(|text| self.tokenizer.count(text).tokens)
                .sum::<i64>()
        };
        let (mut middles, mut size, mut counted) = (Vec::new(), 0, 0);
        for tool in tools {
            middles.push(size + tool.tokens / 2);
            size += tool.tokens;
        }
        size += count(&texts.system);
        for (index, result) in results.iter().enumerate() {
            let before = texts.rest_before.get(index).copied().unwrap_or(counted);
            size += count(&texts.rest[counted..before]);
            middles.push(size + result.tokens / 2);
            (size, counted) = (size + result.tokens, before);
        }
        (middles, size + count(&texts.rest[counted..]))
    }

    pub fn finish(&mut self) -> Result<(), Reason> {
        self.columns
            .iter_mut()
            .try_for_each(|column| column.rules.finish(&mut self.tokenizer))
    }
}

fn savings(before: &[Counted], after: &[Counted]) -> impl Iterator<Item = i64> {
    before
        .iter()
        .zip(after)
        .map(|(before, after)| before.tokens - after.tokens)
}
