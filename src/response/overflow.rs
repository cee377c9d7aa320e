//! Tells a refusal of a prompt as too long from other errors, and reads the sizes that it states.

use super::ending::{Ending, Rejection};
use crate::base::doubt::Doubt;

/// Words that say it in one piece.
const SIGNS: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context_window_exceeded",
    "prompt_too_long",
    "maximum context length",
    "maximum prompt length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "too many input tokens",
    "too many tokens:",
    "context length of only",
    "reduce the length of the messages",
    ">= n_ctx",
    "while limit is",
    "`max_new_tokens` must be <=",
    "`inputs` must have less than",
];
/// Otherwise it takes one of these words, with one of the measures below.
const EXCESS: &[&str] = &[
    "exceed",
    "longer than",
    "greater than",
    "larger than",
    "overflow",
];
const MEASURES: &[&str] = &[
    "context length",
    "context size",
    "context window",
    "context limit",
    "maximum context",
    "the context",
    "available context",
    "model length",
    "model maximum",
    "model token limit",
    "maximum allowed length",
    "maximum number of tokens",
    "prompt token count",
    "input token count",
];
/// Limits on the rate or the reply use the same words.
const OTHER_LIMITS: &[&str] = &["rate limit", "per min", "quota", "deadline"];
/// Qwen's template says this when the server has dropped the user's message.
const NO_USER_MESSAGE: &str = "no user query found";
const BOUND_ELSEWHERE: &str = "bound to a different conversation";
/// "cache" alone is not enough: a proxy's error page and a full KV cache speak of one too.
const MARKER_WORDS: &[&str] = &[
    "cache_control",
    "cachecontrol",
    "cache control",
    "cache_point",
    "cachepoint",
    "cache point",
    "cache breakpoint",
    "cache marker",
    "prompt cache",
    "to cache",
    "caching",
];
/// With one of the fields below, these refuse a list of blocks in a string's place.
const STRING_WANTED: &[&str] = &[
    "be a string",
    "be string",
    "valid string",
    "expected a string",
    "expected string",
    "type string",
];
const FIELDS_OF_BLOCKS: &[&str] = &["content", "system"];

/// The words before and after the prompt's size. The first pair that fits counts.
const AROUND_PROMPT: &[(&str, &str)] = &[
    ("\"n_prompt_tokens\":", ""),
    ("prompt is too long:", ""),
    ("input token count (", ""),
    ("resulted in", ""),
    ("at least", " input tokens"),
    ("(", " in the messages"),
    ("(", " in your prompt"),
    ("(", " of text input"),
    (":", " tokens from the input"),
    ("request has", ""),
    ("prompt contains", " input tokens"),
    ("contains", " tokens"),
    ("input length (", ""),
    ("input (", " tokens"),
    ("request (", " tokens"),
    ("prompt tokens (", ""),
    ("prompt token count of", ""),
    ("current length is", ""),
    ("given:", ""),
    ("n_keep (", ""),
    ("n_keep:", ""),
    ("context limit:", " +"),
    ("(requested:", ""),
];
/// This is the prompt's size only if the error says nothing of the reply's.
const AROUND_TOTAL: &[(&str, &str)] = &[
    ("you requested about", " tokens"),
    ("you requested", " tokens"),
];
const REPLY_WORDS: [&str; 2] = ["output", "completion"];
const AROUND_WINDOW: &[(&str, &str)] = &[
    ("\"n_ctx\":", ""),
    ("n_ctx (", ""),
    ("n_ctx:", ""),
    ("maximum context length is", ""),
    ("maximum prompt length is", ""),
    ("context length (", ""),
    ("context length of only", ""),
    ("context length of", ""),
    ("context size (", ""),
    ("tokens >", ""),
    (" >", ","),
    ("tokens allowed (", ""),
    ("tokens allowed", ""),
    ("too large for model with", ""),
    ("maximum model length of", ""),
    ("maximum allowed length (", ""),
    ("model maximum (", ""),
    ("token limit:", ""),
    ("limit of", ""),
    ("limit is", ""),
    ("must be <=", ""),
    ("must have less than", ""),
];

pub(crate) fn classify(error: &str) -> Ending {
    // One server's error may stand quoted in another's.
    let error = error
        .to_ascii_lowercase()
        .replace("u003e", ">")
        .replace("u003c", "<")
        .replace("u0027", "'")
        .replace('\\', "");
    let has = |words: &[&str]| words.iter().any(|word| error.contains(word));
    let is_too_long = has(SIGNS) || (has(EXCESS) && has(MEASURES) && !has(OTHER_LIMITS));
    if !is_too_long {
        return if error.contains(NO_USER_MESSAGE) {
            Ending::NoUserMessage
        } else if error.contains(BOUND_ELSEWHERE) {
            Ending::Rejected(Rejection::BoundElsewhere)
        } else if has(MARKER_WORDS) {
            Ending::Rejected(Rejection::OfCache)
        } else if has(STRING_WANTED) && has(FIELDS_OF_BLOCKS) {
            Ending::Rejected(Rejection::OfBlocks)
        } else {
            Ending::Unknown(Doubt::ServerError)
        };
    }
    let find = |pairs: &[(&str, &str)]| pairs.iter().find_map(|pair| number_between(&error, *pair));
    Ending::Overflow {
        prompt: find(AROUND_PROMPT).or_else(|| {
            if has(&REPLY_WORDS) {
                None
            } else {
                find(AROUND_TOTAL)
            }
        }),
        window: find(AROUND_WINDOW),
    }
}

fn number_between(text: &str, (before, after): (&str, &str)) -> Option<u64> {
    text.match_indices(before).find_map(|(at, _)| {
        let rest = text[at + before.len()..].trim_start();
        let length = number_length(rest.as_bytes());
        let is_tokens = rest[length..].starts_with(after) && !rest[length..].starts_with(" char");
        if !is_tokens {
            return None;
        }
        rest[..length].replace(',', "").parse().ok()
    })
}

/// Commas may part a number's thousands.
fn number_length(text: &[u8]) -> usize {
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut length = digits(text);
    while length > 0 && text.get(length) == Some(&b',') && digits(&text[length + 1..]) == 3 {
        length += ",000".len();
    }
    length
}
