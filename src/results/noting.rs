//! The stages that run once, and write notes. References come last, since the earlier results were
//! sent with their own notes.

use super::context::ResultContext;
use super::guard::{LineClass, Stretches};
use super::notes::{self, LineRule};
use super::table::{self, Stage, TextClass};
use std::borrow::Cow;

type NotingStep<'s> = &'s dyn Fn(&Stretches) -> Option<String>;

pub(super) fn write_notes(text: &str, class: TextClass, context: ResultContext) -> Option<String> {
    match class {
        TextClass::Free => note_free_text(text, context),
        TextClass::Matches if notes::takes_notes(text) => {
            note_lines(&Stretches::whole(text, LineClass::Match), context)
        }
        _ => None,
    }
}

fn stages(context: ResultContext) -> impl Iterator<Item = Stage> {
    table::rows_for(context.spec.rules, TextClass::Free).map(|row| row.stage)
}

pub(super) fn refer_whole(text: &str, context: ResultContext) -> Option<String> {
    stages(context).find_map(|stage| match stage {
        Stage::WholeReference(refer) => refer(text, context.earlier?),
        _ => None,
    })
}

fn note_free_text(original: &str, context: ResultContext) -> Option<String> {
    if let Some(reference) = refer_whole(original, context) {
        return Some(reference);
    }
    if !table::writes_notes(context.spec.rules)
        || !original.contains('\n')
        || !notes::takes_notes(original)
    {
        return None;
    }
    let lay_out = |stretches: &Stretches| {
        stages(context).find_map(|stage| match stage {
            Stage::Layout(apply) => apply(stretches),
            _ => None,
        })
    };
    let refer = |stretches: &Stretches| {
        let is_noted = !std::ptr::eq(stretches.text(), original);
        let whole = if is_noted {
            refer_whole(stretches.text(), context)
        } else {
            None
        };
        whole.or_else(|| {
            stages(context).find_map(|stage| match stage {
                Stage::PartReference(refer) => refer(stretches, context.earlier?),
                _ => None,
            })
        })
    };
    let refer_within = |stretches: &Stretches| {
        stages(context).find_map(|stage| match stage {
            Stage::InnerReference(refer) => refer(stretches),
            _ => None,
        })
    };
    let steps: [NotingStep; 4] = [
        &lay_out,
        &|stretches| note_lines(stretches, context),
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

fn note_lines(stretches: &Stretches, context: ResultContext) -> Option<String> {
    let rules_for = |class| -> Vec<LineRule> {
        let rules = table::rows_for(context.spec.rules, class).filter_map(|row| match row.stage {
            Stage::Lines(rule) => Some(rule),
            _ => None,
        });
        rules.collect()
    };
    let (for_free, for_matches) = (rules_for(TextClass::Free), rules_for(TextClass::Matches));
    stretches.rewrite_each(|lines, class| match class {
        LineClass::Free if !for_free.is_empty() => notes::apply(lines, &for_free),
        LineClass::Match if !for_matches.is_empty() => notes::apply(lines, &for_matches),
        _ => None,
    })
}
