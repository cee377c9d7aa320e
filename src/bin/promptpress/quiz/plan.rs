//! The requests to send, and how their answers pair up.

use super::families::FAMILIES;
use super::model::ROUTE;
use super::scene::Question;
use anyhow::{Result, anyhow};
use fastrand::Rng;
use promptpress::{Profile, Rewriter};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Plan {
    pub prompts: Vec<Prompt>,
    pub pairs: Vec<PromptPair>,
}

pub struct Prompt {
    pub request: Value,
    pub answer: String,
}

/// One question, about a scene as it was and as a profile rewrote it.
pub struct PromptPair {
    pub profile: Profile,
    pub family: &'static str,
    /// Places among the prompts.
    pub before: usize,
    pub after: usize,
}

impl Plan {
    /// A scene that no profile changes is not asked about, and no request is sent twice.
    pub fn new(model: &str, profiles: &[Profile], size: u32, seed: u64) -> Result<Self> {
        let mut plan = Self::default();
        let mut rng = Rng::with_seed(seed);
        for family in FAMILIES {
            let mut rng = rng.fork();
            for _ in 0..size {
                let scene = (family.scene)(&mut rng);
                let original = scene.request(model);
                let first_prompt = plan.prompts.len();
                for &profile in profiles {
                    let rewritten = rewrite(&original, profile)?;
                    if rewritten == original {
                        continue;
                    }
                    // The questions on one text follow each other, for the server's cache.
                    let before = plan.ask(first_prompt, &original, &scene.questions);
                    let after = plan.ask(first_prompt, &rewritten, &scene.questions);
                    let pairs = before
                        .into_iter()
                        .zip(after)
                        .map(|(before, after)| PromptPair {
                            profile,
                            family: family.name,
                            before,
                            after,
                        });
                    plan.pairs.extend(pairs);
                }
            }
        }
        Ok(plan)
    }

    /// The places of the questions' prompts. Those from `first` on are used again where they fit.
    fn ask(&mut self, first: usize, scene: &Value, questions: &[Question]) -> Vec<usize> {
        let place = |question: &Question| {
            let mut request = scene.clone();
            let content = format!("{} Answer with the value only.", question.text);
            if let Some(messages) = request["messages"].as_array_mut() {
                messages.push(json!({"role": "user", "content": content}));
            }
            let known = (first..self.prompts.len()).find(|&at| self.prompts[at].request == request);
            known.unwrap_or_else(|| {
                let answer = question.answer.clone();
                self.prompts.push(Prompt { request, answer });
                self.prompts.len() - 1
            })
        };
        questions.iter().map(place).collect()
    }
}

fn rewrite(request: &Value, profile: Profile) -> Result<Value> {
    let body = request.to_string();
    let rewriter = Rewriter::new(profile);
    let route = rewriter
        .settings()
        .admit("POST", ROUTE, [])
        .map_err(|reason| anyhow!("the request is not rewritten: {reason}"))?;
    let rewritten = rewriter.rewrite(&route, body.as_bytes());
    Ok(serde_json::from_slice(&rewritten.body)?)
}
