//! From the way a response ended to a verdict, with the anchors of many conversations.

use super::rule::{self, Background, Count, Stated};
use super::shape::Shape;
use super::store::Store;
use super::verdict::{Outcome, Verdict};
use crate::base::doubt::Doubt;
use crate::response::{Ending, Usage};
use crate::wire::ServerKind;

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
            (Ending::NoUserMessage | Ending::Rejected(_), _) => {
                unjudged(Outcome::Unknown(Doubt::ServerError))
            }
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
        let background = Background {
            stated,
            model: self.store.recall(shape),
        };
        let refusal = rule::about(shape, Outcome::Overflow, stated);
        // LM Studio answers 200 with no text to a prompt that it can't take.
        if usage.reply == Some(0)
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
        // Ollama's counts have one reading, and it is no router.
        let (mut count, served) = if is_ollama {
            (
                Count {
                    reply: usage.reply,
                    ..Count::exact(usage.processed)
                },
                stated.digest,
            )
        } else {
            (
                Count {
                    stated: usage.processed,
                    least: usage.least,
                    most: usage.most,
                    reply: if shape.sums_replies {
                        None
                    } else {
                        usage.reply
                    },
                },
                usage.served,
            )
        };
        if usage.is_provisional {
            let verdict = rule::decide(shape, None, count, background).0;
            let is_too_low = verdict.is_too_long() || verdict.omitted.is_some();
            let outcome = if is_too_low {
                Outcome::Unknown(Doubt::NoUsage)
            } else {
                verdict.outcome
            };
            return Verdict {
                outcome,
                omitted: None,
                ..verdict
            };
        }
        // Neither count can be compared with another request's size.
        if usage.is_sum || counts_thinking {
            count.reply = None;
            return rule::decide(shape, None, count, background).0;
        }
        let earlier = self.store.find(shape, served);
        let (verdict, update) = rule::decide(shape, earlier.as_ref(), count, background);
        if finality == Finality::Final {
            self.store
                .remember(shape, served, &verdict, update, background.model);
        }
        verdict
    }
}
