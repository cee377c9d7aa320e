//! The promises, on seeded random inputs.

use crate::conversation::Conversation;
use crate::generate;
use crate::support::*;
use fastrand::Rng;
use promptpress::{Format, JsonError, Profile, Rule, Settings};
use serde_json::Value;
use std::collections::HashSet;

pub fn seeds(count: u64) -> impl Iterator<Item = Rng> {
    (0..count).map(Rng::with_seed)
}

/// A profile, or any mix of the rules that promise to be idempotent.
fn settings(rng: &mut Rng) -> Settings {
    let start = Settings::new().result_profile(generate::pick(rng, Profile::ALL));
    if rng.bool() {
        return start;
    }
    let lossy = [Rule::DescriptionCap, Rule::SiblingDescriptions];
    Rule::ALL.iter().fold(start, |settings, &rule| {
        settings.rule(rule, rng.bool() && !lossy.contains(&rule))
    })
}

#[test]
fn rewriting_the_output_changes_nothing() {
    let mut changed = 0;
    for mut rng in seeds(2500) {
        let (settings, conversation) = (settings(&mut rng), Conversation::new(&mut rng));
        let body = conversation.body();
        let (once, report) = rewrite_as(conversation.format, settings.clone(), &body);
        let (twice, _) = rewrite_as(conversation.format, settings.clone(), &once);
        assert_eq!(twice, once, "{settings:?}\n{body}");
        assert_eq!(report.bytes_after, once.len());
        changed += usize::from(report.changed);
    }
    assert!(changed > 2000, "{changed}");
}

#[test]
fn a_prefix_never_changes_as_the_conversation_grows() {
    for mut rng in seeds(600) {
        let (settings, mut conversation) = (settings(&mut rng), Conversation::new(&mut rng));
        let (whole, _) = rewrite_as(conversation.format, settings.clone(), &conversation.body());
        let mut items = conversation.items_of(&whole);
        while conversation.shorten() {
            items.pop_last();
            let (shorter, _) =
                rewrite_as(conversation.format, settings.clone(), &conversation.body());
            assert_eq!(conversation.items_of(&shorter), items);
        }
    }
}

#[test]
fn bytes_outside_tools_and_results_stay_in_every_format() {
    let mut changed = HashSet::new();
    for mut rng in seeds(1500) {
        let conversation = Conversation::new(&mut rng);
        let body = conversation.body();
        let (out, report) = rewrite_as(conversation.format, settings(&mut rng), &body);
        assert_eq!(
            conversation.items_of(&out).len(),
            conversation.items_of(&body).len()
        );
        if report.schemas.changed > 0 && report.results.changed > 0 {
            changed.insert(conversation.format);
        }
    }
    assert_eq!(changed.len(), Format::ALL.len());
}

#[test]
fn serde_json_agrees_on_what_is_well_formed() {
    let mut well_formed = 0;
    for mut rng in seeds(10_000) {
        let text = generate::json_text(&mut rng);
        let text = generate::damage(&mut rng, &text);
        let theirs = serde_json::from_str::<Value>(&text);
        // Unlike the grammar, serde_json refuses numbers that it can't hold and lone surrogates.
        if theirs.as_ref().is_err_and(|error| {
            ["range", "surrogate", "hex"]
                .iter()
                .any(|word| error.to_string().contains(word))
        }) {
            continue;
        }
        assert_eq!(JsonError::check(&text).is_ok(), theirs.is_ok(), "{text}");
        if let Ok(value) = theirs {
            assert_eq!(parse(&promptpress::compact(&text)), value);
            well_formed += 1;
        }
    }
    assert!((3000..8000).contains(&well_formed), "{well_formed}");
}

#[test]
fn a_result_in_a_request_and_alone_come_out_the_same() {
    for mut rng in seeds(5000) {
        let result = generate::result(&mut rng);
        let body = parse(&rewrite(Profile::Safe, &request(Value::Null, &result)).0);
        assert_eq!(
            body["messages"][1]["content"],
            *promptpress::compact(&result),
            "{result:?}"
        );
    }
}

#[test]
fn a_damaged_body_is_rewritten_or_goes_on_unchanged() {
    for mut rng in seeds(1500) {
        let conversation = Conversation::new(&mut rng);
        let body = generate::damage(&mut rng, &conversation.body());
        let (out, report) = rewrite_as(conversation.format, settings(&mut rng), &body);
        assert_eq!(
            report.skipped.is_none(),
            JsonError::check(&body).is_ok(),
            "{body}"
        );
        assert!(
            if report.skipped.is_some() {
                out == body
            } else {
                JsonError::check(&out).is_ok()
            },
            "{body}"
        );
    }
}
