//! The sentences around the findings, which the text and the page share.

use super::count::ProfileColumn;
use super::figures::Figures;
use super::words::{counted, list, profile_name};
use crate::cli::messages::one_line;

const MAX_NAMED_MODELS: usize = 3;

impl Figures {
    /// What was read.
    pub fn opening(&self) -> String {
        let agents: Vec<&str> = self.logged.keys().map(|agent| agent.name()).collect();
        let source = match agents[..] {
            [] => String::new(),
            _ => format!(", from the logs of {}", agents.join(" and ")),
        };
        let cache = match self.outcomes.hit_rate() {
            Some(rate) => format!("{:.1}% of the input was read from the cache.", 100.0 * rate),
            None => "No response says what was cached.".to_owned(),
        };
        format!(
            "{} in {}{source}. {cache}",
            counted(self.requests, "request"),
            counted(self.outcomes.conversation_count as u64, "conversation"),
        )
    }

    /// What each profile would save, and which tools' results cost most.
    pub fn shares(&self) -> Vec<String> {
        let saving = |column: &ProfileColumn| {
            let cost = column.saved.cost();
            let percent = self.bill.percent(cost);
            let money = self.bill.money(cost);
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
        if self.bill.estimated_requests > 0 {
            lines.push(format!(
                "No usage is stated for {}. The bill has our count of those prompts, and not their output.",
                counted(self.bill.estimated_requests, "request")
            ));
        }
        let unlisted = &self.bill.prices.unlisted;
        if !unlisted.is_empty() {
            let names = unlisted
                .iter()
                .map(|model| format!("\"{}\"", one_line(model)));
            lines.push(format!(
                "The price list lacks {}. The money leaves that out, and shares go by usual ratios.",
                list(names, MAX_NAMED_MODELS)
            ));
        } else if !self.bill.goes_by_money() {
            lines.push(
                "Shares go by providers' usual ratios, with all models alike. --prices FILE gives money."
                    .to_owned(),
            );
        }
        lines
    }
}
