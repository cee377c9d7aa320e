//! `promptpress quiz`: asks a model about results before and after a profile, and compares its answers.

use super::model::Model;
use super::plan::{Candidate, Plan, Prompt};
use super::render::{as_json, as_table};
use super::score::{Grade, ProfileScore, is_right};
use crate::cli::client::server_url;
use crate::cli::messages::say;
use crate::settings::profile::Profile;
use crate::settings::rules::Rule;
use anyhow::{Context, Result};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use std::io::Write;

/// Each has the rules of the one before it.
const PROFILES: [Profile; 3] = [Profile::Safe, Profile::Lean, Profile::Dense2];
/// Where no bar can be drawn, progress is told this many times.
const PROGRESS_LINES: usize = 10;

#[derive(Args)]
pub struct Quiz {
    /// A server that speaks Chat Completions, such as http://127.0.0.1:11434 or `https://api.openai.com/v1`
    #[arg(long)]
    url: String,
    /// The model's name on that server
    #[arg(long, value_name = "NAME")]
    model: String,
    /// The environment variable that holds the key. If it is not set, no key is sent
    #[arg(long, value_name = "NAME", default_value = "OPENAI_API_KEY")]
    key_variable: String,
    /// Results of each layout, with three questions each. More show a smaller loss
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=100))]
    size: u32,
    /// Another number gives other results and questions
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The longest reply. A model that thinks first may need more
    #[arg(long, value_name = "TOKENS", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..))]
    max_tokens: u32,
    /// Say how many requests it would send, and send none
    #[arg(long)]
    dry_run: bool,
    /// Write the scores and the settings as JSON
    #[arg(long)]
    json: bool,
}

impl Quiz {
    pub fn run(self) -> Result<()> {
        let server = server_url("--url", &self.url)?;
        let key = std::env::var(&self.key_variable)
            .ok()
            .filter(|key| !key.is_empty());
        let model = Model::new(&server, key.as_deref(), self.max_tokens)?;
        let mut plan = Plan::new(&self.model, self.size, self.seed);
        for profile in PROFILES {
            plan.add(&whole(profile))?;
        }
        say(format_args!(
            "the quiz sends {} short requests, with {} key in {}, and more if it must try a profile without a rule",
            plan.prompts.len(),
            if key.is_some() { "the" } else { "no" },
            self.key_variable
        ));
        if self.dry_run {
            return Ok(());
        }
        let mut sitting = Sitting {
            model,
            plan,
            right: Vec::new(),
        };
        let Findings {
            profiles,
            retests,
            best,
        } = tokio::runtime::Runtime::new()?.block_on(sitting.examine())?;
        let settings = best.settings_json(&self.model);
        let text = if self.json {
            let by_name = |scores: &[ProfileScore]| {
                let entry = |score: &ProfileScore| (score.candidate.to_string(), as_json(score));
                scores.iter().map(entry).collect::<serde_json::Value>()
            };
            let profiles = by_name(&profiles);
            let retests = by_name(&retests);
            let whole = json!({"profiles": profiles, "retests": retests, "settings": settings});
            format!("{whole:#}")
        } else {
            let tables: String = profiles.iter().chain(&retests).map(as_table).collect();
            format!("{tables}Use {best} with this model. The settings for that:\n{settings}")
        };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }
}

fn whole(profile: Profile) -> Candidate {
    Candidate {
        profile,
        without: Vec::new(),
    }
}

struct Sitting {
    model: Model,
    plan: Plan,
    /// Whether the reply was right, for each of the plan's prompts that has been sent.
    right: Vec<bool>,
}

struct Findings {
    profiles: Vec<ProfileScore>,
    /// The profiles that were tried again without a rule.
    retests: Vec<ProfileScore>,
    best: Candidate,
}

impl Sitting {
    /// Goes from profile to profile while they pass. Each may lose one of the rules that it adds.
    async fn examine(&mut self) -> Result<Findings> {
        let mut profiles = Vec::new();
        let mut retests = Vec::new();
        for profile in PROFILES {
            profiles.push(self.score(whole(profile)).await?);
        }
        let mut best: Option<Candidate> = None;
        for first_try in &profiles {
            let mut candidate = first_try.candidate.clone();
            let mut score = first_try;
            if let Some(best) = best.as_ref().filter(|best| !best.without.is_empty()) {
                candidate.without.clone_from(&best.without);
                retests.push(self.score(candidate.clone()).await?);
                score = &retests[retests.len() - 1];
            }
            let has_passed = |rule| {
                best.as_ref()
                    .is_some_and(|best| Rule::is_in(rule, best.profile))
            };
            if let Some(rule) = score.costliest_rule(|rule| !has_passed(rule)) {
                candidate.without.push(rule);
                retests.push(self.score(candidate.clone()).await?);
                score = &retests[retests.len() - 1];
            }
            // `safe` has few scenes, and none once it is without their rule. It is the least there is.
            if best.is_some() && score.grade() != Grade::Passed {
                break;
            }
            best = Some(candidate);
        }
        Ok(Findings {
            profiles,
            retests,
            best: best.unwrap_or(whole(Profile::Safe)),
        })
    }

    async fn score(&mut self, candidate: Candidate) -> Result<ProfileScore> {
        let pairs = self.plan.add(&candidate)?;
        let unsent = &self.plan.prompts[self.right.len()..];
        if !unsent.is_empty() {
            if !self.right.is_empty() {
                say(format_args!(
                    "trying {candidate} takes {} more",
                    unsent.len()
                ));
            }
            self.right.extend(ask_all(&mut self.model, unsent).await?);
        }
        Ok(ProfileScore::new(candidate, &pairs, &self.right))
    }
}

/// Whether each reply was right.
async fn ask_all(model: &mut Model, prompts: &[Prompt]) -> Result<Vec<bool>> {
    let total = prompts.len();
    let bar = ProgressBar::new(total as u64).with_style(ProgressStyle::with_template(
        "{wide_bar} {pos}/{len}, {eta} left",
    )?);
    let mut right = Vec::new();
    let mut unfinished = 0;
    for (number, prompt) in (1..).zip(prompts) {
        let reply = model.ask(&prompt.request).await;
        let reply = reply.with_context(|| format!("request {number} of {total}"))?;
        right.push(is_right(&reply.text, &prompt.answer));
        unfinished += usize::from(reply.ran_out_of_tokens);
        bar.inc(1);
        if bar.is_hidden() && number % total.div_ceil(PROGRESS_LINES) == 0 {
            say(format_args!("{number} of {total} answered"));
        }
    }
    bar.finish_and_clear();
    if unfinished > 0 {
        say(format_args!(
            "{unfinished} replies ran out of tokens before their answer, and count as wrong: raise --max-tokens"
        ));
    }
    Ok(right)
}
