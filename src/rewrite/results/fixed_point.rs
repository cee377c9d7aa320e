//! The stages that repeat until a text is at a fixed point: no rule changes it any more.

use super::context::ResultContext;
use super::guard::{
    Classed, LineClass, Opened, TextClass, is_json_with_header, whitespace_matters,
};
use super::json_lines::rewrite_json_spans;
use super::noise::{self, Tidied};
use super::notes;
use super::rules::lifted_output;
use super::table::{self, ANNOTATING_RULES, LAYOUT_RULES, Stage};
use crate::base::limits::MAX_ROUNDS;
use crate::base::reason::Reason;
use crate::json::{self, Tape};
use crate::settings::rules::{Rule, Rules};
use std::borrow::Cow;

pub(super) enum FixedPoint {
    /// No further rule may run.
    Final,
    /// A wrapper with its text under it.
    Lifted,
    As(TextClass),
}

/// Applies rules until none does anything, since one can uncover work for another. What a rule other
/// than those for noise gives is a new text, and is classed as one.
pub(super) fn run_to_fixed_point(
    text: &mut Cow<str>,
    context: ResultContext,
) -> Result<FixedPoint, Reason> {
    let all_rules = context.spec.rules;
    for round in 0..MAX_ROUNDS {
        // Such a text has been rewritten already, or would be ambiguous afterwards.
        if all_rules.has_any(ANNOTATING_RULES) && notes::has_any_note(text) {
            return Ok(FixedPoint::Final);
        }
        if all_rules.has(Rule::LiftedOutput)
            && !context.is_declared
            && lifted_output::split(text).is_some()
        {
            return Ok(FixedPoint::Lifted);
        }
        let Classed { class, json } = context.classify(text)?;
        let rules = context.rules_for(class);
        let is_json = json.is_some();
        let tidied = match noise::tidy(text, json, rules, context) {
            Ok(tidied) => tidied,
            Err(reason) if round == 0 => return Err(reason),
            Err(_) => return Ok(FixedPoint::Final),
        };
        if !rules.has_any(LAYOUT_RULES) && tidied == Tidied::Done {
            return Ok(FixedPoint::As(class));
        }
        let round = Round {
            text,
            class,
            rules,
            is_json,
            context,
        };
        match round.step() {
            Some(shorter) => *text = Cow::Owned(shorter),
            None if tidied == Tidied::Done => return Ok(FixedPoint::As(class)),
            None => {}
        }
    }
    Err(Reason::TooDeep)
}

struct Round<'r> {
    text: &'r str,
    class: TextClass,
    /// Those that reach the class.
    rules: Rules,
    is_json: bool,
    context: ResultContext<'r>,
}

impl Round<'_> {
    /// What the first rule that finds something to do makes of the text.
    fn step(&self) -> Option<String> {
        let text = self.text;
        let mut has_tried_json = false;
        table::rows(self.rules).find_map(|row| {
            let changed = match row.stage {
                Stage::Unwrap(open) => self.if_allowed(open(text, &mut Tape::default())?),
                Stage::Strip(apply) => apply(text),
                // The rules of this stage share one search for JSON.
                Stage::Json(_) if !has_tried_json => {
                    has_tried_json = true;
                    self.step_in_all_json()
                }
                Stage::Lift(lift) if self.may_lift() => {
                    self.if_allowed(lift(text, &mut Tape::default())?)
                }
                _ => None,
            };
            changed.filter(|changed| changed.len() < text.len())
        })
    }

    fn if_allowed(&self, opened: Opened) -> Option<String> {
        let call = self.context.call.unwrap_or_default();
        call.may_open(self.class, self.text, opened.wrapper)
            .then_some(opened.text)
    }

    /// Only in free text may a wrapper follow other lines.
    fn may_lift(&self) -> bool {
        let ends_in_source = || self.context.line_runs(self.text).last_class() != LineClass::Free;
        match self.class {
            _ if self.is_json => true,
            TextClass::Free => {
                self.text.trim_ascii_end().ends_with(['}', ']']) && !ends_in_source()
            }
            _ => self.text.trim_ascii_start().starts_with(['{', '[']) && json::is_json(self.text),
        }
    }

    fn step_in_all_json(&self) -> Option<String> {
        let text = self.text;
        let tape = &mut Tape::default();
        if self.is_json && text.trim_ascii().len() == text.len() {
            return self.step_in_json(text, tape);
        }
        let mut change =
            |lines| rewrite_json_spans(lines, |json| self.step_in_json(json, tape)).ok()?;
        if self.is_json {
            return change(text);
        }
        if !is_json_with_header(text) || whitespace_matters(text) {
            return None;
        }
        self.context
            .line_runs(text)
            .rewrite(LineClass::Free, change)
    }

    fn step_in_json(&self, json: &str, tape: &mut Tape) -> Option<String> {
        let value = tape.parse_bounded(json).ok()?;
        table::rows(self.rules).find_map(|row| match row.stage {
            Stage::Json(apply) => apply(value).filter(|shorter| shorter.len() < json.len()),
            _ => None,
        })
    }
}
