//! The rules that remove noise and leave the same values and words. They share one scan.
//!
//! Each step replaces the text, so that no more than two copies of it are alive.

use super::json_lines::rewrite_json_spans;
use super::rules::{trailing_blanks, unicode_escapes};
use crate::json::{self, Checked};
use crate::reason::Reason;
use crate::rules::{Rule, Rules};
use std::borrow::Cow;

/// For a result that is JSON as a whole.
pub(super) fn tidy_json(json: &mut Cow<str>, checked: Checked, rules: Rules) {
    tidy_value(json, checked, Rule::JsonWhitespace, rules);
}

/// For any other result. On an error the text has not changed.
pub(super) fn tidy_text(text: &mut Cow<str>, rules: Rules) -> Result<(), Reason> {
    // This search also tells a text that is too deep from one that is not JSON.
    let tidied = rewrite_json_spans(text, |span| {
        let mut json = Cow::Borrowed(span);
        tidy_value(
            &mut json,
            json::check_and_strip(span)?,
            Rule::JsonInText,
            rules,
        );
        (json.len() < span.len()).then(|| json.into_owned())
    })?;
    if let Some(tidied) = tidied {
        *text = Cow::Owned(tidied);
    }
    if rules.has(Rule::TrailingBlanks)
        && let Some(stripped) = trailing_blanks::strip(text)
    {
        *text = Cow::Owned(stripped);
    }
    Ok(())
}

fn tidy_value(json: &mut Cow<str>, checked: Checked, whitespace_rule: Rule, rules: Rules) {
    if rules.has(whitespace_rule)
        && let Some(stripped) = checked.stripped
    {
        *json = Cow::Owned(stripped);
    }
    if rules.has(Rule::UnicodeEscapes)
        && checked.has_rare_escapes
        && let Some(plain) = unicode_escapes::write_out(json)
    {
        *json = Cow::Owned(plain);
    }
}
