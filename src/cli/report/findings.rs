//! What the user should do, from the largest matter down.

use super::count::{Counts, ProfileColumn};
use super::outcomes::{Outcomes, Trouble};
use super::tool_use::ToolUse;
use crate::wire::Section;
use indicatif::HumanCount;
use serde_json::json;

const MOST_NAMED_TOOLS: usize = 8;
const MOST_NAME_CHARS: usize = 40;

/// All that has been added up.
pub struct Figures {
    pub counts: Counts,
    pub outcomes: Outcomes,
    pub tool_use: ToolUse,
}

pub struct Finding {
    /// `cache_miss`, `cut`, `omission`, `profile`, `unused_tools` or `guarded_results`.
    pub kind: &'static str,
    pub tokens: i64,
    /// It follows the number of tokens.
    pub what: String,
    pub details: Vec<String>,
    pub advice: String,
}

pub fn number(count: i64) -> String {
    format!(
        "{}{}",
        if count < 0 { "-" } else { "" },
        HumanCount(count.unsigned_abs())
    )
}

pub fn percent(part: i64, whole: i64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A user's text on one line, with nothing in it that steers a terminal.
pub fn one_line(text: &str) -> String {
    let escaped = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars().map(escaped).collect()
}

pub fn tool_name(name: &str) -> String {
    if name.is_empty() {
        "(no call)".to_owned()
    } else {
        one_line(name).chars().take(MOST_NAME_CHARS).collect()
    }
}

fn requests(count: u64) -> String {
    format!(
        "{} request{}",
        HumanCount(count),
        if count == 1 { "" } else { "s" }
    )
}

impl Figures {
    pub fn findings(&self) -> Vec<Finding> {
        let outcomes = &self.outcomes;
        let misses = outcomes
            .misses
            .iter()
            .map(|((reason, section, _), trouble)| miss(reason, *section, trouble));
        let cuts = outcomes
            .cuts
            .iter()
            .map(|(verdict, trouble)| cut(verdict, trouble));
        let omissions = outcomes.omissions.values().map(omission);
        let savings = [self.profiles(), self.unused_tools(), self.guarded_results()];
        let savings = savings.into_iter().filter(|finding| finding.tokens > 0);
        let mut findings: Vec<Finding> =
            misses.chain(cuts).chain(omissions).chain(savings).collect();
        // Text that never reached the model goes before any saving.
        findings
            .sort_by_key(|finding| (!matches!(finding.kind, "cut" | "omission"), -finding.tokens));
        findings
    }

    /// What could not be judged, if anything.
    pub fn blind_spot(&self) -> Option<String> {
        let unjudged = &self.outcomes.unjudged;
        let reasons: Vec<String> = unjudged
            .iter()
            .map(|(reason, count)| format!("{count} {reason}"))
            .collect();
        let cure = if unjudged.contains_key("no_usage") {
            " Streams state their usage under --ask-for-usage."
        } else {
            ""
        };
        (!reasons.is_empty()).then(|| {
            format!(
                "Not judged for cuts: {} ({}).{cure}",
                requests(unjudged.values().sum()),
                reasons.join(", ")
            )
        })
    }

    /// What to say where there is no finding.
    pub fn without_findings(&self) -> &'static str {
        if self.outcomes.unjudged.is_empty() {
            "Nothing to change was found."
        } else {
            "No finding in what could be judged."
        }
    }

    /// The tools that are never called, with the tokens of their definitions, the largest first.
    pub fn unused(&self) -> Vec<(&String, i64)> {
        let cost = |name| {
            self.counts
                .tokens
                .0
                .get(name)
                .map_or(0, |[schemas, _]| *schemas)
        };
        largest_first(self.tool_use.unused().map(|name| (name, cost(name))))
    }

    /// The tools whose results the guard holds back, with what compacting them would save.
    pub fn guarded(&self) -> Vec<(&String, i64)> {
        let tools = self
            .counts
            .guarded
            .saved
            .0
            .iter()
            .filter(|(name, _)| !name.is_empty());
        largest_first(tools.map(|(name, [_, results])| (name, *results)))
    }

    fn profiles(&self) -> Finding {
        let all = self.counts.all_tokens();
        let saved = |column: &ProfileColumn| column.saved.total().iter().sum::<i64>();
        let line = |column: &ProfileColumn| {
            let mut line = format!(
                "{}: {} ({})",
                column.name,
                number(saved(column)),
                percent(saved(column), all)
            );
            if self.outcomes.stated > 0 {
                line += &format!(
                    "; {} of them cached, {} not",
                    number(column.saved_cached),
                    number(column.saved_uncached)
                );
            }
            line
        };
        let main = self.counts.main_column();
        let setting = match main.name {
            "config" => "Use these settings".to_owned(),
            name => format!("Set {} or --profile {name}", json!({"profile": name})),
        };
        Finding {
            kind: "profile",
            tokens: saved(main) - self.counts.already_saved,
            what: format!("would be saved by {}", main.name),
            details: self.counts.columns.iter().map(line).collect(),
            advice: format!(
                "{setting}, between conversations. Use dense-2 only for a model that passes `promptpress quiz`."
            ),
        }
    }

    fn unused_tools(&self) -> Finding {
        let tools = self.unused();
        let tokens = tools.iter().map(|(_, tokens)| tokens).sum();
        let share = percent(tokens, self.counts.tokens.total()[0]);
        Finding {
            kind: "unused_tools",
            tokens,
            what: format!("define tools that are always declared and never called: {share} of all tool definitions"),
            details: vec![list(&tools)],
            advice: "Take those that you don't need out of the client, or have it load them on demand (defer_loading).".to_owned(),
        }
    }

    fn guarded_results(&self) -> Finding {
        let tools = self.guarded();
        let largest = tools.first().map(|(name, _)| tool_name(name));
        Finding {
            kind: "guarded_results",
            tokens: tools.iter().map(|(_, tokens)| tokens).sum(),
            what: format!(
                "more would be saved under {} in results that are held back as file text",
                self.counts.guarded.profile
            ),
            details: vec![list(&tools)],
            advice: format!(
                "Set {} only for a tool whose text the agent never quotes: an edit that quotes changed text fails.",
                json!({"compact_tools": [largest]})
            ),
        }
    }
}

fn largest_first<'t>(tools: impl Iterator<Item = (&'t String, i64)>) -> Vec<(&'t String, i64)> {
    let mut tools: Vec<_> = tools.filter(|(_, tokens)| *tokens > 0).collect();
    tools.sort_by_key(|(_, tokens)| -tokens);
    tools
}

fn list(tools: &[(&String, i64)]) -> String {
    let named = tools.iter().take(MOST_NAMED_TOOLS);
    let mut entries: Vec<String> = named
        .map(|(name, tokens)| format!("{} {}", tool_name(name), number(*tokens)))
        .collect();
    if tools.len() > entries.len() {
        entries.push(format!("and {} more", tools.len() - entries.len()));
    }
    entries.join(", ")
}

fn troubled(kind: &'static str, trouble: &Trouble, what: String, advice: &str) -> Finding {
    let (place, _, message) = &trouble.example;
    Finding {
        kind,
        tokens: i64::try_from(trouble.tokens).unwrap_or(i64::MAX),
        what,
        details: vec![format!("{}: {message}", one_line(place))],
        advice: advice.to_owned(),
    }
}

fn miss(reason: &str, section: Option<Section>, trouble: &Trouble) -> Finding {
    let at = &trouble.at;
    let advice = match (reason, section) {
        ("expired", _) => {
            "Ask for a longer lifetime (ttl, prompt_cache_retention or keep_alive), or pause less between turns."
        }
        ("no_markers" | "marker_behind" | "marker_too_far", _) => {
            "Put a cache marker on the last message of each request."
        }
        ("too_short", _) => "Nothing: the cache starts once the prompt is longer.",
        ("unexplained", _) => {
            "Keep a conversation on one server, with prompt_cache_key or a gateway's session id."
        }
        (_, Some(Section::Tools)) => {
            "Send the same tools in the same order in each request of a conversation."
        }
        (_, Some(Section::System)) => {
            "Move what varies, such as the time, out of the system text and into the newest message."
        }
        (_, Some(Section::History)) => {
            "Leave earlier messages as they were sent. Shorten the history rarely, and then by much."
        }
        _ => "Keep that field the same through a conversation.",
    };
    let cause = if at.is_empty() {
        reason.to_owned()
    } else {
        format!("{reason} at {at}")
    };
    troubled(
        "cache_miss",
        trouble,
        format!(
            "missed the cache in {}: {cause}",
            requests(trouble.requests)
        ),
        advice,
    )
}

fn cut(verdict: &str, trouble: &Trouble) -> Finding {
    let how = match verdict {
        "cut" => "cut",
        "suspected" => "probably cut",
        _ => "refused as too long",
    };
    let what = format!(
        "or more never reached the model: {} {how}",
        requests(trouble.requests)
    );
    troubled(
        "cut",
        trouble,
        what,
        "On Ollama, set grow_window or --grow-window. Elsewhere, shorten the history.",
    )
}

fn omission(trouble: &Trouble) -> Finding {
    let what = format!(
        "or more were probably left out by the chat template, in {}",
        requests(trouble.requests)
    );
    troubled(
        "omission",
        trouble,
        what,
        "Send that part in a form that the template shows.",
    )
}
