//! Finds a long fixed text that stands in one block with text that varies.
//!
//! Claude's cache ends only at the end of a block, so no marker can cache such a text. promptpress does not split the block
//! itself: signed thinking would be bound to a split that another replica does not make.

use super::texts::Texts;
use super::tokens::{CountedRequest, Tokenizer};
use crate::base::hash::{hash, mix};
use crate::cache;
use crate::cli::prices::{Charge, Rates};
use std::collections::HashMap;
use std::time::SystemTime;

/// Few models cache a shorter prefix.
const MIN_FIXED_TOKENS: i64 = 1024;
/// A text that varies only once may be a question that its user has edited.
const MIN_READERS: u64 = 2;
/// Two texts are compared if they start with this many bytes alike.
const KEY_BYTES: usize = 3072;
/// How many of a request's first texts are looked at.
const MAX_TEXTS: usize = 16;
/// Past this, the texts that have never varied are forgotten.
const MAX_KEPT_BYTES: usize = 16 << 20;
/// The split moves back by up to this many bytes, to the end of a line.
const MAX_BYTES_TO_LINE_END: usize = 400;

/// One request that does not go on from an earlier one.
pub struct Opening<'o> {
    pub texts: &'o Texts,
    pub request: &'o CountedRequest,
    pub place: &'o str,
    pub time: Option<SystemTime>,
    /// The prompt's tokens that were not read from the cache, and what each cost.
    pub uncached: u64,
    pub uncached_rate: Charge,
    pub rates: &'o Rates,
}

pub struct SharedStart {
    /// What all its requests have started with.
    fixed: String,
    /// Hashes the whole text, as the latest request had it.
    latest: u64,
    time: Option<SystemTime>,
    /// The file and line of its first request, and the block in that.
    pub place: String,
    pub block: String,
    /// How many requests after the first could have read it.
    pub readers: u64,
    /// What each token of it would have cost less in all.
    saving: Charge,
}

impl SharedStart {
    /// Where to split: after how many characters, and in which line.
    pub fn split(&self) -> (usize, usize) {
        (self.fixed.chars().count(), self.fixed.lines().count())
    }

    /// The tokens that would have been read from the cache, and what that saves.
    pub fn saved(&self) -> (i64, Charge) {
        let tokens = Tokenizer::default().count(&self.fixed).tokens;
        (tokens * self.readers as i64, self.saving * tokens as f64)
    }

    /// Returns whether the text starts like the others, and then differs.
    fn add(&mut self, text: &str, opening: &Opening, tokenizer: &mut Tokenizer) -> bool {
        let has_expired = cache::has_expired(self.time, opening.time);
        self.time = opening.time;
        let whole = hash(0, text.as_bytes());
        if std::mem::replace(&mut self.latest, whole) == whole {
            return false;
        }
        let fixed = common_start(&self.fixed, text);
        let tokens = tokenizer.count(fixed).tokens;
        if tokens < MIN_FIXED_TOKENS || opening.uncached < tokens.unsigned_abs() / 2 {
            return false;
        }
        self.fixed.truncate(fixed.len());
        self.fixed.shrink_to_fit();
        self.readers += u64::from(!has_expired);
        let rates = opening.rates;
        self.saving += opening.uncached_rate - if has_expired { rates.write } else { rates.read };
        true
    }
}

fn common_start<'t>(known: &str, text: &'t str) -> &'t str {
    let mut pairs = text.char_indices().zip(known.chars());
    let differing = pairs.find(|((_, new), old)| new != old);
    let common = &text[..differing.map_or(known.len().min(text.len()), |((at, _), _)| at)];
    match common.rfind('\n') {
        Some(at) if differing.is_some() && common.len() - at <= MAX_BYTES_TO_LINE_END => {
            &common[..=at]
        }
        _ => common,
    }
}

#[derive(Default)]
pub struct SharedStarts {
    /// By the hash of the model, of all that stands before the text, and of its first bytes.
    starts: HashMap<u64, SharedStart>,
    kept_bytes: usize,
    /// So many have been found that one more would not be shown.
    is_full: bool,
}

impl SharedStarts {
    pub fn add(&mut self, opening: &Opening, tokenizer: &mut Tokenizer) {
        let Opening { texts, request, .. } = opening;
        let tools = request.items[..request.tools].iter();
        let mut before = tools.fold(texts.setting, |key, tool| mix(key, tool.hash));
        // What follows a tool's result is no fixed text.
        let messages = texts.rest_before.first().copied();
        let messages = &texts.rest[..messages.unwrap_or(texts.rest.len())];
        for (index, text) in texts
            .system
            .iter()
            .chain(messages)
            .take(MAX_TEXTS)
            .enumerate()
        {
            if let Some(start) = text.as_bytes().get(..KEY_BYTES) {
                let key = hash(before, start);
                let Some(known) = self.starts.get_mut(&key) else {
                    return self.remember(key, text, index, opening);
                };
                if known.add(text, opening, tokenizer) {
                    return;
                }
            }
            before = hash(before, text.as_bytes());
        }
    }

    /// `index` counts the system's texts, and then the messages'.
    fn remember(&mut self, key: u64, text: &str, index: usize, opening: &Opening) {
        if self.kept_bytes > MAX_KEPT_BYTES && !self.is_full {
            self.starts.retain(|_, start| start.readers > 0);
            self.kept_bytes = self.starts.values().map(|start| start.fixed.len()).sum();
            self.is_full = self.kept_bytes > MAX_KEPT_BYTES / 2;
        }
        if self.is_full {
            return;
        }
        self.kept_bytes += text.len();
        let start = SharedStart {
            fixed: text.to_owned(),
            latest: hash(0, text.as_bytes()),
            time: opening.time,
            place: opening.place.to_owned(),
            block: match index.checked_sub(opening.texts.system.len()) {
                Some(index) => format!("text {} of the messages", index + 1),
                None => format!("text {} of the system prompt", index + 1),
            },
            readers: 0,
            saving: opening.uncached_rate - opening.rates.write,
        };
        self.starts.insert(key, start);
    }

    pub fn found(&self) -> impl Iterator<Item = &SharedStart> {
        self.starts
            .values()
            .filter(|start| start.readers >= MIN_READERS)
    }
}
