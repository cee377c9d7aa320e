//! `report --diff`: shows what a profile would change in each request.

use super::texts::Texts;
use crate::base::reason::Reason;
use crate::rewrite::Rewriter;
use crate::wire::Route;
use similar::TextDiff;
use std::time::Duration;

/// A unified diff for each schema and result that changes.
pub fn of(rewriter: &Rewriter, route: &Route, body: &str, place: &str) -> Result<String, Reason> {
    let rewritten = rewriter.rewrite(route, body.as_bytes());
    if let Some(reason) = rewritten.report.skipped {
        return Err(reason);
    }
    let before = Texts::of(route.format(), body.as_bytes(), false)?;
    let after = Texts::of(route.format(), &rewritten.body, false)?;
    let mut out = String::new();
    for (kind, before, after) in [
        ("schema", before.schemas, after.schemas),
        ("result", before.results, after.results),
    ] {
        for (number, ((tool, old), (_, new))) in (1..)
            .zip(before.iter().zip(&after))
            .filter(|(_, (old, new))| old != new)
        {
            let [old, new] = [old, new].map(|text| {
                visible(&if kind == "schema" {
                    one_keyword_a_line(text)
                } else {
                    text.clone()
                })
            });
            let name = format!("{place}: {kind} {number}, {}", tool.escape_debug());
            let diff = TextDiff::configure()
                .timeout(Duration::from_secs(2))
                .diff_lines(&old, &new);
            out += &diff
                .unified_diff()
                .context_radius(2)
                .missing_newline_hint(false)
                .header(&name, &name)
                .to_string();
        }
    }
    Ok(out)
}

fn one_keyword_a_line(schema: &str) -> String {
    serde_json::from_str::<serde_json::Value>(schema)
        .map_or_else(|_| schema.to_owned(), |value| format!("{value:#}"))
}

/// Recorded results must not steer the terminal that shows them.
fn visible(text: &str) -> String {
    let is_plain = |character: char| !character.is_control() || matches!(character, '\n' | '\t');
    text.chars()
        .map(|character| {
            if is_plain(character) {
                character.to_string()
            } else {
                character.escape_default().to_string()
            }
        })
        .collect()
}
