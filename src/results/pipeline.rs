//! Takes one result through the table's stages.

use super::context::ResultContext;
use super::guard::{Access, CallFacts, looks_like_file_text};
use super::noise::Tidied;
use super::noting;
use super::rules::{json_in_strings, lifted_output};
use super::settle::{Settled, remove_noise, settle};
use super::table::{self, TextClass};
use crate::json::{Tape, is_json};
use crate::limits::MAX_ROUNDS;
use crate::profile::{Guard, ProfileSpec};
use crate::reason::Reason;
use crate::rules::Rule;
use std::borrow::Cow;

/// Fails if the call alone shows that no rule may change its result. That saves unescaping it.
pub(crate) fn check_access(spec: &ProfileSpec, call: Option<CallFacts>) -> Result<(), Reason> {
    let reaches = |class| table::rows_for(spec.rules, class).next().is_some();
    let may_change = match call.map(|call| call.access) {
        Some(Access::File) => reaches(TextClass::File),
        Some(Access::Run) => spec.rules.has_any(table::REFERENCE_RULES),
        Some(Access::Search) => reaches(TextClass::Matches) || spec.guard == Guard::Narrow,
        Some(Access::Document | Access::None) | None => true,
    };
    if may_change {
        Ok(())
    } else {
        Err(Reason::FileCall)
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
    check_access(spec, context.call)?;
    let length = text.len();
    if context.is_declared && spec.keeps_facts {
        if !text.trim_ascii_start().starts_with(['{', '[']) || !is_json(text) {
            return Err(Reason::Structured);
        }
        remove_all_noise(text, context)?;
    } else if !table::has_layout_rules(spec.rules) {
        remove_all_noise(text, context)?;
    } else if spec.keeps_shape && is_json(text) {
        keep_shape(text, context)?;
    } else if let Some(shorter) = lay_out(text, context)? {
        *text = Cow::Owned(shorter);
        // A space for a tab saves a token and no byte.
        return Ok(true);
    }
    Ok(text.len() < length)
}

fn remove_all_noise(text: &mut Cow<str>, context: ResultContext) -> Result<TextClass, Reason> {
    let (class, mut tidied) = remove_noise(text, context)?;
    if let Some(reason) = held_back(class, context) {
        return Err(reason);
    }
    // A line that was held back may be free once its neighbours have changed.
    for _ in 1..MAX_ROUNDS {
        if tidied != Tidied::SomeLines {
            break;
        }
        tidied = remove_noise(text, context).map_or(Tidied::Nothing, |(_, tidied)| tidied);
    }
    Ok(class)
}

fn keep_shape(json: &mut Cow<str>, context: ResultContext) -> Result<(), Reason> {
    let class = remove_all_noise(json, context)?;
    if class == TextClass::Free
        && context.spec.rules.has(Rule::JsonInStrings)
        && let Some(shorter) = Tape::default()
            .parse_frugally(json)
            .ok()
            .and_then(json_in_strings::strip)
    {
        *json = Cow::Owned(shorter);
    }
    Ok(())
}

/// The reason for a text of this class that stays as it is.
fn held_back(class: TextClass, context: ResultContext) -> Option<Reason> {
    match class {
        TextClass::Free | TextClass::Record => None,
        TextClass::File if context.access() == Some(Access::None) => Some(Reason::FileText),
        TextClass::Page | TextClass::Matches | TextClass::File => Some(Reason::FileCall),
    }
}

/// The shorter text, or `None` if nothing changes.
fn lay_out(original: &str, context: ResultContext) -> Result<Option<String>, Reason> {
    if context.access() == Some(Access::Run) {
        let is_held_back =
            looks_like_file_text(original) || table::has_notation(original, context.spec.rules);
        let reference = if is_held_back {
            None
        } else {
            noting::refer_whole(original, context)
        };
        return reference.map(Some).ok_or(Reason::FileCall);
    }
    let mut text = Cow::Borrowed(original);
    let (shorter, reason) = match settle(&mut text, context)? {
        Settled::Final => (None, None),
        Settled::Lifted => (lay_out_below(&text, context), None),
        Settled::As(class) => (
            noting::write_notes(&text, class, context),
            held_back(class, context),
        ),
    };
    match (shorter, text, reason) {
        (Some(shorter), ..) | (None, Cow::Owned(shorter), _) => Ok(Some(shorter)),
        (None, Cow::Borrowed(_), Some(reason)) => Err(reason),
        (None, Cow::Borrowed(_), None) => Ok(None),
    }
}

/// A command's output is treated under its wrapper as it would be alone. Any other text keeps its
/// bytes, but for the padding of line numbers.
fn lay_out_below(text: &str, context: ResultContext) -> Option<String> {
    let lifted = lifted_output::split(text)?;
    let call = context.call.unwrap_or_default();
    let access = match call.access {
        Access::None if lifted.is_output => Access::None,
        Access::Search => Access::Search,
        _ => Access::File,
    };
    let keeps_wrappers = context
        .spec
        .rules
        .with(Rule::LiftedOutput, false)
        .with(Rule::LiftedText, false);
    let spec = ProfileSpec {
        rules: keeps_wrappers
            .with(Rule::TextWrappers, false)
            .with(Rule::Envelopes, false),
        ..*context.spec
    };
    let call = Some(CallFacts { access, ..call });
    let below = lay_out(
        lifted.below,
        ResultContext {
            spec: &spec,
            call,
            ..context
        },
    )
    .ok()??;
    Some([lifted.above, &below].concat())
}
