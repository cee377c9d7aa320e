//! The sentences around the findings, which the text and the page share.

use super::count::ProfileColumn;
use super::figures::Figures;
use super::groups::Sums;
use crate::cli::messages::one_line;
use crate::cli::words::{counted, list, number, profile_name, short_name};

const MAX_NAMED_MODELS: usize = 5;

impl Figures {
    /// What promptpress has gained and cost, if the requests went through it.
    pub fn gain_lines(&self) -> Vec<String> {
        if !self.was_proxied {
            return Vec::new();
        }
        let saved = self.counts.already_saved.tokens;
        let tokens = (saved > 0)
            .then(|| format!("{} tokens saved (modelled, in o200k_base)", number(saved)));
        self.gains.lines(tokens).into()
    }

    /// What was read.
    pub fn opening(&self) -> String {
        let agents: Vec<&str> = self.logged.keys().map(|agent| agent.name()).collect();
        let source = match agents[..] {
            [] => String::new(),
            _ => format!(", from the logs of {}", agents.join(" and ")),
        };
        let zone = one_line(self.period.zone_name());
        let days = match self.groups.span() {
            Some((first, last)) if first == last => format!(", on {first} ({zone})"),
            Some((first, last)) => format!(", {first} to {last} ({zone})"),
            None => String::new(),
        };
        format!(
            "{} in {}{days}{source}.",
            counted(self.requests, "request"),
            counted(self.groups.conversation_count, "conversation"),
        )
    }

    /// The models that have no price of their own, and ran on no local server.
    pub fn unlisted_models(&self) -> impl Iterator<Item = (&String, &Sums)> {
        let models = self.groups.models.iter();
        models.filter(|(_, sums)| sums.cost.modelled_dollars + sums.cost.unpriced > 0.0)
    }

    /// The total, and each model that is not in it at a price of its own.
    pub fn total_lines(&self) -> Vec<String> {
        let total = self.bill.total();
        let mut lines = Vec::new();
        if !total.is_local() {
            let own = if self.prices.has_own_list() {
                "your prices, or else "
            } else {
                ""
            };
            let tokens = match self.bill.estimated_requests {
                0 => "measured tokens",
                count if count == self.requests => "modelled tokens",
                _ => "measured and modelled tokens",
            };
            lines.push(match total.money() {
                Some(money) => format!(
                    "Bill: {money} ({tokens}, at {own}list prices of {}).",
                    self.prices.date
                ),
                None => "Bill: not known.".to_owned(),
            });
        }
        let unlisted = self.unlisted_models().map(|(model, sums)| {
            let name = short_name(model);
            match self.prices.forerunner(model).zip(sums.cost.money()) {
                Some((other, money)) => format!("\"{name}\" ({money}, modelled with {other}'s)"),
                None => format!(
                    "\"{name}\" ({}, left out)",
                    counted(sums.requests, "request")
                ),
            }
        });
        let unlisted: Vec<String> = unlisted.collect();
        if !unlisted.is_empty() {
            let names = list(unlisted.into_iter(), MAX_NAMED_MODELS);
            lines.push(format!(
                "There is no price for {names}. Give it with --prices FILE."
            ));
        }
        if total.local > 0.0 {
            lines.push(format!(
                "Local models had to read {} tokens, and {} of those again after a cache miss.",
                number(total.local as i64),
                number(self.bill.read_again_locally() as i64),
            ));
        }
        lines
    }

    pub fn hit_rate_line(&self) -> String {
        match self.outcomes.hit_rate() {
            Some(rate) => format!("{:.1}% of the input was read from the cache.", 100.0 * rate),
            None => "No response says what was cached.".to_owned(),
        }
    }

    /// What each profile would save, and which tools' results cost most.
    pub fn shares(&self) -> Vec<String> {
        let saving = |column: &ProfileColumn| {
            let cost = column.saved.cost();
            let percent = self.bill.percent(cost);
            let money = self.bill.money_aside(cost);
            format!("{} {percent}{money}", profile_name(column.name))
        };
        let savings: Vec<String> = self.counts.columns.iter().map(saving).collect();
        let mut lines = vec![format!("Each profile would save: {}.", savings.join(", "))];
        let results = self.largest_results();
        if !results.is_empty() {
            lines.push(format!(
                "The largest results: {}.",
                self.with_shares(&results)
            ));
        }
        lines
    }

    /// What could not be seen or judged.
    pub fn blind_spots(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let unjudged = &self.outcomes.unjudged;
        if !self.logged.is_empty() {
            lines.push(
                "Not seen: logs lack most system text and tools, and show neither cuts nor what changed in a prompt."
                    .to_owned(),
            );
        }
        if !unjudged.is_empty() {
            let reasons = unjudged
                .iter()
                .map(|(reason, count)| format!("{count} {reason}"));
            let cure = if unjudged.contains_key("no_usage") {
                " Streams state their usage under --ask-for-usage."
            } else {
                ""
            };
            lines.push(format!(
                "Not judged for cuts: {} ({}).{cure}",
                counted(unjudged.values().sum(), "request"),
                list(reasons, usize::MAX)
            ));
        }
        if self.outcomes.with_held_history > 0 {
            lines.push(format!(
                "Not judged for cache misses: {}, whose history the server holds. A result whose call is there is not compacted.",
                counted(self.outcomes.with_held_history, "request")
            ));
        }
        lines.extend(self.gaps_in_sums());
        lines
    }

    /// What the sums lack.
    pub fn gaps_in_sums(&self) -> impl Iterator<Item = String> {
        let estimated = self.bill.estimated_requests;
        let gaps = [
            (
                estimated,
                "No usage is stated for",
                "The sums have our count of those prompts, and not their output.",
            ),
            (
                self.without_time,
                "No time is stated for",
                "With --since or --until, those are left out.",
            ),
        ];
        let gaps = gaps.into_iter().filter(|(count, ..)| *count > 0);
        gaps.map(|(count, gap, result)| format!("{gap} {}. {result}", counted(count, "request")))
    }
}
