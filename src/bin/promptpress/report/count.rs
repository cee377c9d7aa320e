//! Counts tokens before and after the rules.

use promptpress::inspect::{Texts, ToolText};
use promptpress::{Reason, Rewriter, Route, Rule, Settings};
use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;

/// Tokens in schemas and in results.
pub type Pair = [i64; 2];

#[derive(Default)]
pub struct ByTool(pub BTreeMap<String, Pair>);

impl ByTool {
    pub fn total(&self) -> Pair {
        [0, 1].map(|part| self.0.values().map(|pair| pair[part]).sum())
    }
}

/// What one profile saves.
pub struct ProfileColumn {
    pub name: &'static str,
    pub saved: ByTool,
    /// Each rule with a rewriter that has it and those before it, and what it adds to their saving. So the
    /// rules' figures add up to the profile's.
    pub rules: Vec<(Rule, Rewriter, i64)>,
}

pub struct Counts {
    pub requests: usize,
    pub tokens: ByTool,
    pub rest: i64,
    pub columns: Vec<ProfileColumn>,
    tokenizer: Tokenizer,
}

impl Counts {
    pub fn new(columns: Vec<(&'static str, Settings)>) -> Self {
        let column = |(name, settings): (&'static str, Settings)| {
            let on: Vec<_> = Rule::ALL
                .iter()
                .copied()
                .filter(|&rule| settings.has_rule(rule) && rule != Rule::FileGuard)
                .collect();
            let up_to = |index: usize| {
                on[index + 1..]
                    .iter()
                    .fold(settings.clone(), |settings, &later| {
                        settings.rule(later, false)
                    })
            };
            let rules = on
                .iter()
                .enumerate()
                .map(|(index, &rule)| (rule, Rewriter::new(up_to(index)), 0))
                .collect();
            ProfileColumn {
                name,
                saved: ByTool::default(),
                rules,
            }
        };
        let columns = columns.into_iter().map(column).collect();
        Self {
            requests: 0,
            tokens: ByTool::default(),
            rest: 0,
            columns,
            tokenizer: Tokenizer::default(),
        }
    }

    pub fn add(&mut self, route: &Route, body: &str) -> Result<(), Reason> {
        if let Some(reason) = Rewriter::default()
            .rewrite(route, body.as_bytes())
            .report
            .skipped
        {
            return Err(reason);
        }
        let texts = Texts::of(route.format(), body.as_bytes(), true)?;
        let before = self.tokenizer.each_item(&texts);
        for column in &mut self.columns {
            let (mut after, mut last_body) =
                (before.clone(), std::borrow::Cow::Borrowed(body.as_bytes()));
            for (_, rewriter, saved) in &mut column.rules {
                let rewritten = rewriter.rewrite(route, body.as_bytes()).body;
                if rewritten != last_body {
                    let now =
                        self.tokenizer
                            .each_item(&Texts::of(route.format(), &rewritten, false)?);
                    *saved += after
                        .iter()
                        .zip(&now)
                        .map(|(earlier, now)| earlier - now)
                        .sum::<i64>();
                    (after, last_body) = (now, rewritten);
                }
            }
            column.saved.add(
                &texts,
                before
                    .iter()
                    .zip(after)
                    .map(|(before, after)| before - after),
            );
        }
        self.tokens.add(&texts, before.into_iter());
        self.rest += texts
            .rest
            .iter()
            .map(|text| self.tokenizer.count(text))
            .sum::<i64>();
        self.requests += 1;
        Ok(())
    }
}

/// Each schema and result, with its index in a [`Pair`].
fn items(texts: &Texts) -> impl Iterator<Item = (usize, &ToolText)> {
    texts
        .schemas
        .iter()
        .map(|item| (0, item))
        .chain(texts.results.iter().map(|item| (1, item)))
}

impl ByTool {
    fn add(&mut self, texts: &Texts, amounts: impl Iterator<Item = i64>) {
        for ((part, (tool, _)), amount) in items(texts).zip(amounts) {
            self.0.entry(tool.clone()).or_default()[part] += amount;
        }
    }
}

/// Remembers counts by hash, since most texts come up again and again.
#[derive(Default)]
struct Tokenizer(HashMap<u64, i64>);

impl Tokenizer {
    fn count(&mut self, text: &str) -> i64 {
        let hash = self.0.hasher().hash_one(text);
        *self
            .0
            .entry(hash)
            .or_insert_with(|| bpe_openai::o200k_base().count(text) as i64)
    }

    fn each_item(&mut self, texts: &Texts) -> Vec<i64> {
        items(texts)
            .map(|(_, (_, text))| self.count(text))
            .collect()
    }
}
