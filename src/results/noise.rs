//! The rules that remove noise and leave the same values and words. They share one scan.
//!
//! Each step replaces the text, so that no more than two copies of it are alive.

use super::context::ResultContext;
use super::facts;
use super::guard::LineClass;
use super::json_lines::rewrite_json_spans;
use super::rules::trailing_blanks::{self, Blanks};
use super::rules::unicode_escapes;
use crate::json::{self, Checked};
use crate::reason::Reason;
use crate::rules::{Rule, Rules};
use std::borrow::Cow;

/// What was done to a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tidied {
    /// It is JSON as a whole, and has no noise now.
    Json,
    Nothing,
    AllLines,
    /// Others were held back.
    SomeLines,
}

/// For a result that is JSON as a whole.
pub(super) fn tidy_json(json: &mut Cow<str>, checked: Checked, rules: Rules) {
    tidy_value(json, checked, Rule::JsonWhitespace, rules);
}

/// For any other result. On an error the text has not changed.
pub(super) fn tidy_text(text: &mut Cow<str>, context: ResultContext) -> Result<Tidied, Reason> {
    let rules = context.spec.rules;
    // Most texts have nothing to tidy, or nothing to protect. So trying comes before looking.
    let mut tidied = tidy_lines(text, rules, Blanks::All)?;
    let mut outcome = Tidied::AllLines;
    if tidied.is_some() && context.spec.keeps_facts {
        if facts::whitespace_matters(text) {
            return Ok(Tidied::Nothing);
        }
        let blanks = if facts::has_tab_cells(text) {
            Blanks::ExceptCells
        } else {
            Blanks::All
        };
        let stretches = context.stretches(text);
        if blanks != Blanks::All || !stretches.are_all_free() {
            outcome = Tidied::SomeLines;
            drop(tidied);
            tidied = stretches.rewrite(LineClass::Free, |lines| {
                tidy_lines(lines, rules, blanks).ok()?
            });
        }
    }
    let Some(tidied) = tidied else {
        return Ok(Tidied::Nothing);
    };
    *text = Cow::Owned(tidied);
    Ok(outcome)
}

fn tidy_lines(text: &str, rules: Rules, blanks: Blanks) -> Result<Option<String>, Reason> {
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
    Ok(match tidied {
        _ if !rules.has(Rule::TrailingBlanks) => tidied,
        Some(tidied) => Some(trailing_blanks::strip_in_place(tidied, blanks)),
        None => trailing_blanks::strip(text, blanks),
    })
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
