//! Little memory: which window comes next, once a larger one has failed to load or has pushed the model off the GPU.

use serde::{Deserialize, Serialize};

/// Whether a model gets the large window at once.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) enum Memory {
    /// It does.
    #[default]
    Ample,
    /// Its window doubles instead.
    Tight {
        /// The least window that was too large, if this process has seen one.
        too_large: Option<u64>,
    },
}

impl Memory {
    pub fn is_tight(self) -> bool {
        matches!(self, Self::Tight { .. })
    }

    fn too_large(self) -> Option<u64> {
        match self {
            Self::Ample => None,
            Self::Tight { too_large } => too_large,
        }
    }

    /// `None` if `window` is no smaller than the large one.
    pub fn window_after(self, window: u64, large: u64) -> Option<u64> {
        let doubled = window.saturating_add(1).checked_next_power_of_two();
        let next = match (self, doubled) {
            (Self::Tight { .. }, Some(doubled)) => doubled.min(large),
            _ => large,
        };
        (next > window).then_some(next)
    }

    /// Such a window is tried again only to avoid a refusal.
    pub fn was_too_large(self, window: u64) -> bool {
        self.too_large().is_some_and(|least| window >= least)
    }

    pub fn record_too_large(&mut self, window: u64) {
        let least = self.too_large().map_or(window, |least| least.min(window));
        *self = Self::Tight {
            too_large: Some(least),
        };
    }

    /// A derived model below the large window shows that an earlier process found memory tight.
    pub fn record_derived(&mut self, largest_derived: Option<u64>, large: u64) {
        if largest_derived.is_some_and(|window| window < large) {
            *self = Self::Tight {
                too_large: self.too_large(),
            };
        }
    }
}
