//! Which context window a request may have had. Few responses state it, so it is mostly inferred from the count.

use super::figure::{MIN_DEFAULT_WINDOW, MIN_TRAINED_LENGTH, is_left_by_cut, window_cut_to};
use super::shape::Shape;
use super::step::generous;
use serde::{Deserialize, Serialize};

/// What earlier exchanges have shown of a model.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ModelHistory {
    pub largest_prompt: u64,
    pub window: Option<u64>,
}

/// What is known of the window before the count is looked at.
pub(super) struct Windows {
    pub known: Option<u64>,
    /// It is the request's own `num_ctx`, which Ollama lowers in silence to the trained length.
    pub is_asked_for: bool,
    pub is_ollama: bool,
    pub model: ModelHistory,
}

impl Windows {
    pub fn likely(&self, processed: u64) -> Option<u64> {
        let least = processed
            .max(self.model.largest_prompt)
            .max(MIN_DEFAULT_WINDOW);
        match self.known {
            None if self.is_ollama => least.checked_next_power_of_two(),
            known => known,
        }
    }

    /// No window that the request may have had is smaller.
    pub fn least(&self, processed: u64) -> u64 {
        processed
            .max(self.model.largest_prompt)
            .min(self.known.unwrap_or(u64::MAX))
    }

    /// The window in which a cut would most easily go unseen.
    pub fn suspects(&self, processed: u64) -> u64 {
        let least = processed
            .max(self.model.largest_prompt)
            .max(MIN_TRAINED_LENGTH);
        let guess = least.checked_next_power_of_two().unwrap_or(least);
        self.known
            .filter(|&known| known >= processed)
            .unwrap_or(guess)
    }

    /// The window whose token cut leaves this count. One that is guessed is at least `least`.
    pub fn cut_to(&self, processed: u64, least: u64) -> Option<u64> {
        let guess = window_cut_to(processed, least);
        match self.known {
            Some(window) if is_left_by_cut(processed, window) => Some(window),
            Some(window) => guess.filter(|&trained| self.is_asked_for && trained < window),
            None => guess.filter(|&window| self.is_ollama && window >= self.model.largest_prompt),
        }
    }

    /// Whether a request that was too long had a smaller window than it asked for.
    pub fn was_clamped(&self, figure: Option<u64>, shape: &Shape) -> bool {
        let whole = shape.whole();
        let would_fit = |asked| {
            whole.opaque == 0 && generous(shape.other_bytes + whole.bytes, whole.wide) < asked
        };
        let asked = if self.is_asked_for { self.known } else { None };
        asked.is_some_and(|asked| figure.map_or_else(|| would_fit(asked), |window| window < asked))
    }
}
