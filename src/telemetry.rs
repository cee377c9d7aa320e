//! What the layers tell `tracing`. It never holds prompt text, credentials or URLs.

use crate::cut::Verdict;

#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
pub(crate) fn verdict(verdict: &Verdict) {
    #[cfg(feature = "tracing")]
    {
        macro_rules! log {
            ($level:ident) => {
                tracing::$level!(
                    target: "promptpress",
                    {
                        verdict = verdict.outcome.name(),
                        reason = verdict.outcome.reason(),
                        gen_ai.request.model = verdict.model.as_deref(),
                        gen_ai.usage.input_tokens = verdict.processed,
                        tag = verdict.tag.as_deref(),
                    },
                    "{verdict}"
                )
            };
        }
        if verdict.is_too_long() { log!(warn) } else { log!(debug) }
    }
}
