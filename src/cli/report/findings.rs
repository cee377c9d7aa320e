//! What the user should do: about lost text first, and then from the largest share of the bill down.

use super::count::{Amount, ByTool, Parts};
use super::figures::Figures;
use super::outcomes::{Example, MissKind, Trouble};
use super::shared_start::SharedStart;
use crate::cache::Miss;
use crate::cli::messages::one_line;
use crate::cli::prices::Charge;
use crate::cli::words::{counted, list, number, profile_name, tool_name};
use serde_json::json;

const MAX_NAMED_TOOLS: usize = 5;
/// A compaction loses detail, so it is not advised for less.
const MIN_COMPACTION_SHARE: f64 = 0.02;
/// A smaller saving would be shown as 0.0%.
const MIN_SHARE: f64 = 0.0005;

pub struct Finding {
    /// `cache_miss`, `cut`, `omission`, `shared_start`, `compaction`, `profile`, `unused_tools` or `guarded_results`.
    pub kind: &'static str,
    pub tokens: i64,
    /// What following the advice would save. Lost text has no such figure.
    pub cost: Option<Charge>,
    /// For a modelled range: `cost` is its low end, and this its high one.
    pub high_cost: Option<Charge>,
    /// It follows the number of tokens.
    pub what: String,
    pub details: Vec<String>,
    pub advice: String,
}

/// Some tokens of one tool.
pub struct ToolAmount<'t> {
    pub name: &'t str,
    pub tokens: i64,
    pub cost: Charge,
}

impl Figures {
    pub fn findings(&self) -> Vec<Finding> {
        let outcomes = &self.outcomes;
        let misses = outcomes
            .misses()
            .into_iter()
            // Nothing can be done about these.
            .filter(|(kind, _)| kind.miss != Miss::TooShort)
            .map(|(kind, trouble)| self.miss(kind, trouble));
        let cuts = outcomes
            .cuts
            .iter()
            .map(|(verdict, trouble)| self.cut(verdict, trouble));
        let omissions = outcomes.omissions.values().map(omission);
        let mut savings = vec![self.profile(), self.unused_tools()];
        savings.extend(self.compaction());
        // The agents do quote what their tools read, and their users can't split their prompts.
        if !self.has_only_agents() {
            savings.push(self.guarded_results());
            savings.extend(self.shared_starts.found().map(shared_start));
        }
        let savings = savings.into_iter().filter(|finding| {
            let share = self.bill.share(finding.cost.unwrap_or_default());
            finding.tokens > 0 && share >= MIN_SHARE
        });
        let mut findings: Vec<Finding> =
            misses.chain(cuts).chain(omissions).chain(savings).collect();
        let rank = |finding: &Finding| {
            let cost = finding.cost;
            cost.map_or(f64::INFINITY, |cost| self.bill.share(cost))
        };
        findings.sort_by(|a, b| {
            rank(b)
                .total_cmp(&rank(a))
                .then((b.tokens, &a.details).cmp(&(a.tokens, &b.details)))
        });
        findings
    }

    /// The words that a finding opens with.
    pub fn heading(&self, finding: &Finding) -> String {
        let Some(cost) = finding.cost else {
            return "Lost text".to_owned();
        };
        let Some(high) = finding.high_cost else {
            return self.bill.part_in_words(cost);
        };
        let [low_percent, high_percent] = [cost, high].map(|cost| self.bill.percent(cost));
        let money = cost.money().zip(high.money());
        let money = money.map_or(String::new(), |(low, high)| format!(" ({low} to {high})"));
        format!("{low_percent} to {high_percent} of the bill{money}")
    }

    /// What to say where there is no finding.
    pub fn without_findings(&self) -> &'static str {
        if self.outcomes.all_unjudged().is_empty() && self.logged.is_empty() {
            "Nothing to change was found."
        } else {
            "No finding in what could be judged."
        }
    }

    /// The definitions of the tools that are never called.
    pub fn unused(&self) -> Vec<ToolAmount<'_>> {
        let mut tools = self.largest_first(&self.counts.tokens, |parts| parts.schemas);
        tools.retain(|tool| self.tool_use.is_unused(tool.name));
        tools
    }

    /// What compacting would save in the results that the guard holds back.
    pub fn guarded(&self) -> Vec<ToolAmount<'_>> {
        let mut tools = self.largest_first(&self.counts.guarded.saved, |parts| parts.results);
        tools.retain(|tool| !tool.name.is_empty());
        tools
    }

    pub fn largest_results(&self) -> Vec<ToolAmount<'_>> {
        self.largest_first(&self.counts.tokens, |parts| parts.results)
    }

    fn largest_first<'t>(&self, by: &'t ByTool, part: fn(&Parts) -> Amount) -> Vec<ToolAmount<'t>> {
        let amounts = by.amounts.iter().map(|(name, parts)| {
            let Amount { tokens, cost } = part(parts);
            ToolAmount { name, tokens, cost }
        });
        let mut tools: Vec<_> = amounts.filter(|tool| tool.tokens > 0).collect();
        let share = |tool: &ToolAmount| self.bill.share(tool.cost);
        tools.sort_by(|a, b| share(b).total_cmp(&share(a)));
        tools
    }

    pub fn with_shares(&self, tools: &[ToolAmount]) -> String {
        let entry = |tool: &ToolAmount| {
            format!("{} {}", tool_name(tool.name), self.bill.percent(tool.cost))
        };
        list(tools.iter().map(entry), MAX_NAMED_TOOLS)
    }

    fn profile(&self) -> Finding {
        let main = self.counts.main_column();
        let Amount { tokens, cost } = self.counts.already_saved;
        let more = if tokens > 0 { "more " } else { "" };
        Finding {
            kind: "profile",
            tokens: main.saved.total().sum().tokens - tokens,
            cost: Some(main.saved.cost() - cost),
            high_cost: None,
            what: format!("{more}would be saved by {}", profile_name(main.name)),
            details: Vec::new(),
            advice: self.advice_for_profile(main.name),
        }
    }

    fn compaction(&self) -> Option<Finding> {
        let (threshold, [low, high]) = self.compaction.best()?;
        let is_worth_it =
            low.cost.weight() > 0.0 && self.bill.share(low.cost) >= MIN_COMPACTION_SHARE;
        is_worth_it.then(|| Finding {
            kind: "compaction",
            tokens: low.tokens,
            cost: Some(low.cost),
            high_cost: Some(high.cost),
            what: format!(
                "or more would be saved by compacting {} at {} (modelled)",
                counted(low.conversations, "conversation"),
                number(threshold as i64)
            ),
            details: vec!["This is lossy: a summary drops details. The range pays for summaries, and for reading files again.".to_owned()],
            advice: self.advice_for_compaction(threshold),
        })
    }

    fn about_tools(
        &self,
        kind: &'static str,
        tools: &[ToolAmount],
        what: String,
        advice: String,
    ) -> Finding {
        Finding {
            kind,
            tokens: tools.iter().map(|tool| tool.tokens).sum(),
            cost: Some(tools.iter().map(|tool| tool.cost).sum()),
            high_cost: None,
            what,
            details: vec![self.with_shares(tools)],
            advice,
        }
    }

    fn unused_tools(&self) -> Finding {
        let tools = self.unused();
        let names: Vec<&str> = tools.iter().map(|tool| tool.name).collect();
        let what = "define tools that are never called".to_owned();
        self.about_tools("unused_tools", &tools, what, self.advice_for_unused(&names))
    }

    fn guarded_results(&self) -> Finding {
        let tools = self.guarded();
        let what = format!(
            "more would be saved by {} in results that are held back, since they may be a file's text",
            profile_name(self.counts.guarded.profile)
        );
        let largest = tools.first().map(|tool| one_line(tool.name));
        let advice = format!(
            "Set {} only if the agent never quotes that tool: an edit that quotes changed text fails.",
            json!({"compact_tools": [largest]})
        );
        self.about_tools("guarded_results", &tools, what, advice)
    }

    fn miss(&self, kind: &MissKind, trouble: &Trouble) -> Finding {
        let reason = kind.miss;
        let cause = match &*trouble.at {
            "" if kind.has_waited_for_tool => format!("{reason} while a tool was awaited"),
            "" => reason.to_string(),
            at => format!("{reason} at {}", one_line(at)),
        };
        let requests = counted(trouble.requests, "request");
        let what = format!("missed the cache in {requests} ({cause})");
        Finding {
            cost: Some(trouble.cost),
            ..troubled("cache_miss", trouble, what, &self.advice_for_miss(kind))
        }
    }

    fn cut(&self, verdict: &str, trouble: &Trouble) -> Finding {
        let how = match verdict {
            "cut" => "cut",
            "suspected" => "probably cut",
            _ => "refused as too long",
        };
        let requests = counted(trouble.requests, "request");
        let what = format!("or more never reached the model ({requests} {how})");
        troubled("cut", trouble, what, &self.advice_for_cuts())
    }
}

impl Finding {
    pub fn text(&self) -> String {
        format!("{} tokens {}", number(self.tokens), self.what)
    }
}

fn troubled(kind: &'static str, trouble: &Trouble, what: String, advice: &str) -> Finding {
    let Example { place, message, .. } = &trouble.costliest;
    Finding {
        kind,
        tokens: i64::try_from(trouble.tokens).unwrap_or(i64::MAX),
        cost: None,
        high_cost: None,
        what,
        details: vec![format!("{place}: {message}")],
        advice: advice.to_owned(),
    }
}

fn shared_start(start: &SharedStart) -> Finding {
    let (tokens, cost) = start.saved();
    let (characters, line) = start.split();
    Finding {
        kind: "shared_start",
        tokens,
        cost: Some(cost),
        high_cost: None,
        what: format!(
            "of a fixed text could not be cached in {}, since text that varies follows in its block",
            counted(start.readers, "request")
        ),
        details: vec![format!("{}: {}", start.place, start.block)],
        advice: format!(
            "Split that text into two blocks after character {}, in line {}. Mark the first with cache_control, or use --mark-cache.",
            number(characters as i64),
            number(line as i64)
        ),
    }
}

fn omission(trouble: &Trouble) -> Finding {
    let what = format!(
        "or more were probably left out by the chat template, in {}",
        counted(trouble.requests, "request")
    );
    let advice = "Send that part in a form that the template shows.";
    troubled("omission", trouble, what, advice)
}
