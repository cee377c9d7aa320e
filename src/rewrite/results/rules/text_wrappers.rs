//! Takes the text out of an envelope, or out of a result that is one JSON string.

use crate::json::{Literal, Tape, is_json, is_space};
use crate::rewrite::results::guard::{Opened, WrapperKind};
use crate::rewrite::results::{envelopes, python};

/// The open quote said as much.
const CUT_MARK: &str = "\n(cut off here)";
const PYTHON_START: &str = "meta=None content=[TextContent(type='text', text=";
/// Without whitespace.
const JSON_STARTS: [&str; 2] = [
    r#"{"content":[{"type":"text","text":"#,
    r#"{"_meta":null,"content":[{"type":"text","text":"#,
];

/// Whether the result starts as an envelope that Python has printed.
fn is_printed_envelope(result: &str) -> bool {
    result.starts_with(PYTHON_START)
}

pub(crate) fn open(result: &str, tape: &mut Tape) -> Option<Opened> {
    let (text, wrapper) = match Literal::within_quotes(result.trim_matches(is_space)) {
        Some(literal) => (open_string(result, literal)?, WrapperKind::Bare),
        None => {
            let text = envelopes::open(result, tape).or_else(|| open_cut_off(result))?;
            if is_printed_envelope(result) {
                (text, WrapperKind::Printed)
            } else {
                (text, WrapperKind::Client)
            }
        }
    };
    Some(Opened { text, wrapper })
}

fn open_string(result: &str, literal: Literal) -> Option<String> {
    // Without escapes there is little to save, and the quotes may tell a string from a number.
    if !literal.0.contains('\\') || !is_json(result) {
        return None;
    }
    let text = literal.decode()?;
    let has_lines_or_quotes = text.trim_matches(is_space).contains(['\n', '"']);
    (has_lines_or_quotes && envelopes::may_stand_alone(&text)).then(|| text.into_owned())
}

/// For an envelope that a client has cut short, in the middle of its text.
fn open_cut_off(result: &str) -> Option<String> {
    let string = result.strip_prefix(PYTHON_START).or_else(|| {
        JSON_STARTS
            .iter()
            .find_map(|start| after_spaced(result, start))
    })?;
    // What follows a line break is the client's own remark.
    let (string, remark) = string.split_at(string.find('\n').unwrap_or(string.len()));
    let text = if is_printed_envelope(result) {
        let (text, None) = python::read_string(string)? else {
            return None;
        };
        text
    } else {
        let closed = format!("{}\"", string.trim_end_matches('\\'));
        if !is_json(&closed) {
            return None;
        }
        Literal::within_quotes(&closed)?.decode()?.into_owned()
    };
    envelopes::may_stand_alone(&text)
        .then(|| text + if remark.is_empty() { CUT_MARK } else { remark })
}

/// What follows `start`, which may have whitespace anywhere in it and after it.
fn after_spaced<'t>(text: &'t str, start: &str) -> Option<&'t str> {
    let rest = start.chars().try_fold(text, |rest, next| {
        rest.trim_ascii_start().strip_prefix(next)
    })?;
    Some(rest.trim_ascii_start())
}
