//! Takes one result through the table's stages. This is the one place that applies the guard.

use super::context::ResultContext;
use super::guard::{Access, LineClass, Stretches, looks_like_file_text};
use super::json_lines::rewrite_json_spans;
use super::noise::{self, Tidied};
use super::table::{self, Row, Stage};
use super::{facts, notes};
use crate::json::{self, Tape};
use crate::limits::MAX_ROUNDS;
use crate::profile::{Guard, ProfileSpec};
use crate::reason::Reason;
use std::borrow::Cow;

/// Fails if the call alone shows that no rule may change its result. That saves unescaping it.
pub(crate) fn check_access(spec: &ProfileSpec, access: Option<Access>) -> Result<(), Reason> {
    let is_held_back = match (spec.guard, access) {
        (Guard::Wide, Some(Access::File)) => true,
        (Guard::Wide, Some(Access::Run)) => !spec.rules.has_any(table::REFERENCE_RULES),
        (Guard::Wide, Some(Access::Search)) => {
            !table::active_rows(spec.rules).any(|row| row.reach >= LineClass::Match)
        }
        _ => false,
    };
    if is_held_back {
        Err(Reason::FileCall)
    } else {
        Ok(())
    }
}

/// Applies the rules, and tells whether the text changed. On an error it has not.
pub(crate) fn compact(text: &mut Cow<str>, context: ResultContext) -> Result<bool, Reason> {
    let spec = context.spec;
    if text.len() < spec.min_result_bytes {
        return Err(Reason::TooSmall);
    }
    if text.len() > spec.max_result_bytes {
        return Err(Reason::TooLarge);
    }
    check_access(spec, context.access)?;
    let length = text.len();
    if context.is_declared && spec.keeps_facts {
        tidy_declared(text, context)?;
    } else if !table::has_layout_rules(spec.rules) {
        remove_all_noise(text, context)?;
    } else if let Some(shorter) = lay_out(text, context)? {
        *text = Cow::Owned(shorter);
    }
    Ok(text.len() < length)
}

/// A result with an output schema keeps its value.
fn tidy_declared(text: &mut Cow<str>, context: ResultContext) -> Result<(), Reason> {
    if matches!(context.access, Some(Access::Search | Access::Run)) {
        return Err(Reason::FileCall);
    }
    let checked = json::check_and_strip(text).ok_or(Reason::Structured)?;
    noise::tidy_json(text, checked, context.spec.rules);
    Ok(())
}

/// On an error the text has not changed.
fn remove_noise(text: &mut Cow<str>, context: ResultContext) -> Result<Tidied, Reason> {
    if let Some(checked) = json::check_and_strip(text) {
        noise::tidy_json(text, checked, context.spec.rules);
        return Ok(Tidied::Json);
    }
    if context.access == Some(Access::Document) {
        return Err(Reason::FileCall);
    }
    if context.access.is_some() && looks_like_file_text(text) {
        return Err(Reason::FileText);
    }
    noise::tidy_text(text, context)
}

/// A line that was held back may be free once its neighbours have changed.
fn remove_all_noise(text: &mut Cow<str>, context: ResultContext) -> Result<(), Reason> {
    let mut tidied = remove_noise(text, context)?;
    for _ in 1..MAX_ROUNDS {
        if tidied != Tidied::SomeLines {
            break;
        }
        tidied = remove_noise(text, context).unwrap_or(Tidied::Nothing);
    }
    Ok(())
}

/// The shorter text, or `None` if nothing changes.
fn lay_out(original: &str, context: ResultContext) -> Result<Option<String>, Reason> {
    if context.access == Some(Access::Run) {
        let is_held_back =
            looks_like_file_text(original) || table::has_notation(original, context.spec.rules);
        let reference = if is_held_back {
            None
        } else {
            refer_whole(original, context)
        };
        return reference.map(Some).ok_or(Reason::FileCall);
    }
    let mut text = Cow::Borrowed(original);
    let is_search = context.access == Some(Access::Search);
    let held_back = if is_search {
        Some(Reason::FileCall)
    } else {
        settle(&mut text, context)?
    };
    let takes_notes =
        (is_search || held_back.is_none()) && context.access != Some(Access::Document);
    if takes_notes
        && !table::has_notation(&text, context.spec.rules)
        && let Some(noted) = write_notes(&text, context)
    {
        return Ok(Some(noted));
    }
    match (text, held_back) {
        (Cow::Owned(text), _) => Ok(Some(text)),
        (Cow::Borrowed(_), Some(reason)) => Err(reason),
        (Cow::Borrowed(_), None) => Ok(None),
    }
}

/// Applies rules until none does anything, since one can uncover work for another. It stops at
/// file text, and gives the reason.
fn settle(text: &mut Cow<str>, context: ResultContext) -> Result<Option<Reason>, Reason> {
    for round in 0..MAX_ROUNDS {
        if table::has_notation(text, context.spec.rules) {
            return Ok(None);
        }
        match remove_noise(text, context) {
            // Without its trailing blanks, a line may look like a note or like a diff's.
            Ok(Tidied::AllLines | Tidied::SomeLines) => continue,
            Ok(Tidied::Json | Tidied::Nothing) => {}
            Err(Reason::TooDeep) if round == 0 => return Err(Reason::TooDeep),
            // Python prints an envelope as text.
            Err(Reason::FileCall) => {
                match step(text, context, |stage| matches!(stage, Stage::Unwrap(_))) {
                    Some(opened) => {
                        *text = Cow::Owned(opened);
                        continue;
                    }
                    None => return Ok(Some(Reason::FileCall)),
                }
            }
            Err(reason) => return Ok(Some(reason)),
        }
        match step(text, context, |_| true) {
            Some(shorter) => *text = Cow::Owned(shorter),
            None => return Ok(None),
        }
    }
    Err(Reason::TooDeep)
}

/// The rows that are on, and that the call allows.
fn rows(context: ResultContext) -> impl Iterator<Item = &'static Row> + Clone {
    let is_document = context.access == Some(Access::Document);
    table::active_rows(context.spec.rules).filter(move |row| row.edits_documents || !is_document)
}

/// What the first rule that finds something to do makes of the text.
fn step(text: &str, context: ResultContext, is_tried: fn(Stage) -> bool) -> Option<String> {
    let tape = &mut Tape::default();
    let mut has_tried_json = false;
    rows(context)
        .filter(|row| is_tried(row.stage))
        .find_map(|row| match row.stage {
            Stage::Unwrap(apply) | Stage::Lift(apply) => if_shorter(text, apply(text, tape)),
            // The rules of this stage share one search for JSON.
            Stage::Json(_) if !has_tried_json => {
                has_tried_json = true;
                let mut in_lines = |lines: &str| {
                    rewrite_json_spans(lines, |json| step_in_json(json, context, tape)).ok()?
                };
                let changed = in_lines(text)?;
                if json::check_and_strip(text).is_some() {
                    return Some(changed);
                }
                drop(changed);
                if facts::whitespace_matters(text) {
                    None
                } else {
                    context.stretches(text).rewrite(LineClass::Free, in_lines)
                }
            }
            _ => None,
        })
}

fn step_in_json(json: &str, context: ResultContext, tape: &mut Tape) -> Option<String> {
    let value = tape.parse_frugally(json).ok()?;
    rows(context).find_map(|row| match row.stage {
        Stage::Json(apply) => if_shorter(json, apply(value)),
        _ => None,
    })
}

fn if_shorter(old: &str, new: Option<String>) -> Option<String> {
    new.filter(|new| new.len() < old.len())
}

/// The stages that run once. References are tried last too, since the earlier results were sent
/// with their own notes.
fn write_notes(text: &str, context: ResultContext) -> Option<String> {
    if context.access == Some(Access::Search) {
        return note_lines(&Stretches::whole(text, LineClass::Match), text, context);
    }
    let refer_parts = |stretches: &Stretches| {
        rows(context).find_map(|row| match (row.stage, context.earlier?) {
            (Stage::PartReference(refer), earlier) => refer(stretches, earlier),
            _ => None,
        })
    };
    if let Some(reference) = refer_whole(text, context) {
        return Some(reference);
    }
    if !notes::takes_notes(text) || !text.contains('\n') {
        return None;
    }
    let stretches = context.stretches(text);
    let Some(noted) = note_lines(&stretches, text, context) else {
        return refer_parts(&stretches);
    };
    if let Some(reference) = refer_whole(&noted, context) {
        return Some(reference);
    }
    refer_parts(&context.stretches(&noted)).or(Some(noted))
}

fn refer_whole(text: &str, context: ResultContext) -> Option<String> {
    rows(context).find_map(|row| match row.stage {
        Stage::WholeReference(refer) => refer(text, context.earlier?),
        _ => None,
    })
}

fn note_lines(stretches: &Stretches, text: &str, context: ResultContext) -> Option<String> {
    let rules_for = |class: LineClass| -> Vec<_> {
        let rule = |row: &Row| match row.stage {
            Stage::Lines(rule) if row.reach >= class => Some(rule),
            _ => None,
        };
        rows(context).filter_map(rule).collect()
    };
    let (for_free, for_matches) = (rules_for(LineClass::Free), rules_for(LineClass::Match));
    if !notes::takes_notes(text) {
        return None;
    }
    stretches.rewrite_each(|lines, class| match class {
        LineClass::Free if !for_free.is_empty() => notes::apply(lines, &for_free),
        LineClass::Match if !for_matches.is_empty() => notes::apply(lines, &for_matches),
        _ => None,
    })
}
