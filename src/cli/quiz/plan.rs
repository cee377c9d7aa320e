//! The requests to send, and how their answers pair up.

use super::families::FAMILIES;
use super::model::ROUTE;
use super::scene::Question;
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use crate::settings::profile::Profile;
use crate::settings::rules::Rule;
use anyhow::{Result, anyhow};
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fmt;

/// Settings to try: a profile without some rules.
#[derive(Clone)]
pub struct Candidate {
    pub profile: Profile,
    pub without: Vec<Rule>,
}

impl Candidate {
    fn settings(&self) -> Settings {
        let switch_off = |settings: Settings, &rule| settings.rule(rule, false);
        self.without.iter().fold(self.profile.into(), switch_off)
    }

    pub fn settings_json(&self, model: &str) -> Value {
        let mut settings = json!({"model_profiles": {model: self.profile.name()}});
        for rule in &self.without {
            settings["rules"][rule.name()] = false.into();
        }
        settings
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.profile)?;
        for (index, rule) in self.without.iter().enumerate() {
            write!(f, " {} {rule}", if index == 0 { "without" } else { "and" })?;
        }
        Ok(())
    }
}

pub struct Plan {
    scenes: Vec<PlannedScene>,
    pub prompts: Vec<Prompt>,
    /// Each request's place among the prompts, so that none is sent twice.
    places: HashMap<String, usize>,
}

struct PlannedScene {
    family: &'static str,
    request: Value,
    questions: Vec<Question>,
}

pub struct Prompt {
    pub request: Value,
    pub answer: String,
}

/// One question, about a scene as it was and as a candidate rewrote it.
pub struct PromptPair {
    pub family: &'static str,
    /// The rules without which the scene would have been written otherwise.
    pub rules: Vec<Rule>,
    /// Places among the prompts.
    pub before: usize,
    pub after: usize,
}

impl Plan {
    pub fn new(model: &str, size: u32, seed: u64) -> Self {
        let mut scenes = Vec::new();
        let mut rng = Rng::with_seed(seed);
        for family in FAMILIES {
            let mut rng = rng.fork();
            for _ in 0..size {
                let scene = (family.scene)(&mut rng);
                scenes.push(PlannedScene {
                    family: family.name,
                    request: scene.request(model),
                    questions: scene.questions,
                });
            }
        }
        Self {
            scenes,
            prompts: Vec::new(),
            places: HashMap::new(),
        }
    }

    /// Adds the prompts that this candidate needs. A scene that it leaves alone is not asked about.
    pub fn add(&mut self, candidate: &Candidate) -> Result<Vec<PromptPair>> {
        let settings = candidate.settings();
        let mut pairs = Vec::new();
        for index in 0..self.scenes.len() {
            let PlannedScene { family, .. } = self.scenes[index];
            let original = self.scenes[index].request.clone();
            let rewritten = rewrite(&original, settings.clone())?;
            if rewritten == original {
                continue;
            }
            let mut rules = Vec::new();
            for &rule in Rule::ALL.iter().filter(|&&rule| settings.has_rule(rule)) {
                if rewrite(&original, settings.clone().rule(rule, false))? != rewritten {
                    rules.push(rule);
                }
            }
            // The questions on one text follow each other, for the server's cache.
            let before = self.ask(index, &original);
            let after = self.ask(index, &rewritten);
            let pair = |(before, after)| PromptPair {
                family,
                rules: rules.clone(),
                before,
                after,
            };
            pairs.extend(before.into_iter().zip(after).map(pair));
        }
        Ok(pairs)
    }

    /// The places of the prompts that ask a scene's questions about this form of it.
    fn ask(&mut self, scene: usize, form: &Value) -> Vec<usize> {
        let place = |question: &Question| {
            let mut request = form.clone();
            let content = format!("{} Answer with the value only.", question.text);
            if let Some(messages) = request["messages"].as_array_mut() {
                messages.push(json!({"role": "user", "content": content}));
            }
            *self.places.entry(request.to_string()).or_insert_with(|| {
                let answer = question.answer.clone();
                self.prompts.push(Prompt { request, answer });
                self.prompts.len() - 1
            })
        };
        self.scenes[scene].questions.iter().map(place).collect()
    }
}

fn rewrite(request: &Value, settings: Settings) -> Result<Value> {
    let body = request.to_string();
    let rewriter = Rewriter::new(settings);
    let route = rewriter
        .settings()
        .admit("POST", ROUTE, [])
        .map_err(|reason| anyhow!("the request is not rewritten: {reason}"))?;
    let rewritten = rewriter.rewrite(&route, body.as_bytes());
    Ok(serde_json::from_slice(&rewritten.body)?)
}
