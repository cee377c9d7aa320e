//! Shares a profile's saving out among its rules. A rule's share is what it adds to the rules before it.

use super::tokens::{Counted, CountedRequest, Tokenizer};
use crate::base::reason::Reason;
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use crate::settings::rules::Rule;
use std::borrow::Cow;
use std::collections::HashMap;

const MAX_KNOWN_CHANGES: usize = 1 << 17;

/// An item's hashes before and after the profile.
type Change = (u64, u64);

pub struct RuleShares {
    /// Each rule, with the tokens that it saves.
    pub saved: Vec<(Rule, i64)>,
    /// For each rule, a rewriter that has it and those before it.
    rewriters: Vec<Rewriter>,
    /// What some rules, by their index, save in a change. Finding that out takes a rewrite for each rule.
    known: HashMap<Change, Vec<(usize, i64)>>,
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
        }
    }

    /// `after` are the request's items under the whole profile, and `times` how often each was sent.
    pub fn add(
        &mut self,
        request: &CountedRequest,
        after: &[Counted],
        times: &[i64],
        tokenizer: &mut Tokenizer,
    ) -> Result<(), Reason> {
        let pairs = request.items.iter().zip(after);
        let changes: Vec<Change> = pairs
            .map(|(before, after)| (before.hash, after.hash))
            .collect();
        let is_known = |change: &Change| change.0 == change.1 || self.known.contains_key(change);
        if !changes.iter().all(is_known) {
            self.learn(request, &changes, tokenizer)?;
        }
        for (change, times) in changes.iter().zip(times) {
            for &(rule, tokens) in self.known.get(change).into_iter().flatten() {
                self.saved[rule].1 += times * tokens;
            }
        }
        Ok(())
    }

    fn learn(
        &mut self,
        request: &CountedRequest,
        changes: &[Change],
        tokenizer: &mut Tokenizer,
    ) -> Result<(), Reason> {
        let mut shares = vec![Vec::new(); request.items.len()];
        let mut items = request.items.clone();
        let mut body = Cow::Borrowed(request.body.as_bytes());
        for (rule, rewriter) in self.rewriters.iter().enumerate() {
            let rewritten = rewriter.rewrite(&request.route, request.body.as_bytes());
            if rewritten.body == body {
                continue;
            }
            body = rewritten.body;
            let now = tokenizer.items_in(&body, request)?;
            for (shares, (then, now)) in shares.iter_mut().zip(items.iter().zip(&now)) {
                shares.extend(
                    (then.tokens != now.tokens).then_some((rule, then.tokens - now.tokens)),
                );
            }
            items = now;
        }
        if self.known.len() > MAX_KNOWN_CHANGES {
            self.known.clear();
        }
        let learned = changes.iter().copied().zip(shares);
        self.known
            .extend(learned.filter(|((before, after), _)| before != after));
        Ok(())
    }
}
