//! The promises, on seeded random inputs.

use crate::generate;
use crate::support::*;
use fastrand::Rng;
use promptpress::{JsonError, Profile, Rule, Settings};
use serde_json::Value;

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
        let (settings, body) = (
            settings(&mut rng),
            generate::conversation(&mut rng).to_string(),
        );
        let (once, report) = rewrite(settings.clone(), &body);
        assert_eq!(
            rewrite(settings.clone(), &once).0,
            once,
            "{settings:?}\n{body}"
        );
        assert_eq!(report.bytes_after, once.len());
        changed += usize::from(report.changed);
    }
    assert!(changed > 2000, "{changed}");
}

#[test]
fn a_prefix_never_changes_as_the_conversation_grows() {
    for mut rng in seeds(600) {
        let (settings, mut body) = (settings(&mut rng), generate::conversation(&mut rng));
        let mut whole = parse(&rewrite(settings.clone(), &body.to_string()).0);
        while body["messages"].as_array_mut().unwrap().pop().is_some() {
            whole["messages"].as_array_mut().unwrap().pop();
            assert_eq!(
                rewrite(settings.clone(), &body.to_string()).0,
                whole.to_string()
            );
        }
    }
}

#[test]
fn only_tools_and_results_change() {
    let rest = |mut body: Value| {
        body["tools"].take();
        body["messages"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|message| drop(message["content"].take()));
        body
    };
    for mut rng in seeds(500) {
        let body = generate::conversation(&mut rng);
        assert_eq!(
            rest(parse(&rewrite(settings(&mut rng), &body.to_string()).0)),
            rest(body)
        );
    }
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
        let body = generate::conversation(&mut rng).to_string();
        let body = generate::damage(&mut rng, &body);
        let (out, report) = rewrite(settings(&mut rng), &body);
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
