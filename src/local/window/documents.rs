//! Documents: each is embedded whole, and once, or the request is refused.
//!
//! `/api/embed` with `truncate: false` refuses one that is too long. So the request itself is the test, and the window
//! grows only after that refusal. `/v1/embeddings` ignores the field, so its requests go to `/api/embed` too.

use super::choice::{Embedded, Fit, Next, Refusal, WindowChoice};
use super::resize::Obstacle;
use super::target::{Stage, Target};
use crate::base::notice::Notice;
use crate::cut::Unaided;
use crate::local::io::{Answer, SideCalls};
use crate::local::lock::ChoosingGuard;
use crate::local::runner::LoadError;
use crate::wire::{Documents, RunnerSize, SetWindowBy};
use std::cmp::Reverse;

/// The most that a tokenizer puts around a document.
const TOKENS_AROUND_DOCUMENT: u64 = 8;
/// The least `num_batch` that Ollama gives a model which states none.
const MIN_DEFAULT_BATCH: u64 = 512;

pub(super) struct Embedding<'io, Io> {
    target: Target<'io, Io>,
    pub stage: Stage<RunnerSize>,
}

impl<'io, Io: SideCalls> Embedding<'io, Io> {
    pub fn new(target: Target<'io, Io>, guard: ChoosingGuard) -> Self {
        Self {
            target,
            stage: Stage::Unsent(guard),
        }
    }

    /// The first size to send the documents with, or the next one after Ollama has refused them.
    pub async fn next(&mut self) -> Next {
        let target = &self.target;
        let documents = Documents::read(target.request.text()).unwrap_or_default();
        loop {
            let (guard, size, unaided) = match std::mem::take(&mut self.stage) {
                Stage::Unsent(guard) => {
                    let size = first_size(target, &guard).await;
                    (guard, size, Unaided::Same)
                }
                Stage::Sent(guard, refused) => {
                    let guard = guard.choose_again().await;
                    match after_refusal(target, &guard, &documents, refused).await {
                        Ok(size) => (guard, size, Unaided::TooLong),
                        Err(refusal) => return Next::Refuse(refusal),
                    }
                }
                Stage::Over => return Next::Send(target.request.with_unknown_window().0),
            };
            let sending = guard.into_sending(false);
            if target.request.route.is_ollamas() {
                self.stage = Stage::Sent(sending, size);
                let options = size.window.map(|_| target.options.options(size));
                return Next::Send(WindowChoice {
                    set_by: options.map(|options| SetWindowBy::Options(options.to_string())),
                    unaided,
                    ..target.choice(Fit::Proven, size.window)
                });
            }
            let answer = embed(target, &documents, None, size).await;
            if !answer.is_too_long() {
                return respond(target, &documents, &answer, size, unaided);
            }
            self.stage = Stage::Sent(sending, size);
        }
    }
}

/// The size that we gave the loaded runner, if we did. Otherwise the request goes with its own.
async fn first_size(target: &Target<'_, impl SideCalls>, guard: &ChoosingGuard) -> RunnerSize {
    let grown = guard.with_facts(|facts| facts.grown);
    let window = grown.window.or_else(|| target.derived().largest_window());
    if window.is_none() || window < target.own_window() {
        return RunnerSize::default();
    }
    target.runner(guard).look().await;
    match guard.with_facts(|facts| facts.loaded_window()) == window {
        true => RunnerSize { window, ..grown },
        false => RunnerSize::default(),
    }
}

/// Loads a size that holds the longest document at one token a byte, within the large window. Fails if that is no
/// larger than the one that was `refused`, or does not load.
async fn after_refusal(
    target: &Target<'_, impl SideCalls>,
    guard: &ChoosingGuard,
    documents: &Documents<'_>,
    refused: RunnerSize,
) -> Result<RunnerSize, Refusal> {
    let runner = target.runner(guard);
    guard.wait_for_senders().await;
    runner.look().await;
    let (loaded, grown) = guard.with_facts(|facts| (facts.loaded_window(), facts.grown));
    // Another request has grown it meanwhile.
    if loaded == grown.window && grown.batch > refused.batch && grown.window >= refused.window {
        return Ok(grown);
    }
    let longest = documents.sizes().max().unwrap_or_default();
    let batch = (longest + TOKENS_AROUND_DOCUMENT)
        .next_power_of_two()
        .min(target.large_window());
    let window = refused.window.or(loaded).or(target.own_window());
    let refused_batch = refused.batch.unwrap_or(MIN_DEFAULT_BATCH);
    let mut obstacle = None;
    if batch > refused_batch.min(window.unwrap_or(0)) {
        let tokens = batch.max(window.unwrap_or(0));
        let size = RunnerSize {
            window: Some(tokens),
            batch: Some(batch),
        };
        let Err(LoadError::Failed(error)) = runner.load(size).await else {
            runner.assume_loaded(tokens);
            guard.with_facts(|facts| facts.grown = size);
            return Ok(size);
        };
        obstacle = Some(Obstacle::DoesNotLoad {
            window: batch,
            error,
        });
    }
    let index = first_too_long(target, documents, refused).await;
    Err(refusal(
        index,
        window.unwrap_or(target.trained_length),
        obstacle,
    ))
}

async fn embed(
    target: &Target<'_, impl SideCalls>,
    documents: &Documents<'_>,
    only: Option<usize>,
    size: RunnerSize,
) -> Answer {
    let query = documents.query(only, &target.options, &target.model.listed.name, size);
    target.ollama.io.ask(query).await
}

/// After any failure the request goes to its own route, so that the client gets the server's own words.
fn respond<Io>(
    target: &Target<Io>,
    documents: &Documents,
    answer: &Answer,
    size: RunnerSize,
    unaided: Unaided,
) -> Next {
    let model = &target.request.fields.model;
    let written = |answer| documents.openai_response(answer, model);
    match answer.ok().and_then(written) {
        Some(body) => Next::Respond(Embedded {
            body,
            unaided,
            window: size.window,
        }),
        None => Next::Send(WindowChoice {
            notice: Some(Notice::CannotProbe),
            ..target.choice(Fit::Unproven, None)
        }),
    }
}

fn refusal(index: Option<usize>, window: u64, obstacle: Option<Obstacle>) -> Refusal {
    let culprit = match index {
        Some(index) => format!("input[{index}]"),
        None => "a document".to_owned(),
    };
    let cause = obstacle
        .as_ref()
        .map(Obstacle::as_cause)
        .unwrap_or_default();
    let detail = format!(
        "{culprit} is longer than the window, which can't grow past {window}{cause}. Split it, or let it be cut with \
         truncate: true or --allow-cuts"
    );
    Refusal::too_long(window.saturating_add(1), window, detail)
}

/// Ollama does not say which document it has refused, so they are tried one by one, from the longest.
async fn first_too_long(
    target: &Target<'_, impl SideCalls>,
    documents: &Documents<'_>,
    size: RunnerSize,
) -> Option<usize> {
    let mut by_size: Vec<(usize, u64)> = documents.sizes().enumerate().collect();
    if by_size.len() == 1 {
        return Some(0);
    }
    by_size.sort_unstable_by_key(|&(index, bytes)| (Reverse(bytes), index));
    for (index, _) in by_size {
        let answer = embed(target, documents, Some(index), size).await;
        if answer.ok().is_none() {
            return answer.is_too_long().then_some(index);
        }
    }
    None
}
