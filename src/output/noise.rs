//! The rules that remove noise and leave the same values and words.

use super::file_text::looks_like_file_text;
use super::json_lines::json_spans;
use crate::chars::is_visible_non_ascii;
use crate::json::{self, Fault, Splice, is_space};
use crate::limits::MAX_RESULT_DEPTH;
use crate::reason::Reason;
use crate::rules::{Rule, Rules};
use std::borrow::Cow;

/// Whether the whole text is a JSON object or array.
pub(super) fn is_json(text: &str) -> Result<bool, Reason> {
    if !text.trim_start_matches(is_space).starts_with(['{', '[']) {
        return Ok(false);
    }
    match json::validate(text, MAX_RESULT_DEPTH) {
        Err(Fault::TooDeep(_)) => Err(Reason::TooDeep),
        outcome => Ok(outcome.is_ok()),
    }
}

/// Applies the rules, and tells whether the text changed. On an error it has not.
///
/// Each step replaces the text, so that no more than two copies of it are alive.
pub(super) fn remove_noise(text: &mut Cow<str>, rules: Rules, guarded: bool) -> Result<bool, Reason> {
    let length = text.len();
    if is_json(text)? {
        tidy_json(text, rules.has(Rule::JsonWhitespace), rules);
        return Ok(text.len() < length);
    }
    if guarded && looks_like_file_text(text) {
        return Err(Reason::FileText);
    }
    if rules.has(Rule::JsonInText) || rules.has(Rule::UnicodeEscapes) {
        apply(text, |text| {
            let mut splice = Splice::new(text);
            for span in json_spans(text) {
                let span = span?;
                let mut tidy = Cow::Borrowed(span);
                tidy_json(&mut tidy, rules.has(Rule::JsonInText), rules);
                if let Cow::Owned(tidy) = tidy {
                    splice.replace(span, tidy);
                }
            }
            Ok(splice.finish())
        })?;
    }
    if rules.has(Rule::TrailingBlanks) {
        apply(text, |text| Ok(strip_trailing_blanks(text)))?;
    }
    Ok(text.len() < length)
}

fn apply(
    text: &mut Cow<str>,
    rule: impl FnOnce(&str) -> Result<Option<String>, Reason>,
) -> Result<(), Reason> {
    if let Some(changed) = rule(text)? {
        *text = Cow::Owned(changed);
    }
    Ok(())
}

fn tidy_json(json: &mut Cow<str>, whitespace: bool, rules: Rules) {
    if whitespace && let Some(stripped) = json::strip_whitespace(json) {
        *json = Cow::Owned(stripped);
    }
    if rules.has(Rule::UnicodeEscapes)
        && let Some(plain) = write_out_escapes(json)
    {
        *json = Cow::Owned(plain);
    }
}

fn write_out_escapes(json: &str) -> Option<String> {
    let bytes = json.as_bytes();
    let (mut out, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(found) = memchr::memchr(b'\\', bytes.get(at..)?) {
        at += found;
        match json::unicode_escape(&bytes[at..]) {
            Some((character, length)) if is_visible_non_ascii(character) => {
                if copied == 0 {
                    out.reserve_exact(json.len());
                }
                out.push_str(&json[copied..at]);
                out.push(character);
                at += length;
                copied = at;
            }
            Some((_, length)) => at += length,
            None => at += 2,
        }
    }
    (copied > 0).then(|| out + &json[copied..])
}

fn strip_trailing_blanks(text: &str) -> Option<String> {
    // Providers refuse an empty result.
    if text.chars().all(is_space) {
        return None;
    }
    let (mut out, mut copied) = (String::new(), 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]) {
        let blanks =
            text.as_bytes()[..end].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        if blanks > 0 {
            if copied == 0 {
                out.reserve_exact(text.len());
            }
            out.push_str(&text[copied..end - blanks]);
            copied = end;
        }
    }
    (copied > 0).then(|| out + &text[copied..])
}
