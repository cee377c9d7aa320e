//! A score as a table, and as JSON.

use super::score::{AnswerCounts, Grade, ProfileScore};
use serde_json::{Value, json};

pub fn as_table(score: &ProfileScore) -> String {
    let row = |name: &str, counts: AnswerCounts, remark: &str| {
        let AnswerCounts {
            asked,
            right_before,
            lost,
            gained,
        } = counts;
        let right_after = counts.right_after();
        format!(
            "{name:18}{asked:>7}{right_before:>14}{right_after:>13}{lost:>6}{gained:>8}{remark}\n"
        )
    };
    let candidate = &score.candidate;
    if score.families.is_empty() {
        return format!("{candidate} changes none of the results.\n\n");
    }
    let profile = candidate.profile.name();
    let mut out = format!("{profile:18}  asked  right before  right after  lost  gained\n");
    for &(name, counts) in &score.families {
        out += &row(
            name,
            counts,
            if counts.is_worse_layout() {
                "  worse"
            } else {
                ""
            },
        );
    }
    out += &row("all", score.total, "");
    let conclusion = match score.grade() {
        Grade::Passed => "passes: the model lost no more answers than chance explains",
        Grade::LosesAnswers => "costs this model answers",
        Grade::TooFewRight => "can't be judged: the model got too few right even before rewriting",
    };
    format!("{out}\n{candidate} {conclusion}.\n\n")
}

pub fn as_json(score: &ProfileScore) -> Value {
    let object = |counts: AnswerCounts| {
        json!({
            "asked": counts.asked,
            "right_before": counts.right_before,
            "right_after": counts.right_after(),
            "lost": counts.lost,
            "gained": counts.gained,
        })
    };
    let layouts: Value = score
        .families
        .iter()
        .map(|&(name, counts)| (name, object(counts)))
        .collect();
    let grade = match score.grade() {
        Grade::Passed => "passed",
        Grade::LosesAnswers => "loses_answers",
        Grade::TooFewRight => "too_few_right",
    };
    json!({"grade": grade, "all": object(score.total), "layouts": layouts})
}
