//! The result rules, in the order in which they are tried.

use super::earlier::Earlier;
use super::glance;
use super::guard::{LineClass, Stretches};
use super::notes::{self, LineRule};
use super::rules::{
    envelopes, lifted_text, nested_json, path_prefixes, repeated_lines, repeated_passages,
    repeated_results, tables, terminal_colour,
};
use crate::json::{Literal, Tape, Value};
use crate::rules::{Rule, Rules};

pub(super) struct Row {
    pub rule: Rule,
    pub stage: Stage,
    /// The lines that a rule for lines may change.
    pub reach: LineClass,
    /// Whether it may change what a page's record holds. Its strings must keep their characters.
    pub edits_documents: bool,
    /// A text with a line in this notation has been rewritten already, or would be ambiguous
    /// afterwards. So it is left as it is.
    notation: Option<&'static Notation>,
    quick_check: Option<&'static QuickCheck>,
}

pub(super) type TextRule = fn(&str, &mut Tape) -> Option<String>;

/// When a rule runs, with its function. The first four stages repeat until the text has settled.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// One of the rules that share the scan in `noise`.
    Noise,
    /// Takes something off the whole text.
    Unwrap(TextRule),
    /// Rewrites each JSON value that fills whole lines.
    Json(fn(Value) -> Option<String>),
    /// Turns JSON into plain text, once the rules for JSON are done with it.
    Lift(TextRule),
    /// Writes a note for some lines.
    Lines(LineRule),
    /// Writes a reference for the whole text.
    WholeReference(fn(&str, &Earlier) -> Option<String>),
    /// Writes references for parts of the text.
    PartReference(fn(&Stretches, &Earlier) -> Option<String>),
}

/// Tells whether a text has a line like those that some rules write.
struct Notation(fn(&str) -> bool);

/// Tells from a result that is still escaped whether some rules may change it.
struct QuickCheck(fn(Literal) -> bool);

/// These four notations are one group: a rule that writes one stops at any of them.
static BRACKET_NOTES: Notation = Notation(notes::has_bracket_note);
static LIFTED: Notation = Notation(lifted_text::is_lifted);
static NOISE: QuickCheck = QuickCheck(glance::may_have_noise);

static TABLE: &[Row] = &[
    Row::new(Rule::JsonWhitespace, Stage::Noise).cleared_by(&NOISE),
    Row::new(Rule::JsonInText, Stage::Noise).cleared_by(&NOISE),
    Row::new(Rule::UnicodeEscapes, Stage::Noise).cleared_by(&NOISE),
    Row::new(Rule::TrailingBlanks, Stage::Noise).cleared_by(&NOISE),
    Row::new(Rule::Envelopes, Stage::Unwrap(envelopes::open)).edits_documents(),
    Row::new(Rule::TerminalColour, Stage::Unwrap(terminal_colour::strip)),
    Row::new(Rule::NestedJson, Stage::Json(nested_json::unquote)),
    Row::new(Rule::Tables, Stage::Json(tables::tabulate)).edits_documents(),
    Row::new(Rule::LiftedText, Stage::Lift(lifted_text::lift))
        .edits_documents()
        .writes(&LIFTED),
    Row::new(Rule::RepeatedLines, Stage::Lines(repeated_lines::count)).writes(&BRACKET_NOTES),
    // The path before a match is not the file's text.
    Row::new(Rule::PathPrefixes, Stage::Lines(path_prefixes::state_once))
        .writes(&BRACKET_NOTES)
        .reaches(LineClass::Match),
    Row::new(
        Rule::RepeatedResults,
        Stage::WholeReference(repeated_results::refer),
    )
    .writes(&BRACKET_NOTES),
    Row::new(
        Rule::RepeatedPassages,
        Stage::PartReference(repeated_passages::refer),
    )
    .writes(&BRACKET_NOTES),
];

impl Row {
    const fn new(rule: Rule, stage: Stage) -> Self {
        Self {
            rule,
            stage,
            reach: LineClass::Free,
            edits_documents: false,
            notation: None,
            quick_check: None,
        }
    }

    const fn reaches(self, reach: LineClass) -> Self {
        Self { reach, ..self }
    }

    const fn edits_documents(self) -> Self {
        Self {
            edits_documents: true,
            ..self
        }
    }

    const fn writes(self, notation: &'static Notation) -> Self {
        Self {
            notation: Some(notation),
            ..self
        }
    }

    const fn cleared_by(self, quick_check: &'static QuickCheck) -> Self {
        Self {
            quick_check: Some(quick_check),
            ..self
        }
    }
}

/// The rules of the stages that match a pattern.
macro_rules! rules_in {
    ($stages:pat) => {{
        let mut rules = Rules::NONE;
        let mut rows = TABLE;
        while let [row, rest @ ..] = rows {
            rules = rules.with(row.rule, matches!(row.stage, $stages));
            rows = rest;
        }
        rules
    }};
}

/// The rules that need the earlier results.
pub(crate) const REFERENCE_RULES: Rules =
    rules_in!(Stage::WholeReference(_) | Stage::PartReference(_));
const NOISE_RULES: Rules = rules_in!(Stage::Noise);
const ALL_RULES: Rules = rules_in!(_);

/// Whether any rule is on that does more than remove noise.
pub(super) fn has_layout_rules(rules: Rules) -> bool {
    rules.has_any(ALL_RULES.without(NOISE_RULES))
}

pub(super) fn active_rows(rules: Rules) -> impl Iterator<Item = &'static Row> + Clone {
    TABLE.iter().filter(move |row| rules.has(row.rule))
}

/// Whether the text has a line in the notation of any active rule.
pub(super) fn has_notation(text: &str, rules: Rules) -> bool {
    let mut tested = None;
    for notation in active_rows(rules).filter_map(|row| row.notation) {
        let is_new = tested.is_none_or(|tested| !std::ptr::eq(tested, notation));
        if is_new && notation.0(text) {
            return true;
        }
        tested = Some(notation);
    }
    false
}

/// The quick checks that together clear a set of rules.
pub(crate) struct QuickChecks(Vec<&'static QuickCheck>);

impl QuickChecks {
    /// `None` if some rule has no quick check.
    pub fn of(rules: Rules) -> Option<Self> {
        let mut checks = active_rows(rules)
            .map(|row| row.quick_check)
            .collect::<Option<Vec<_>>>()?;
        checks.dedup_by(|one, other| std::ptr::eq(*one, *other));
        Some(Self(checks))
    }

    /// Whether no rule can change this result.
    pub fn clear(&self, text: Literal) -> bool {
        !self.0.iter().any(|may_change| may_change.0(text))
    }
}

#[test]
fn each_result_rule_has_one_row() {
    for &rule in Rule::ALL {
        let edits_results =
            rule.target() == crate::rules::Target::Results && rule != Rule::FileGuard;
        let rows = TABLE.iter().filter(|row| row.rule == rule).count();
        assert_eq!(rows, usize::from(edits_results), "{rule}");
    }
}
