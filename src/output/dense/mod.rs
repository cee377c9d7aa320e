//! The rules that give a result a shorter layout.
//!
//! No rule mixes its notation with a tool's own text that looks the same: such a text is left as it is.

mod colour;
mod earlier;
mod envelope;
mod lift;
mod lines;
mod nested;
mod python;
mod table;

pub(crate) use earlier::{Earlier, Source};

use super::Access;
use super::json_lines::rewrite_json_spans;
use super::noise::{remove_noise, replace};
use crate::json::{Kind, Tape, Value};
use crate::limits::MAX_ROUNDS;
use crate::reason::Reason;
use crate::rules::{Rule, Rules};
use std::borrow::Cow;

pub(crate) const REFERENCE_RULES: Rules =
    Rules::of(&[Rule::RepeatedResults, Rule::RepeatedPassages]);
const LINE_RULES: Rules =
    Rules::of(&[Rule::RepeatedLines, Rule::PathPrefixes]).and(REFERENCE_RULES);
pub(crate) const RULES: Rules = Rules::of(&[
    Rule::Envelopes,
    Rule::TerminalColour,
    Rule::NestedJson,
    Rule::Tables,
    Rule::LiftedText,
])
.and(LINE_RULES);

/// The shorter text, or `None` if nothing changes. `earlier` is what references may point to.
pub(super) fn compact(
    original: &str,
    rules: Rules,
    guard: Option<Access>,
    earlier: Option<&Earlier>,
) -> Result<Option<String>, Reason> {
    let mut text = Cow::Borrowed(original);
    let file_reason = match guard {
        Some(Access::File | Access::Search) => Some(Reason::FileCall),
        _ => settle(&mut text, rules, guard.is_some())?,
    };
    if !has_notation(&text, rules) {
        let (line_rules, passages) = match (file_reason, guard) {
            (None, _) => (rules, earlier.filter(|_| rules.has(Rule::RepeatedPassages))),
            // The path before a match is not the file's text.
            (_, Some(Access::Search)) => (rules.only(Rule::PathPrefixes), None),
            _ => (Rules::default(), None),
        };
        let whole = |text: &str| {
            earlier
                .filter(|_| rules.has(Rule::RepeatedResults))?
                .same_result(text)
        };
        // References come last, since the earlier results were sent with their own notes.
        let shorter = whole(&text).or_else(|| {
            let noted = lines::shorten(&text, line_rules);
            noted
                .as_deref()
                .and_then(whole)
                .or_else(|| passages?.refer(noted.as_deref().unwrap_or(&text)))
                .or(noted)
        });
        replace(&mut text, shorter);
    }
    match text {
        Cow::Owned(text) => Ok(Some(text)),
        Cow::Borrowed(_) => file_reason.map_or(Ok(None), Err),
    }
}

/// A text with a line like ours has been through here, or would be ambiguous afterwards.
fn has_notation(text: &str, rules: Rules) -> bool {
    rules.has_any(LINE_RULES) && lines::has_notation(text)
}

/// Applies rules until none does anything, since one can uncover work for another. Stops at file text, and
/// says so.
fn settle(text: &mut Cow<str>, rules: Rules, guarded: bool) -> Result<Option<Reason>, Reason> {
    let mut tape = Tape::default();
    for round in 0..MAX_ROUNDS {
        if has_notation(text, rules) {
            return Ok(None);
        }
        match remove_noise(text, rules, guarded) {
            Err(reason) if round == 0 && reason != Reason::FileText => return Err(reason),
            Err(reason) => return Ok(Some(reason)),
            // Without its trailing blanks, a line may look like ours or like a diff's.
            Ok(true) if !text.starts_with(['{', '[']) || text.contains('\n') => continue,
            Ok(_) => {}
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
    let shorter = |old: &str, new: Option<String>| new.filter(|new| new.len() < old.len());
    let attempt = |rule, apply: &mut dyn FnMut() -> Option<String>| {
        shorter(text, rules.has(rule).then(apply)?)
    };
    let in_json = |json: &str, tape: &mut Tape| {
        let value = tape.parse(json).ok()?;
        let attempt = |rule, apply: fn(Value) -> Option<String>| {
            shorter(json, rules.has(rule).then(|| apply(value))?)
        };
        attempt(Rule::NestedJson, nested::unquote)
            .or_else(|| attempt(Rule::Tables, table::tabulate))
    };
    attempt(Rule::Envelopes, &mut || envelope::open(text, tape))
        .or_else(|| attempt(Rule::TerminalColour, &mut || colour::strip(text)))
        .or_else(|| rewrite_json_spans(text, |json| in_json(json, tape)).ok()?)
        .or_else(|| attempt(Rule::LiftedText, &mut || lift::lift(text, tape)))
}

/// Calls `each` with a value and with all that it holds.
fn visit<'t, 'a>(value: Value<'t, 'a>, each: &mut impl FnMut(Value<'t, 'a>)) {
    each(value);
    value.values().for_each(|inner| visit(inner, each));
}

/// Whether any object in the value has this key.
fn has_key(value: Value, key: &str) -> bool {
    let mut found = false;
    visit(value, &mut |inner| {
        found |= inner.kind() == Kind::Object && inner.get(key).exists()
    });
    found
}
