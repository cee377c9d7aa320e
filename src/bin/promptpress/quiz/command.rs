use super::model::Model;
use super::plan::Plan;
use super::score::{AnswerCounts, Grade, ProfileScore, is_right};
use crate::client::server_url;
use crate::messages::say;
use anyhow::{Context, Result};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use promptpress::Profile;
use serde_json::{Value, json};
use std::io::Write;

/// Each has the rules of the one before it.
const PROFILES: [Profile; 2] = [Profile::Lean, Profile::Dense2];
/// Where no bar can be drawn, progress is told this many times.
const PROGRESS_LINES: usize = 10;

#[derive(Args)]
pub struct Quiz {
    /// A server that speaks Chat Completions, such as http://127.0.0.1:11434 or https://api.openai.com/v1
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
        let mut model = Model::new(&server, key.as_deref(), self.max_tokens)?;
        let plan = Plan::new(&self.model, &PROFILES, self.size, self.seed)?;
        say(format_args!(
            "the quiz sends {} short requests, with {} key in {}",
            plan.prompts.len(),
            if key.is_some() { "the" } else { "no" },
            self.key_variable
        ));
        if self.dry_run {
            return Ok(());
        }
        let right = tokio::runtime::Runtime::new()?.block_on(ask_all(&mut model, &plan))?;
        let scores = PROFILES.map(|profile| ProfileScore::new(profile, &plan, &right));
        let passed = scores
            .iter()
            .take_while(|score| score.grade() == Grade::Passed);
        let best = passed.last().map_or(Profile::Safe, |score| score.profile);
        let settings = json!({"model_profiles": {&self.model: best.name()}});
        let text = if self.json {
            let profiles: Value = scores
                .iter()
                .map(|score| (score.profile.name(), as_json(score)))
                .collect();
            format!("{:#}", json!({"profiles": profiles, "settings": settings}))
        } else {
            let tables: String = scores.iter().map(as_table).collect();
            format!("{tables}Use {best} with this model. The settings for that:\n{settings}")
        };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }
}

/// Whether each reply was right.
async fn ask_all(model: &mut Model, plan: &Plan) -> Result<Vec<bool>> {
    let total = plan.prompts.len();
    let bar = ProgressBar::new(total as u64).with_style(ProgressStyle::with_template(
        "{wide_bar} {pos}/{len}, {eta} left",
    )?);
    let (mut right, mut unfinished) = (Vec::new(), 0);
    for (number, prompt) in (1..).zip(&plan.prompts) {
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

fn as_table(score: &ProfileScore) -> String {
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
    let profile = score.profile.name();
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
        Grade::LosesAnswers => "costs this model answers: don't use it",
        Grade::TooFewRight => "can't be judged: the model got too few right even before rewriting",
    };
    format!("{out}\n{profile} {conclusion}.\n\n")
}

fn as_json(score: &ProfileScore) -> Value {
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
