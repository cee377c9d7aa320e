//! The rules that remove noise and leave the same values and words. They share one scan.
//!
//! Each step replaces the text, so that no more than two copies of it are alive.

use super::context::ResultContext;
use super::guard::{LineClass, is_json_with_header, whitespace_matters};
use super::json_lines::rewrite_json_spans;
use super::rules::trailing_blanks::{self, Blanks};
use super::rules::unicode_escapes;
use crate::base::reason::Reason;
use crate::json::{self, Checked};
use crate::settings::rules::{Rule, Rules};
use std::borrow::Cow;

/// Whether the noise rules are done with a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tidied {
    Done,
    /// Some lines changed and others were held back, which may be free beside their new neighbours.
    SomeLines,
}

/// `json` is the check of a text that is JSON as a whole. On an error the text has not changed.
pub(super) fn tidy(
    text: &mut Cow<str>,
    json: Option<Checked>,
    rules: Rules,
    context: ResultContext,
) -> Result<Tidied, Reason> {
    const TEXT_RULES: Rules =
        Rules::NONE.and(&[Rule::JsonInText, Rule::TrailingBlanks, Rule::UnicodeEscapes]);
    match json {
        Some(checked) => tidy_value(text, checked, Rule::JsonWhitespace, rules),
        None if !rules.has_any(TEXT_RULES) => {}
        None if context.spec.keeps_facts => return tidy_free_lines(text, rules, context),
        None => {
            if let Some(tidied) = tidy_lines(text, rules, Blanks::All)? {
                *text = Cow::Owned(tidied);
            }
        }
    }
    Ok(Tidied::Done)
}

fn tidy_free_lines(
    text: &mut Cow<str>,
    mut rules: Rules,
    context: ResultContext,
) -> Result<Tidied, Reason> {
    // Most texts have nothing to tidy, or nothing to protect. So trying comes before looking.
    let mut tidied = tidy_lines(text, rules, Blanks::Padding)?;
    if tidied.is_none() || whitespace_matters(text) {
        return Ok(Tidied::Done);
    }
    let line_runs = context.line_runs(text);
    let has_own_json = is_json_with_header(text);
    if !has_own_json {
        rules = rules.only(Rules::NONE.with(Rule::TrailingBlanks, true));
    }
    let are_all_free = line_runs.are_all_free();
    if !are_all_free || !has_own_json {
        drop(tidied);
        tidied = line_runs.rewrite(LineClass::Free, |lines| {
            tidy_lines(lines, rules, Blanks::Padding).ok()?
        });
    }
    let Some(tidied) = tidied else {
        return Ok(Tidied::Done);
    };
    *text = Cow::Owned(tidied);
    Ok(if are_all_free {
        Tidied::Done
    } else {
        Tidied::SomeLines
    })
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
