//! Names of rules that stored settings may hold, and that no rule has now.

use super::builder::Settings;
use crate::rules::Rule;

/// Each with the rule that does its work.
const SUCCEEDED: [(&str, Rule); 4] = [
    ("envelopes", Rule::TextWrappers),
    ("terminal_colour", Rule::TerminalCodes),
    ("lifted_text", Rule::LiftedOutput),
    ("repeated_passages", Rule::ChangesOnly),
];
const REMOVED: [&str; 11] = [
    "ascii_escapes",
    "column_padding",
    "description_spacing",
    "json_in_strings",
    "labelled_json",
    "long_rules",
    "nested_json",
    "open_objects",
    "path_prefixes",
    "python_values",
    "repeated_lines",
];

impl Settings {
    /// What to tell the user about JSON that names rules which are gone. It opens all the same.
    pub fn warning(&self) -> Option<String> {
        let describe = |&name: &&str| match successor(name) {
            Some(rule) => format!("`{name}` is now `{rule}`"),
            None => format!("`{name}` does nothing"),
        };
        let names: Vec<String> = self.former_rules.0.iter().map(describe).collect();
        (!names.is_empty()).then(|| {
            format!(
                "the settings name rules that are gone: {}",
                names.join(", ")
            )
        })
    }

    /// `None` if no rule ever had the name. A successor that `is_named` keeps its own switch.
    pub(super) fn former_rule(
        mut self,
        name: &str,
        on: bool,
        is_named: impl Fn(Rule) -> bool,
    ) -> Option<Self> {
        let mut names = SUCCEEDED.map(|(name, _)| name).into_iter().chain(REMOVED);
        let name = names.find(|&known| known == name)?;
        self.former_rules.0.insert(name);
        Some(match successor(name) {
            Some(rule) if !is_named(rule) => self.rule(rule, on),
            _ => self,
        })
    }
}

fn successor(name: &str) -> Option<Rule> {
    let (_, rule) = SUCCEEDED.iter().find(|(former, _)| *former == name)?;
    Some(*rule)
}
