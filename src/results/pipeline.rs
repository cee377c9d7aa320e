//! Takes one result through the table's stages. This is the one place that applies the guard.

use super::earlier::Earlier;
use super::guard::{Access, looks_like_file_text};
use super::json_lines::rewrite_json_spans;
use super::table::{self, Row, Stage};
use super::{noise, notes};
use crate::json::{self, Tape};
use crate::limits::MAX_ROUNDS;
use crate::profile::{Guard, ProfileSpec};
use crate::reason::Reason;
use crate::rules::Rules;
use std::borrow::Cow;

/// Fails if the call alone shows that no rule has a use for its result. That saves unescaping it.
///
/// `access` is what the call does with files, or `None` if file text is not guarded.
pub(crate) fn check_access(spec: &ProfileSpec, access: Option<Access>) -> Result<(), Reason> {
    let is_held_back = match spec.guard {
        // File text can still repeat, or be pointed to.
        Guard::Wide => is_file_call(access) && !table::has_layout_rules(spec.rules),
    };
    if is_held_back {
        Err(Reason::FileCall)
    } else {
        Ok(())
    }
}

fn is_file_call(access: Option<Access>) -> bool {
    matches!(access, Some(Access::Search | Access::File))
}

/// Applies the rules, and tells whether the text changed. On an error it has not.
///
/// `earlier` is what references may point to.
pub(crate) fn compact(
    text: &mut Cow<str>,
    spec: &ProfileSpec,
    access: Option<Access>,
    earlier: Option<&Earlier>,
) -> Result<bool, Reason> {
    if text.len() < spec.min_result_bytes {
        return Err(Reason::TooSmall);
    }
    if text.len() > spec.max_result_bytes {
        return Err(Reason::TooLarge);
    }
    check_access(spec, access)?;
    if !table::has_layout_rules(spec.rules) {
        return remove_noise(text, spec.rules, access.is_some());
    }
    let Some(shorter) = lay_out(text, spec.rules, access, earlier)? else {
        return Ok(false);
    };
    *text = Cow::Owned(shorter);
    Ok(true)
}

/// Tells whether the text changed. On an error it has not.
fn remove_noise(text: &mut Cow<str>, rules: Rules, is_guarded: bool) -> Result<bool, Reason> {
    let length = text.len();
    match json::check_and_strip(text) {
        Some(checked) => noise::tidy_json(text, checked, rules),
        None if is_guarded && looks_like_file_text(text) => return Err(Reason::FileText),
        None => noise::tidy_text(text, rules)?,
    }
    Ok(text.len() < length)
}

/// The shorter text, or `None` if nothing changes.
fn lay_out(
    original: &str,
    rules: Rules,
    access: Option<Access>,
    earlier: Option<&Earlier>,
) -> Result<Option<String>, Reason> {
    let mut text = Cow::Borrowed(original);
    let (held_back, protection) = match access {
        Some(access @ (Access::Search | Access::File)) => (Some(Reason::FileCall), access),
        _ => match settle(&mut text, rules, access.is_some())? {
            Some(reason) => (Some(reason), Access::File),
            None => (None, Access::None),
        },
    };
    let rows = table::active_rows(rules).filter(|row| protection <= row.reach);
    if !table::has_notation(&text, rules)
        && let Some(noted) = write_notes(&text, rows, earlier)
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
fn settle(text: &mut Cow<str>, rules: Rules, is_guarded: bool) -> Result<Option<Reason>, Reason> {
    let mut tape = Tape::default();
    for round in 0..MAX_ROUNDS {
        if table::has_notation(text, rules) {
            return Ok(None);
        }
        let had_noise = match remove_noise(text, rules, is_guarded) {
            Ok(changed) => changed,
            Err(reason) if round == 0 && reason != Reason::FileText => return Err(reason),
            Err(reason) => return Ok(Some(reason)),
        };
        let is_one_json_line = || text.starts_with(['{', '[']) && !text.contains('\n');
        // Without its trailing blanks, a line may look like a note or like a diff's.
        if had_noise && !is_one_json_line() {
            continue;
        }
        match step(text, rules, &mut tape) {
            Some(shorter) => *text = Cow::Owned(shorter),
            None => return Ok(None),
        }
    }
    Err(Reason::TooDeep)
}

/// What the first rule that finds something to do makes of the text.
fn step(text: &str, rules: Rules, tape: &mut Tape) -> Option<String> {
    let mut has_tried_json = false;
    table::active_rows(rules).find_map(|row| match row.stage {
        Stage::Unwrap(apply) | Stage::Lift(apply) => if_shorter(text, apply(text, tape)),
        // The rules of this stage share one search for JSON.
        Stage::Json(_) if !has_tried_json => {
            has_tried_json = true;
            rewrite_json_spans(text, |json| step_in_json(json, rules, tape)).ok()?
        }
        _ => None,
    })
}

fn step_in_json(json: &str, rules: Rules, tape: &mut Tape) -> Option<String> {
    let value = tape.parse(json).ok()?;
    table::active_rows(rules).find_map(|row| match row.stage {
        Stage::Json(apply) => if_shorter(json, apply(value)),
        _ => None,
    })
}

fn if_shorter(old: &str, new: Option<String>) -> Option<String> {
    new.filter(|new| new.len() < old.len())
}

/// The stages that run once. References are tried last too, since the earlier results were sent
/// with their own notes.
fn write_notes(
    text: &str,
    rows: impl Iterator<Item = &'static Row> + Clone,
    earlier: Option<&Earlier>,
) -> Option<String> {
    let refer_whole = |text: &str| {
        rows.clone().find_map(|row| match row.stage {
            Stage::WholeReference(refer) => refer(text, earlier?),
            _ => None,
        })
    };
    let refer_parts = |text: &str| {
        rows.clone().find_map(|row| match row.stage {
            Stage::PartReference(refer) => refer(text, earlier?),
            _ => None,
        })
    };
    if let Some(reference) = refer_whole(text) {
        return Some(reference);
    }
    let line_rules = rows.clone().filter_map(|row| match row.stage {
        Stage::Lines(rule) => Some(rule),
        _ => None,
    });
    match notes::apply(text, &line_rules.collect::<Vec<_>>()) {
        Some(noted) => refer_whole(&noted)
            .or_else(|| refer_parts(&noted))
            .or(Some(noted)),
        None => refer_parts(text),
    }
}
