//! From the way a response ended to a verdict, with the anchors of many conversations.

use super::rule::{self, Background, Stated};
use super::shape::Shape;
use super::store::Store;
use super::verdict::{Outcome, Verdict};
use crate::base::doubt::Doubt;
use crate::response::{Ending, Usage};
use crate::wire::ServerKind;

/// Ollama is no router, so it does not matter which model its responses name.
const SERVED_BY_OLLAMA: u64 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finality {
    /// The response may not be the client's, so it leaves no anchor.
    Preview,
    Final,
}

pub(crate) struct CutJudge {
    store: Store,
}

impl CutJudge {
    pub fn new(anchor_bytes: usize) -> Self {
        Self {
            store: Store::new(anchor_bytes),
        }
    }

    /// Judges one exchange.
    pub fn judge(
        &self,
        shape: Result<&Shape, Doubt>,
        ending: Ending,
        stated: Stated,
        finality: Finality,
    ) -> Verdict {
        let unjudged = |outcome| match shape {
            Ok(shape) => rule::about(shape, outcome, stated),
            Err(_) => Verdict::new(outcome),
        };
        match (ending, shape) {
            (Ending::Overflow { prompt, window }, _) => {
                let verdict = unjudged(Outcome::Overflow);
                Verdict {
                    expected: prompt,
                    window: window.or(verdict.window),
                    ..verdict
                }
            }
            (Ending::NoUserMessage, Ok(shape)) if shape.has_user_text => {
                unjudged(Outcome::Overflow)
            }
            (Ending::NoUserMessage, _) => unjudged(Outcome::Unknown(Doubt::ServerError)),
            (Ending::Usage(usage), Err(doubt)) => Verdict {
                processed: Some(usage.processed),
                ..unjudged(Outcome::Unknown(doubt))
            },
            (_, Err(doubt)) | (Ending::Unknown(doubt), _) => unjudged(Outcome::Unknown(doubt)),
            (Ending::Usage(usage), Ok(shape)) => self.judge_usage(shape, usage, stated, finality),
        }
    }

    fn judge_usage(
        &self,
        shape: &Shape,
        usage: Usage,
        stated: Stated,
        finality: Finality,
    ) -> Verdict {
        let store = &self.store;
        let background = Background {
            stated,
            model: store.recall(shape),
        };
        let refusal = rule::about(shape, Outcome::Overflow, stated);
        // LM Studio answers 200 with no text to a prompt that it can't take.
        if usage.is_empty
            && refusal
                .window
                .is_some_and(|window| usage.processed > window)
        {
            let size = Some(usage.processed);
            return Verdict {
                processed: size,
                expected: size,
                ..refusal
            };
        }
        let is_ollama = stated.server == ServerKind::Ollama;
        let counts_thinking = is_ollama && shape.has_format && (shape.thinks || usage.has_thinking);
        // Neither count can be compared with another request's size.
        if usage.is_sum || counts_thinking {
            return rule::decide(shape, None, usage.processed, background).0;
        }
        let served = if is_ollama {
            SERVED_BY_OLLAMA
        } else {
            usage.served
        };
        let earlier = store.find(shape, served);
        let (verdict, lesson) = rule::decide(shape, earlier.as_ref(), usage.processed, background);
        if finality == Finality::Final {
            store.remember(shape, served, &verdict, lesson, background.model);
        }
        verdict
    }
}
