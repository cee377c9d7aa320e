//! Tells a refusal of a prompt as too long from other errors, and reads the sizes that it states.

use super::ending::Ending;
use crate::doubt::Doubt;

const SIGNS: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "too many input tokens",
    "too many tokens:",
    "exceeds the context",
    "exceeds the available context",
    "exceeds maximum context",
    "exceeds the maximum number of tokens",
    "exceed context limit",
    "longer than the maximum model length",
    "longer than the context length",
    "context length of only",
];
/// Words that the prompt's size follows.
const BEFORE_PROMPT: &[&str] = &[
    "\"n_prompt_tokens\":",
    "prompt is too long:",
    "input token count (",
    "resulted in",
    "you requested about",
    "you requested",
    "your request has",
    "prompt contains",
];
/// Words that the window's size follows.
const BEFORE_WINDOW: &[&str] = &[
    "\"n_ctx\":",
    "maximum context length is",
    "tokens >",
    "tokens \\u003e",
    "tokens allowed (",
    "tokens allowed",
    "too large for model with",
    "maximum model length of",
    "context length of only",
];

pub(super) fn classify(error: &str) -> Ending {
    let error = error.to_ascii_lowercase();
    if !SIGNS.iter().any(|sign| error.contains(sign)) {
        return Ending::Unknown(Doubt::ServerError);
    }
    let number_after = |leads: &[&str]| {
        leads.iter().find_map(|lead| {
            error
                .split_once(lead)?
                .1
                .trim_start()
                .split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        })
    };
    Ending::Overflow {
        prompt: number_after(BEFORE_PROMPT),
        window: number_after(BEFORE_WINDOW),
    }
}
