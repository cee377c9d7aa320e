//! Compares the answers in pairs, and concludes.

use super::plan::{Candidate, PromptPair};
use crate::settings::rules::Rule;

/// A reply that lists all that it was shown must not count as right.
const MAX_ANSWER_BYTES: usize = 200;
/// A loss counts if chance alone gives it less often than this. It is lower for one layout, since
/// there are many.
const CHANCE_FOR_ALL: f64 = 0.05;
const CHANCE_FOR_ONE_LAYOUT: f64 = 0.01;
/// With fewer right answers before rewriting, a loss would not show.
const MIN_RIGHT: u32 = 15;
const MIN_RIGHT_SHARE: f64 = 1.0 / 3.0;

/// Whether the reply holds the answer, and not as part of a longer number.
pub fn is_right(reply: &str, answer: &str) -> bool {
    let reply = reply.to_lowercase();
    let answer = answer.to_lowercase();
    let is_digit = |c: char| c.is_ascii_digit();
    reply.match_indices(&answer).any(|(at, _)| {
        at < MAX_ANSWER_BYTES
            && !reply[..at].ends_with(is_digit)
            && !reply[at + answer.len()..].starts_with(is_digit)
    })
}

#[derive(Clone, Copy, Default)]
pub struct AnswerCounts {
    pub asked: u32,
    pub right_before: u32,
    pub lost: u32,
    pub gained: u32,
}

impl AnswerCounts {
    fn add(&mut self, before: bool, after: bool) {
        self.asked += 1;
        self.right_before += u32::from(before);
        self.lost += u32::from(before && !after);
        self.gained += u32::from(after && !before);
    }

    pub fn right_after(self) -> u32 {
        self.right_before + self.gained - self.lost
    }

    /// How likely so many losses are if rewriting makes no difference: the sign test.
    fn chance(self) -> f64 {
        let changed = self.lost + self.gained;
        // As logarithms, since 2 to the power of `changed` may be past any float.
        let mut term = -f64::from(changed) * std::f64::consts::LN_2;
        let mut sum = 0.0;
        for gains in 0..=self.gained {
            sum += term.exp();
            term += (f64::from(changed - gains) / f64::from(gains + 1)).ln();
        }
        sum
    }

    pub fn is_worse_layout(self) -> bool {
        self.chance() < CHANCE_FOR_ONE_LAYOUT
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grade {
    Passed,
    LosesAnswers,
    TooFewRight,
}

pub struct ProfileScore {
    pub candidate: Candidate,
    pub families: Vec<(&'static str, AnswerCounts)>,
    pub total: AnswerCounts,
    /// For each rule, the questions about the scenes that it changed.
    by_rule: Vec<(Rule, AnswerCounts)>,
}

impl ProfileScore {
    /// `right` tells for each of the plan's prompts whether the reply was right.
    pub fn new(candidate: Candidate, pairs: &[PromptPair], right: &[bool]) -> Self {
        let mut total = AnswerCounts::default();
        let mut families = Vec::new();
        for pairs in pairs.chunk_by(|one, next| one.family == next.family) {
            let mut counts = AnswerCounts::default();
            for pair in pairs {
                counts.add(right[pair.before], right[pair.after]);
                total.add(right[pair.before], right[pair.after]);
            }
            families.push((pairs[0].family, counts));
        }
        let of_rule = |&rule: &Rule| {
            let mut counts = AnswerCounts::default();
            for pair in pairs.iter().filter(|pair| pair.rules.contains(&rule)) {
                counts.add(right[pair.before], right[pair.after]);
            }
            (rule, counts)
        };
        Self {
            candidate,
            families,
            total,
            by_rule: Rule::ALL.iter().map(of_rule).collect(),
        }
    }

    /// Of the suspects, the rule whose scenes lost most clearly, if the candidate costs answers.
    pub fn costliest_rule(&self, is_suspect: impl Fn(Rule) -> bool) -> Option<Rule> {
        if self.grade() != Grade::LosesAnswers {
            return None;
        }
        let (rule, _) = self
            .by_rule
            .iter()
            .filter(|(rule, counts)| is_suspect(*rule) && counts.lost > counts.gained)
            .min_by(|(_, one), (_, other)| one.chance().total_cmp(&other.chance()))?;
        Some(*rule)
    }

    pub fn grade(&self) -> Grade {
        let AnswerCounts {
            asked,
            right_before,
            ..
        } = self.total;
        let has_worse_layout = self
            .families
            .iter()
            .any(|(_, counts)| counts.is_worse_layout());
        if has_worse_layout || self.total.chance() < CHANCE_FOR_ALL {
            Grade::LosesAnswers
        } else if right_before < MIN_RIGHT
            || f64::from(right_before) < MIN_RIGHT_SHARE * f64::from(asked)
        {
            Grade::TooFewRight
        } else {
            Grade::Passed
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_test_gives_the_binomial_tail() {
        let chance = |lost, gained| {
            AnswerCounts {
                lost,
                gained,
                ..AnswerCounts::default()
            }
            .chance()
        };
        for (lost, gained, expected) in [
            (0, 0, 1.0),
            (5, 0, 1.0 / 32.0),
            (8, 2, 56.0 / 1024.0),
            (0, 3, 1.0),
        ] {
            assert!(
                (chance(lost, gained) - expected).abs() < 1e-9,
                "{lost} {gained}"
            );
        }
        assert!((chance(2000, 2000) - 0.5063).abs() < 1e-3);
    }

    #[test]
    fn an_answer_must_stand_early_and_whole() {
        assert!(is_right("It is OSLO.", "Oslo") && is_right("1420 or 42", "42"));
        assert!(!is_right("1420", "42") && !is_right(&format!("{}42", "well ".repeat(50)), "42"));
    }
}
