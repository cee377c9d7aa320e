//! The rules that remove noise and leave the same values and words.

use super::file_text::looks_like_file_text;
use super::json_lines::rewrite_json_spans;
use crate::chars::is_visible_non_ascii;
use crate::json::{self, Checked, is_space};
use crate::reason::Reason;
use crate::rules::{Rule, Rules};
use std::borrow::Cow;

/// Applies the rules, and tells whether the text changed. On an error it has not.
///
/// Each step replaces the text, so that no more than two copies of it are alive.
pub(super) fn remove_noise(
    text: &mut Cow<str>,
    rules: Rules,
    guarded: bool,
) -> Result<bool, Reason> {
    let length = text.len();
    if let Some(checked) = json::check_and_strip(text) {
        tidy_json(text, checked, rules.has(Rule::JsonWhitespace), rules);
        return Ok(text.len() < length);
    }
    if guarded && looks_like_file_text(text) {
        return Err(Reason::FileText);
    }
    // This search also tells a text that is too deep from one that is not JSON.
    let tidy = rewrite_json_spans(text, |span| {
        let mut tidy = Cow::Borrowed(span);
        tidy_json(
            &mut tidy,
            json::check_and_strip(span)?,
            rules.has(Rule::JsonInText),
            rules,
        );
        (tidy.len() < span.len()).then(|| tidy.into_owned())
    })?;
    replace(text, tidy);
    if rules.has(Rule::TrailingBlanks) {
        let stripped = strip_trailing_blanks(text);
        replace(text, stripped);
    }
    Ok(text.len() < length)
}

pub(super) fn replace(text: &mut Cow<str>, with: Option<String>) {
    if let Some(changed) = with {
        *text = Cow::Owned(changed);
    }
}

fn tidy_json(json: &mut Cow<str>, checked: Checked, whitespace: bool, rules: Rules) {
    replace(json, checked.stripped.filter(|_| whitespace));
    if checked.has_rare_escapes && rules.has(Rule::UnicodeEscapes) {
        let plain = write_out_escapes(json);
        replace(json, plain);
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
        let blanks = text.as_bytes()[..end]
            .iter()
            .rev()
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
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
