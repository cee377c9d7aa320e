//! The stages that run once, and write notes in brackets: for the whole text's layout, for some lines, and in place of
//! what an earlier result holds. References come last, since the earlier results were sent with their own notes.

use super::context::ResultContext;
use super::guard::{LineClass, LineRuns, TextClass, is_laid_out_as_source};
use super::notes::{self, LineRule};
use super::table::{self, ANNOTATING_RULES, Stage};
use crate::settings::rules::Rules;

#[derive(Clone, Copy)]
enum Pass {
    Layout,
    Lines,
    References,
}

/// The shorter text, or `None` if no rule has anything to do.
pub(super) fn write_notes(
    original: &str,
    class: TextClass,
    context: ResultContext,
) -> Option<String> {
    let rules = context.rules_for(class);
    if !rules.has_any(ANNOTATING_RULES) {
        return None;
    }
    if let Some(reference) = refer_to_whole(original, rules, context) {
        return Some(reference);
    }
    if !original.contains('\n') || !notes::takes_notes(original) {
        return None;
    }
    if class == TextClass::Output && is_laid_out_as_source(original) {
        return None;
    }
    if class == TextClass::Matches {
        return annotate_lines(&LineRuns::whole(original, LineClass::Match), rules);
    }

    let mut shortest: Option<String> = None;
    let mut passes = [Pass::Layout, Pass::Lines, Pass::References].into_iter();
    // The lines are classed anew only after a pass that has changed them.
    while passes.len() > 0 {
        let line_runs = context.line_runs(shortest.as_deref().unwrap_or(original));
        let shorter = passes.find_map(|pass| match pass {
            Pass::Layout => lay_out(&line_runs, rules),
            Pass::Lines => annotate_lines(&line_runs, rules),
            // With its notes, the text may be the same as an earlier one that the original was not.
            Pass::References => shortest
                .as_deref()
                .and_then(|text| refer_to_whole(text, rules, context))
                .or_else(|| refer_to_parts(&line_runs, rules, context)),
        });
        if shorter.is_some() {
            shortest = shorter;
        }
    }
    shortest
}

fn lay_out(line_runs: &LineRuns, rules: Rules) -> Option<String> {
    table::rows(rules).find_map(|row| match row.stage {
        Stage::Layout(apply) => apply(line_runs),
        _ => None,
    })
}

fn refer_to_whole(text: &str, rules: Rules, context: ResultContext) -> Option<String> {
    table::rows(rules).find_map(|row| match row.stage {
        Stage::WholeReference(refer) => refer(text, context.earlier?),
        _ => None,
    })
}

fn refer_to_parts(line_runs: &LineRuns, rules: Rules, context: ResultContext) -> Option<String> {
    table::rows(rules).find_map(|row| match row.stage {
        Stage::PartReference(refer) => refer(line_runs, context.earlier?),
        _ => None,
    })
}

fn annotate_lines(line_runs: &LineRuns, rules: Rules) -> Option<String> {
    let line_rules = |rules: Rules| -> Vec<LineRule> {
        let rules = table::rows(rules).filter_map(|row| match row.stage {
            Stage::Lines(rule) => Some(rule),
            _ => None,
        });
        rules.collect()
    };
    let for_free = line_rules(rules);
    let for_matches = line_rules(table::reaching(rules, TextClass::Matches));
    line_runs.rewrite_each(|lines, class| match class {
        LineClass::Free if !for_free.is_empty() => notes::apply(lines, &for_free),
        LineClass::Match if !for_matches.is_empty() => notes::apply(lines, &for_matches),
        _ => None,
    })
}
