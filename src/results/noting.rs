//! The stages that run once, and write notes. References come last, since the earlier results were
//! sent with their own notes.

use super::context::ResultContext;
use super::guard::{LineClass, Stretches, TextClass, is_laid_out_as_source};
use super::notes::{self, LineRule};
use super::table::{self, NOTING_RULES, Stage};
use crate::settings::rules::Rules;
use std::borrow::Cow;

type NotingStep<'s> = &'s dyn Fn(&Stretches) -> Option<String>;

pub(super) fn write_notes(
    original: &str,
    class: TextClass,
    context: ResultContext,
) -> Option<String> {
    let rules = context.rules_for(class);
    if !rules.has_any(NOTING_RULES) {
        return None;
    }
    let stages = || table::rows(rules).map(|row| row.stage);
    let refer_whole = |text: &str| {
        stages().find_map(|stage| match stage {
            Stage::WholeReference(refer) => refer(text, context.earlier?),
            _ => None,
        })
    };
    if let Some(reference) = refer_whole(original) {
        return Some(reference);
    }
    if !original.contains('\n') || !notes::takes_notes(original) {
        return None;
    }
    if class == TextClass::Output && is_laid_out_as_source(original) {
        return None;
    }
    if class == TextClass::Matches {
        return note_lines(&Stretches::whole(original, LineClass::Match), rules);
    }
    let lay_out = |stretches: &Stretches| {
        stages().find_map(|stage| match stage {
            Stage::Layout(apply) => apply(stretches),
            _ => None,
        })
    };
    let refer = |stretches: &Stretches| {
        let is_noted = !std::ptr::eq(stretches.text(), original);
        let whole = if is_noted {
            refer_whole(stretches.text())
        } else {
            None
        };
        whole.or_else(|| {
            stages().find_map(|stage| match stage {
                Stage::PartReference(refer) => refer(stretches, context.earlier?),
                _ => None,
            })
        })
    };
    let refer_within = |stretches: &Stretches| {
        stages().find_map(|stage| match stage {
            Stage::InnerReference(refer) => refer(stretches),
            _ => None,
        })
    };
    let steps: [NotingStep; 4] = [
        &lay_out,
        &|stretches| note_lines(stretches, rules),
        &refer,
        &refer_within,
    ];

    let mut text = Cow::Borrowed(original);
    let mut steps = steps.into_iter();
    // The lines are classed anew only after a step that has changed them.
    while steps.len() > 0 {
        let stretches = context.stretches(&text);
        if let Some(shorter) = steps.find_map(|step| step(&stretches)) {
            text = Cow::Owned(shorter);
        }
    }
    match text {
        Cow::Owned(noted) => Some(noted),
        Cow::Borrowed(_) => None,
    }
}

fn note_lines(stretches: &Stretches, rules: Rules) -> Option<String> {
    let line_rules = |rules: Rules| -> Vec<LineRule> {
        let rules = table::rows(rules).filter_map(|row| match row.stage {
            Stage::Lines(rule) => Some(rule),
            _ => None,
        });
        rules.collect()
    };
    let for_free = line_rules(rules);
    let for_matches = line_rules(table::reaching(rules, TextClass::Matches));
    stretches.rewrite_each(|lines, class| match class {
        LineClass::Free if !for_free.is_empty() => notes::apply(lines, &for_free),
        LineClass::Match if !for_matches.is_empty() => notes::apply(lines, &for_matches),
        _ => None,
    })
}
