//! The stages that repeat until a text has settled. This is the one place that says what the guard
//! takes a text for.

use super::context::ResultContext;
use super::facts;
use super::guard::{
    Access, LineClass, NamedFiles, Stretches, is_file_text_throughout, looks_like_file_text,
};
use super::json_lines::rewrite_json_spans;
use super::noise::{self, Tidied};
use super::rules::{lifted_output, text_wrappers};
use super::table::{self, Stage, TextClass};
use crate::json::{self, Tape};
use crate::limits::MAX_ROUNDS;
use crate::profile::Guard;
use crate::reason::Reason;
use crate::rules::Rule;
use std::borrow::Cow;
use std::cell::OnceCell;

pub(super) enum Settled {
    /// No further rule may run.
    Final,
    /// A wrapper with its text under it.
    Lifted,
    As(TextClass),
}

/// Tells the text's class, and removes the noise that it allows. On an error nothing has changed.
pub(super) fn remove_noise(
    text: &mut Cow<str>,
    context: ResultContext,
) -> Result<(TextClass, Tidied), Reason> {
    let held = |class| Ok((class, Tidied::Nothing));
    let (as_json, as_text) = match context.access() {
        Some(Access::File | Access::Run) => return held(TextClass::File),
        Some(Access::Search) if context.spec.guard == Guard::Wide => {
            return held(TextClass::Matches);
        }
        Some(Access::Search) => (TextClass::Record, TextClass::Matches),
        Some(Access::Document) => (TextClass::Record, TextClass::Page),
        Some(Access::None) | None => (TextClass::Free, TextClass::Free),
    };
    let is_file_text = match context.spec.guard {
        Guard::Wide => looks_like_file_text,
        Guard::Narrow => is_file_text_throughout,
    };
    if let Some(checked) = json::check_and_strip(text) {
        noise::tidy_json(text, checked, context.spec.rules);
        Ok((as_json, Tidied::Json))
    } else if as_text != TextClass::Free {
        held(as_text)
    } else if context.call.is_some() && is_file_text(text) {
        held(TextClass::File)
    } else {
        Ok((TextClass::Free, noise::tidy_text(text, context)?))
    }
}

/// Applies rules until none does anything, since one can uncover work for another.
pub(super) fn settle(text: &mut Cow<str>, context: ResultContext) -> Result<Settled, Reason> {
    let rules = context.spec.rules;
    for round in 0..MAX_ROUNDS {
        if table::has_notation(text, rules) {
            return Ok(Settled::Final);
        }
        if rules.has(Rule::LiftedOutput) && lifted_output::split(text).is_some() {
            return Ok(Settled::Lifted);
        }
        let (class, tidied) = match remove_noise(text, context) {
            Ok(outcome) => outcome,
            Err(reason) if round == 0 => return Err(reason),
            Err(_) => return Ok(Settled::Final),
        };
        // Without its trailing blanks, a line may look like a note or like a diff's.
        if matches!(tidied, Tidied::AllLines | Tidied::SomeLines) {
            continue;
        }
        let round = Round {
            text,
            class,
            is_json: tidied == Tidied::Json,
            context,
            free_lines: OnceCell::new(),
        };
        match round.step() {
            Some(shorter) => *text = Cow::Owned(shorter),
            None => return Ok(Settled::As(class)),
        }
    }
    Err(Reason::TooDeep)
}

struct Round<'r> {
    text: &'r str,
    class: TextClass,
    is_json: bool,
    context: ResultContext<'r>,
    /// `None` if the text's whitespace matters. It is worked out when a rule would change some.
    free_lines: OnceCell<Option<Stretches<'r>>>,
}

impl Round<'_> {
    /// What the first rule that finds something to do makes of the text.
    fn step(&self) -> Option<String> {
        let text = self.text;
        let mut has_tried_json = false;
        table::rows_for(self.context.spec.rules, self.class).find_map(|row| {
            let changed = match row.stage {
                Stage::Unwrap(apply) => {
                    apply(text, &mut Tape::default()).filter(|inner| self.may_unwrap(inner))
                }
                Stage::Gutter(_) if self.context.call.is_some_and(|call| call.is_verbatim) => None,
                Stage::Gutter(apply) => apply(text),
                Stage::Spacing(apply) if !self.is_json => self.in_free_lines(apply),
                // The rules of this stage share one search for JSON.
                Stage::Json(_) if !has_tried_json && (row.may_find)(text) => {
                    has_tried_json = true;
                    self.step_in_all_json()
                }
                Stage::Lift(apply) if self.may_lift() => {
                    apply(text, &mut Tape::default()).filter(|lifted| self.may_unwrap(lifted))
                }
                _ => None,
            };
            changed.filter(|changed| changed.len() < text.len())
        })
    }

    /// Whether the text is known to be a wrapper around `inner`, and not itself a file.
    fn may_unwrap(&self, inner: &str) -> bool {
        match self.context.call {
            _ if text_wrappers::is_printed_envelope(self.text) => true,
            Some(call) if self.class == TextClass::File => match call.named {
                NamedFiles::None => looks_like_file_text(inner),
                NamedFiles::Source => true,
                NamedFiles::Data => false,
            },
            _ => true,
        }
    }

    /// Only in free text may a wrapper follow other lines.
    fn may_lift(&self) -> bool {
        let ends_in_source = || self.context.stretches(self.text).last_class() != LineClass::Free;
        match self.class {
            _ if self.is_json => true,
            TextClass::Free => {
                self.text.trim_ascii_end().ends_with(['}', ']']) && !ends_in_source()
            }
            _ => self.text.trim_ascii_start().starts_with(['{', '[']) && json::is_json(self.text),
        }
    }

    fn in_free_lines(&self, mut change: impl FnMut(&str) -> Option<String>) -> Option<String> {
        // Most rules find nothing in most texts. So trying comes before looking.
        let changed = change(self.text)?;
        if self.is_json {
            return Some(changed);
        }
        let free_lines = self.free_lines.get_or_init(|| {
            (!facts::whitespace_matters(self.text)).then(|| self.context.stretches(self.text))
        });
        let stretches = free_lines.as_ref()?;
        if stretches.are_all_free() {
            return Some(changed);
        }
        drop(changed);
        stretches.rewrite(LineClass::Free, change)
    }

    fn step_in_all_json(&self) -> Option<String> {
        let tape = &mut Tape::default();
        let is_one_value = self.is_json && self.text.trim_ascii().len() == self.text.len();
        if is_one_value {
            return self.step_in_json(self.text, tape);
        }
        self.in_free_lines(|lines| {
            rewrite_json_spans(lines, |json| self.step_in_json(json, tape)).ok()?
        })
    }

    fn step_in_json(&self, json: &str, tape: &mut Tape) -> Option<String> {
        let value = tape.parse_frugally(json).ok()?;
        table::rows_for(self.context.spec.rules, self.class).find_map(|row| match row.stage {
            Stage::Json(apply) if (row.may_find)(json) => {
                apply(value).filter(|shorter| shorter.len() < json.len())
            }
            _ => None,
        })
    }
}
