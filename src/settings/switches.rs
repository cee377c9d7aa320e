//! The rules that the settings switch on or off, with the names of rules that are gone.

use super::rules::{Rule, Rules};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Each with the rule that does its work.
const SUCCEEDED: [(&str, Rule); 4] = [
    ("envelopes", Rule::TextWrappers),
    ("terminal_colour", Rule::TerminalCodes),
    ("lifted_text", Rule::LiftedOutput),
    ("repeated_passages", Rule::ChangesOnly),
];
const REMOVED: [&str; 12] = [
    "ascii_escapes",
    "column_padding",
    "description_spacing",
    "inner_repeats",
    "json_in_strings",
    "labelled_json",
    "long_rules",
    "nested_json",
    "open_objects",
    "path_prefixes",
    "python_values",
    "repeated_lines",
];

type ByName = BTreeMap<String, bool>;

#[derive(Clone, Debug, Default, Eq, Serialize, Deserialize)]
#[serde(try_from = "ByName", into = "ByName")]
pub(super) struct RuleSwitches {
    pub on: Rules,
    pub off: Rules,
    /// What became of each name that no rule has now.
    pub gone: Vec<String>,
}

impl RuleSwitches {
    pub fn set(&mut self, rule: Rule, on: bool) {
        self.on = self.on.with(rule, on);
        self.off = self.off.with(rule, !on);
    }
}

/// A name that is gone does nothing, so it makes no settings differ.
impl PartialEq for RuleSwitches {
    fn eq(&self, other: &Self) -> bool {
        (self.on, self.off) == (other.on, other.off)
    }
}

impl TryFrom<ByName> for RuleSwitches {
    type Error = String;

    fn try_from(named: ByName) -> Result<Self, String> {
        let mut switches = Self::default();
        for (name, &on) in &named {
            if let Some(rule) = Rule::from_name(name) {
                switches.set(rule, on);
            } else if let Some(&(_, rule)) = SUCCEEDED.iter().find(|(former, _)| former == name) {
                switches.set(rule, *named.get(rule.name()).unwrap_or(&on));
                switches.gone.push(format!("`{name}` is now `{rule}`"));
            } else if REMOVED.contains(&name.as_str()) {
                switches.gone.push(format!("`{name}` does nothing"));
            } else {
                let known: Vec<_> = Rule::ALL.iter().map(|rule| format!("`{rule}`")).collect();
                return Err(format!(
                    "unknown rule `{name}`, expected one of {}",
                    known.join(", ")
                ));
            }
        }
        Ok(switches)
    }
}

impl From<RuleSwitches> for ByName {
    fn from(RuleSwitches { on, off, .. }: RuleSwitches) -> Self {
        let switched = Rule::ALL.iter().filter(|&&rule| on.with_all(off).has(rule));
        switched
            .map(|&rule| (rule.to_string(), on.has(rule)))
            .collect()
    }
}
