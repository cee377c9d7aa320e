//! Shares a profile's saving out among its rules. A rule's share is what it adds to the rules before it.
//!
//! That takes a rewrite for each rule. Each turn of a conversation repeats the items of the last, so
//! it is put off, and done once for the last turn.

use super::tokens::{Counted, CountedRequest, Tokenizer};
use crate::base::reason::Reason;
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use crate::settings::rules::Rule;
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

const MOST_WAITING_BYTES: usize = 48 << 20;
const MOST_WAITING_REQUESTS: usize = 256;
const MOST_KNOWN_CHANGES: usize = 1 << 17;

/// An item's hashes before and after the profile.
type Change = (u64, u64);

pub struct RuleShares {
    /// Each rule, with the tokens that it saves.
    pub saved: Vec<(Rule, i64)>,
    /// For each rule, a rewriter that has it and those before it.
    rewriters: Vec<Rewriter>,
    /// What some rules, by their index, save in a change.
    known: HashMap<Change, Vec<(usize, i64)>>,
    /// How often each change has come that is not known yet.
    owed: HashMap<Change, i64>,
    /// Requests that have those changes.
    waiting: VecDeque<(Rc<CountedRequest>, Vec<Change>)>,
}

impl RuleShares {
    pub fn new(settings: &Settings) -> Self {
        let is_on = |rule: &Rule| settings.has_rule(*rule) && *rule != Rule::FileGuard;
        let on: Vec<Rule> = Rule::ALL.iter().copied().filter(is_on).collect();
        let up_to = |index: usize| {
            let later = on[index + 1..].iter();
            Rewriter::new(later.fold(settings.clone(), |settings, &rule| {
                settings.rule(rule, false)
            }))
        };
        Self {
            rewriters: (0..on.len()).map(up_to).collect(),
            saved: on.iter().map(|&rule| (rule, 0)).collect(),
            known: HashMap::new(),
            owed: HashMap::new(),
            waiting: VecDeque::new(),
        }
    }

    /// `after` are the request's items under the whole profile.
    pub fn add(
        &mut self,
        request: &Rc<CountedRequest>,
        after: &[Counted],
        tokenizer: &mut Tokenizer,
    ) -> Result<(), Reason> {
        let mut unknown = Vec::new();
        for change in changes(request, after).flatten() {
            match self.known.get(&change) {
                Some(shares) => shares
                    .iter()
                    .for_each(|&(rule, tokens)| self.saved[rule].1 += tokens),
                None => {
                    *self.owed.entry(change).or_default() += 1;
                    unknown.push(change);
                }
            }
        }
        if unknown.is_empty() {
            return Ok(());
        }
        let ours: HashSet<&Change> = unknown.iter().collect();
        self.waiting
            .retain(|(_, theirs)| !theirs.iter().rev().all(|change| ours.contains(change)));
        self.waiting.push_back((Rc::clone(request), unknown));
        while self.waiting.len() > MOST_WAITING_REQUESTS
            || self.waiting_bytes() > MOST_WAITING_BYTES
        {
            self.settle_oldest(tokenizer)?;
        }
        Ok(())
    }

    fn waiting_bytes(&self) -> usize {
        self.waiting
            .iter()
            .map(|(request, _)| request.body.len())
            .sum()
    }

    pub fn finish(&mut self, tokenizer: &mut Tokenizer) -> Result<(), Reason> {
        while !self.waiting.is_empty() {
            self.settle_oldest(tokenizer)?;
        }
        Ok(())
    }

    fn settle_oldest(&mut self, tokenizer: &mut Tokenizer) -> Result<(), Reason> {
        let Some((request, unknown)) = self.waiting.pop_front() else {
            return Ok(());
        };
        if !unknown.iter().any(|change| self.owed.contains_key(change)) {
            return Ok(());
        }
        let mut shares = vec![Vec::new(); request.items.len()];
        let mut items = request.items.clone();
        for (rule, rewriter) in self.rewriters.iter().enumerate() {
            let now = tokenizer.after(rewriter, &request)?;
            for (shares, (then, now)) in shares.iter_mut().zip(items.iter().zip(&now)) {
                shares.extend(
                    (then.tokens != now.tokens).then_some((rule, then.tokens - now.tokens)),
                );
            }
            items = now;
        }
        if self.known.len() > MOST_KNOWN_CHANGES {
            self.known.clear();
        }
        for (change, shares) in changes(&request, &items).zip(shares) {
            let Some((change, times)) = change.and_then(|change| self.owed.remove_entry(&change))
            else {
                continue;
            };
            shares
                .iter()
                .for_each(|&(rule, tokens)| self.saved[rule].1 += times * tokens);
            self.known.insert(change, shares);
        }
        Ok(())
    }
}

fn changes(request: &CountedRequest, after: &[Counted]) -> impl Iterator<Item = Option<Change>> {
    let pairs = request.items.iter().zip(after);
    pairs.map(|(before, after)| (before.hash != after.hash).then_some((before.hash, after.hash)))
}
