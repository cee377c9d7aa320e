//! The result rules, in the order in which they are tried, each with the texts that it reaches.

use super::earlier::Earlier;
use super::guard::TextClass::{self, *};
use super::guard::{LineRuns, Opened};
use super::notes::LineRule;
use super::prefilter::Prefilter;
use super::rules::*;
use crate::json::{Tape, Value};
use crate::settings::rules::{Rule, Rules};

pub(super) struct Row {
    pub rule: Rule,
    pub stage: Stage,
    /// The texts that the rule may change.
    reach: &'static [TextClass],
    /// JSON stays JSON with the same keys and types, so the rule runs under `keep_shape` too.
    keeps_shape: bool,
    /// What shows, in a result that is still escaped, that the rule has nothing to do.
    ruled_out_by: Option<Prefilter>,
}

/// When a rule runs, with its function. The stages up to `Lift` repeat until none changes the text.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// One of the rules that share the scan in `noise`.
    Noise,
    /// Takes a wrapper off the whole text.
    Unwrap(fn(&str, &mut Tape) -> Option<Opened>),
    /// Takes something out of all lines, source lines too.
    Strip(fn(&str) -> Option<String>),
    /// Rewrites each JSON value that fills whole lines.
    Json(fn(Value) -> Option<String>),
    /// Turns JSON into plain text, once the rules for JSON are done with it.
    Lift(fn(&str, &mut Tape) -> Option<Opened>),
    /// Writes one note for the whole text.
    Layout(fn(&LineRuns) -> Option<String>),
    /// Writes a note for some lines.
    Lines(LineRule),
    /// Writes a reference for the whole text.
    WholeReference(fn(&str, &Earlier) -> Option<String>),
    /// Writes references for parts of the text.
    PartReference(fn(&LineRuns, &Earlier) -> Option<String>),
}

const ANY_JSON: &[TextClass] = &[Free, Record, Declared];
const RECORDS: &[TextClass] = &[Free, Record];
const LOGS: &[TextClass] = &[Free, Output];

#[rustfmt::skip]
static TABLE: &[Row] = &[
    Row::new(Rule::JsonWhitespace, Stage::Noise, ANY_JSON).keeps_shape().ruled_out_by(Prefilter::Noise),
    Row::new(Rule::UnicodeEscapes, Stage::Noise, ANY_JSON).keeps_shape().ruled_out_by(Prefilter::Noise),
    Row::new(Rule::JsonInText, Stage::Noise, &[Free]).ruled_out_by(Prefilter::Noise),
    Row::new(Rule::TrailingBlanks, Stage::Noise, &[Free]).ruled_out_by(Prefilter::Noise),

    Row::new(Rule::TextWrappers, Stage::Unwrap(text_wrappers::open), &[Free, Record, Output, Matches, Page, View, File])
        .ruled_out_by(Prefilter::Layout),
    Row::new(Rule::TerminalCodes, Stage::Strip(terminal_codes::strip), LOGS).ruled_out_by(Prefilter::Layout),
    Row::new(Rule::GutterPadding, Stage::Strip(gutter_padding::strip), &[View]).ruled_out_by(Prefilter::Layout),

    Row::new(Rule::DerivedColumns, Stage::Json(derived_columns::tabulate), RECORDS),
    Row::new(Rule::Tables, Stage::Json(tables::tabulate), RECORDS),
    Row::new(Rule::LiftedOutput, Stage::Lift(lifted_output::lift), &[Free, Record, Output, Matches, View, File])
        .ruled_out_by(Prefilter::Layout),

    Row::new(Rule::Indentation, Stage::Layout(indentation::shorten), &[Free]),
    // The path before a match is not the file's text.
    Row::new(Rule::GroupedLines, Stage::Lines(grouped_lines::group), &[Free, Output, Matches]),
    Row::new(Rule::LinePrefixes, Stage::Lines(line_prefixes::state_once), LOGS),
    Row::new(Rule::RepeatedResults, Stage::WholeReference(repeated_results::refer), LOGS),
    Row::new(Rule::ChangesOnly, Stage::PartReference(changes_only::refer), LOGS),
];

impl Row {
    const fn new(rule: Rule, stage: Stage, reach: &'static [TextClass]) -> Self {
        Self {
            rule,
            stage,
            reach,
            keeps_shape: false,
            ruled_out_by: None,
        }
    }

    const fn keeps_shape(self) -> Self {
        Self {
            keeps_shape: true,
            ..self
        }
    }

    const fn ruled_out_by(self, prefilter: Prefilter) -> Self {
        Self {
            ruled_out_by: Some(prefilter),
            ..self
        }
    }
}

/// The rules of the rows that match a pattern, or whose stages do.
macro_rules! rules_in {
    (rows $rows:pat) => {{
        let mut rules = Rules::NONE;
        let mut rows = TABLE;
        while let [row, rest @ ..] = rows {
            rules = rules.with(row.rule, matches!(row, $rows));
            rows = rest;
        }
        rules
    }};
    ($stages:pat) => {
        rules_in!(rows Row { stage: $stages, .. })
    };
}

/// The rules that need the earlier results.
pub(crate) const REFERENCE_RULES: Rules =
    rules_in!(Stage::WholeReference(_) | Stage::PartReference(_));
/// The rules that write a note in brackets.
pub(super) const ANNOTATING_RULES: Rules =
    REFERENCE_RULES.with_all(rules_in!(Stage::Layout(_) | Stage::Lines(_)));
/// The rules that do more than remove noise.
pub(super) const LAYOUT_RULES: Rules = rules_in!(_).without(rules_in!(Stage::Noise));
pub(super) const SHAPE_KEEPING_RULES: Rules = rules_in!(rows Row { keeps_shape: true, .. });

/// For each class, the rules that reach it.
static REACHING: [Rules; TextClass::COUNT] = {
    let mut reaching = [Rules::NONE; TextClass::COUNT];
    let mut rows = TABLE;
    while let [row, later_rows @ ..] = rows {
        let mut classes = row.reach;
        while let [class, later_classes @ ..] = classes {
            reaching[*class as usize] = reaching[*class as usize].with(row.rule, true);
            classes = later_classes;
        }
        rows = later_rows;
    }
    reaching
};

/// Those of the rules that may change such a text.
pub(super) fn reaching(rules: Rules, class: TextClass) -> Rules {
    rules.only(REACHING[class as usize])
}

pub(super) fn rows(rules: Rules) -> impl Iterator<Item = &'static Row> + Clone {
    TABLE.iter().filter(move |row| rules.has(row.rule))
}

/// The prefilter that can rule out all these rules for a result. `None` if some rule has none.
pub(crate) fn prefilter_for(rules: Rules) -> Option<Prefilter> {
    rows(rules).try_fold(Prefilter::Noise, |widest, row| {
        Some(widest.max(row.ruled_out_by?))
    })
}

#[test]
fn each_result_rule_has_one_row() {
    for &rule in Rule::ALL {
        let edits_results =
            rule.target() == crate::settings::rules::Target::Results && rule != Rule::FileGuard;
        let rows = TABLE.iter().filter(|row| row.rule == rule).count();
        assert_eq!(rows, usize::from(edits_results), "{rule}");
    }
}
