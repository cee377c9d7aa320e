//! Takes one result through the table's stages.

use super::annotating;
use super::context::ResultContext;
use super::fixed_point::{FixedPoint, run_to_fixed_point};
use super::guard::{CallFacts, TextClass, WrapperKind};
use super::rules::lifted_output;
use super::table::{self, LAYOUT_RULES, SHAPE_KEEPING_RULES};
use crate::base::reason::Reason;
use crate::json::{Spelling, Splice, Tape, is_json};
use crate::settings::profile::ProfileSpec;
use crate::settings::rules::{Rule, Rules};
use std::borrow::Cow;

const WRAPPER_RULES: Rules = Rules::NONE.and(&[Rule::TextWrappers, Rule::LiftedOutput]);

/// Fails if the call alone shows that no rule may change its result. That saves unescaping it.
pub(crate) fn check_call(spec: &ProfileSpec, call: Option<CallFacts>) -> Result<(), Reason> {
    let class = TextClass::freest_for(call);
    match class.held_back(call) {
        Some(reason) if table::reaching(spec.rules, class) == Rules::NONE => Err(reason),
        _ => Ok(()),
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
    check_call(spec, context.call)?;
    if !spec.rules.has_any(LAYOUT_RULES) {
        // In place, so that no more than two copies of the text are alive.
        let length = text.len();
        if let FixedPoint::As(class) = run_to_fixed_point(text, context)?
            && let Some(reason) = class.held_back(context.call)
        {
            return Err(reason);
        }
        return Ok(text.len() < length);
    }
    let shorter = if spec.keeps_shape && is_json(text) {
        keep_shape(text, context)?
    } else {
        lay_out(text, context)?
    };
    Ok(shorter.map(|shorter| *text = Cow::Owned(shorter)).is_some())
}

/// The shorter text, or `None` if nothing changes.
fn lay_out(original: &str, context: ResultContext) -> Result<Option<String>, Reason> {
    let mut text = Cow::Borrowed(original);
    let (shorter, reason) = match run_to_fixed_point(&mut text, context)? {
        FixedPoint::Final => (None, None),
        FixedPoint::Lifted => (lay_out_below(&text, context), None),
        FixedPoint::As(class) => (
            annotating::write_notes(&text, class, context),
            class.held_back(context.call),
        ),
    };
    match (shorter, text, reason) {
        (Some(shorter), ..) | (None, Cow::Owned(shorter), _) => Ok(Some(shorter)),
        (None, Cow::Borrowed(_), Some(reason)) => Err(reason),
        (None, Cow::Borrowed(_), None) => Ok(None),
    }
}

/// The result itself is treated under its wrapper as it would be alone. The value of a record's field
/// is treated as a file.
fn lay_out_below(text: &str, context: ResultContext) -> Option<String> {
    let lifted = lifted_output::split(text)?;
    let call = context.call.unwrap_or_default();
    let is_result = Tape::default()
        .parse_bounded(lifted.wrapper)
        .is_ok_and(|wrapper| {
            call.result_fields(wrapper)
                .any(lifted_output::is_placeholder)
        });
    let spec = ProfileSpec {
        rules: context.spec.rules.without(WRAPPER_RULES),
        ..*context.spec
    };
    let context = ResultContext {
        spec: &spec,
        call: Some(if is_result { call } else { call.as_file_call() }),
        ..context
    };
    let below = lay_out(lifted.below, context).ok()??;
    Some([lifted.above, &below].concat())
}

/// For JSON that a host parses later. Where a rule would take the result out of the host's wrapper,
/// it is compacted in its string instead.
fn keep_shape(json: &str, context: ResultContext) -> Result<Option<String>, Reason> {
    let opens_wrappers = context.spec.rules.has_any(WRAPPER_RULES) && !context.is_declared;
    let inside = if opens_wrappers {
        compact_fields(json, context)
    } else {
        None
    };
    let spec = ProfileSpec {
        rules: context.spec.rules.only(SHAPE_KEEPING_RULES),
        ..*context.spec
    };
    let context = ResultContext {
        spec: &spec,
        ..context
    };
    match lay_out(inside.as_deref().unwrap_or(json), context) {
        Ok(None) | Err(_) if inside.is_some() => Ok(inside),
        outcome => outcome,
    }
}

fn compact_fields(json: &str, context: ResultContext) -> Option<String> {
    // Earlier results are known with their wrappers, so no reference could name a place in them.
    let context = ResultContext {
        earlier: None,
        ..context
    };
    let mut tape = Tape::default();
    let wrapper = tape.parse_bounded(json).ok()?;
    let call = context.call.unwrap_or_default();
    let class = TextClass::freest_for(context.call);
    if !call.may_open(class, json, WrapperKind::of(wrapper)) {
        return None;
    }
    let mut splice = Splice::new(json);
    for field in call.result_fields(wrapper) {
        if let Some(literal) = field.literal()
            && let Some(text) = literal.decode()
            && let Ok(Some(shorter)) = lay_out(&text, context)
        {
            splice.replace_text(literal, &shorter, Spelling::of(literal));
        }
    }
    splice.finish().ok()?
}
