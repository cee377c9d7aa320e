//! The result rules, in the order in which they are tried.

use super::earlier::Earlier;
use super::glance::Glance;
use super::guard::Stretches;
use super::notes::{self, LineRule};
use super::rules::*;
use crate::json::{self, Tape, Value};
use crate::rules::{Rule, Rules};

/// What the guard takes a text for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextClass {
    Free,
    /// JSON whose strings may be quoted or written back, and so must keep their characters.
    Record,
    /// A text that may be written back.
    Page,
    /// Paths, each maybe with a line of its file.
    Matches,
    File,
}

use TextClass::*;

pub(super) struct Row {
    pub rule: Rule,
    pub stage: Stage,
    /// The texts that the rule may change.
    pub reach: &'static [TextClass],
    /// A later rule that does all that this one does. If that is on, this one does not run.
    superseded_by: Option<Rule>,
    /// A text with a line in this notation has been rewritten already, or would be ambiguous
    /// afterwards. So it is left as it is.
    notation: Option<&'static Notation>,
    /// What shows, in a result that is still escaped, that the rule has nothing to do.
    cleared_by: Option<Glance>,
    /// Tells without parsing whether a rule for JSON may find something in a text.
    pub may_find: fn(&str) -> bool,
}

pub(super) type TextRule = fn(&str, &mut Tape) -> Option<String>;

/// When a rule runs, with its function. The stages up to `Lift` repeat until the text has settled.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// One of the rules that share the scan in `noise`.
    Noise,
    /// Takes something off the whole text.
    Unwrap(TextRule),
    /// Changes the line numbers of a file view.
    Gutter(fn(&str) -> Option<String>),
    /// Takes whitespace out of plain text, where it is no fact and outside source lines.
    Spacing(fn(&str) -> Option<String>),
    /// Rewrites each JSON value that fills whole lines.
    Json(fn(Value) -> Option<String>),
    /// Turns JSON into plain text, once the rules for JSON are done with it.
    Lift(TextRule),
    /// Writes one note for the whole text.
    Layout(fn(&Stretches) -> Option<String>),
    /// Writes a note for some lines.
    Lines(LineRule),
    /// Writes a reference for the whole text.
    WholeReference(fn(&str, &Earlier) -> Option<String>),
    /// Writes references for parts of the text.
    PartReference(fn(&Stretches, &Earlier) -> Option<String>),
    /// Writes references to the text's own lines.
    InnerReference(fn(&Stretches) -> Option<String>),
}

/// Tells whether a text has a line like those that some rules write.
struct Notation(fn(&str) -> bool);

/// The four notes of `dense` are one group: a rule that writes one stops at any of them.
static FIRST_NOTES: Notation = Notation(notes::has_first_note);
/// Those four, and the notes that `dense-2` adds.
static ALL_NOTES: Notation = Notation(notes::has_any_note);
static LIFTED: Notation = Notation(lifted_text::is_lifted);
static NOTATIONS: [&Notation; 3] = [&FIRST_NOTES, &ALL_NOTES, &LIFTED];

const ANY_TEXT: &[TextClass] = &[Free, Record, Page, Matches, File];

#[rustfmt::skip]
static TABLE: &[Row] = &[
    Row::new(Rule::JsonWhitespace, Stage::Noise).cleared_by(Glance::Noise),
    Row::new(Rule::JsonInText, Stage::Noise).cleared_by(Glance::Noise),
    Row::new(Rule::UnicodeEscapes, Stage::Noise).cleared_by(Glance::Noise),
    Row::new(Rule::TrailingBlanks, Stage::Noise).cleared_by(Glance::Noise),

    Row::new(Rule::Envelopes, Stage::Unwrap(envelopes::open))
        .reaches(&[Free, Record, Page]).superseded_by(Rule::TextWrappers),
    Row::new(Rule::TextWrappers, Stage::Unwrap(text_wrappers::open))
        .reaches(ANY_TEXT).cleared_by(Glance::Layout),
    Row::new(Rule::TerminalColour, Stage::Unwrap(terminal_colour::strip))
        .superseded_by(Rule::TerminalCodes),
    Row::new(Rule::TerminalCodes, Stage::Unwrap(terminal_codes::strip))
        .cleared_by(Glance::Layout),
    Row::new(Rule::GutterPadding, Stage::Gutter(gutter_padding::strip))
        .reaches(&[Free, File]).cleared_by(Glance::Layout),
    Row::new(Rule::LabelledJson, Stage::Spacing(labelled_json::strip))
        .cleared_by(Glance::Layout),
    Row::new(Rule::PythonValues, Stage::Spacing(python_values::to_json)),
    Row::new(Rule::LongRules, Stage::Spacing(long_rules::shorten)).cleared_by(Glance::Layout),
    Row::new(Rule::ColumnPadding, Stage::Spacing(column_padding::strip)),

    Row::new(Rule::AsciiEscapes, Stage::Json(ascii_escapes::write_out))
        .reaches(&[Free, Record]).only_if(json::has_optional_escape).cleared_by(Glance::Layout),
    Row::new(Rule::NestedJson, Stage::Json(nested_json::unquote))
        .only_if(json_in_strings::may_be_in),
    Row::new(Rule::JsonInStrings, Stage::Json(json_in_strings::strip))
        .only_if(json_in_strings::may_be_in).cleared_by(Glance::Layout),
    Row::new(Rule::DerivedColumns, Stage::Json(derived_columns::tabulate))
        .reaches(&[Free, Record]),
    Row::new(Rule::Tables, Stage::Json(tables::tabulate)).reaches(&[Free, Record]),
    Row::new(Rule::LiftedText, Stage::Lift(lifted_text::lift))
        .reaches(&[Free, Record]).writes(&LIFTED).superseded_by(Rule::LiftedOutput),
    Row::new(Rule::LiftedOutput, Stage::Lift(lifted_output::lift))
        .reaches(&[Free, Record, File]).cleared_by(Glance::Layout),

    Row::new(Rule::Indentation, Stage::Layout(indentation::shorten)).writes(&ALL_NOTES),
    Row::new(Rule::RepeatedLines, Stage::Lines(repeated_lines::count)).writes(&FIRST_NOTES),
    // The path before a match is not the file's text.
    Row::new(Rule::GroupedLines, Stage::Lines(grouped_lines::group))
        .reaches(&[Free, Matches]).writes(&ALL_NOTES),
    Row::new(Rule::LinePrefixes, Stage::Lines(line_prefixes::state_once)).writes(&ALL_NOTES),
    Row::new(Rule::PathPrefixes, Stage::Lines(path_prefixes::state_once))
        .reaches(&[Free, Matches]).writes(&FIRST_NOTES),
    Row::new(Rule::RepeatedResults, Stage::WholeReference(repeated_results::refer))
        .writes(&FIRST_NOTES),
    Row::new(Rule::RepeatedPassages, Stage::PartReference(repeated_passages::refer))
        .writes(&FIRST_NOTES).superseded_by(Rule::ChangesOnly),
    Row::new(Rule::ChangesOnly, Stage::PartReference(changes_only::refer)).writes(&ALL_NOTES),
    Row::new(Rule::InnerRepeats, Stage::InnerReference(inner_repeats::refer)).writes(&ALL_NOTES),
];

impl Row {
    const fn new(rule: Rule, stage: Stage) -> Self {
        Self {
            rule,
            stage,
            reach: &[Free],
            superseded_by: None,
            notation: None,
            cleared_by: None,
            may_find: |_| true,
        }
    }

    const fn reaches(self, reach: &'static [TextClass]) -> Self {
        Self { reach, ..self }
    }

    const fn superseded_by(self, rule: Rule) -> Self {
        Self {
            superseded_by: Some(rule),
            ..self
        }
    }

    const fn writes(self, notation: &'static Notation) -> Self {
        Self {
            notation: Some(notation),
            ..self
        }
    }

    const fn only_if(self, may_find: fn(&str) -> bool) -> Self {
        Self { may_find, ..self }
    }

    const fn cleared_by(self, glance: Glance) -> Self {
        Self {
            cleared_by: Some(glance),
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
const NOISE_RULES: Rules = rules_in!(Stage::Noise);
const RULES_WITH_NOTATION: Rules = rules_in!(rows Row { notation: Some(_), .. });
const ALL_RULES: Rules = rules_in!(_);

/// Whether any rule is on that does more than remove noise.
pub(super) fn has_layout_rules(rules: Rules) -> bool {
    rules.has_any(ALL_RULES.without(NOISE_RULES))
}

/// Whether any rule is on that writes notes for lines.
pub(super) fn writes_notes(rules: Rules) -> bool {
    const NOTING_RULES: Rules = rules_in!(
        Stage::Layout(_) | Stage::Lines(_) | Stage::PartReference(_) | Stage::InnerReference(_)
    );
    rules.has_any(NOTING_RULES)
}

pub(super) fn active_rows(rules: Rules) -> impl Iterator<Item = &'static Row> + Clone {
    TABLE.iter().filter(move |row| {
        rules.has(row.rule) && !row.superseded_by.is_some_and(|later| rules.has(later))
    })
}

/// The active rows that may change such a text.
pub(super) fn rows_for(
    rules: Rules,
    class: TextClass,
) -> impl Iterator<Item = &'static Row> + Clone {
    active_rows(rules).filter(move |row| row.reach.contains(&class))
}

/// Whether the text has a line in the notation of any active rule.
pub(super) fn has_notation(text: &str, rules: Rules) -> bool {
    let is_on = |notation: &Notation| {
        active_rows(rules).any(|row| row.notation.is_some_and(|own| std::ptr::eq(own, notation)))
    };
    rules.has_any(RULES_WITH_NOTATION)
        && NOTATIONS
            .iter()
            .any(|notation| is_on(notation) && notation.0(text))
}

/// The glance that clears a result of all these rules. `None` if some rule has none.
pub(crate) fn glance_for(rules: Rules) -> Option<Glance> {
    active_rows(rules).try_fold(Glance::Noise, |widest, row| {
        Some(widest.max(row.cleared_by?))
    })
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
