//! A request with the model that it goes to, and its turn at that model.

use super::choice::{Fit, WindowChoice};
use super::request::WindowRequest;
use crate::local::derived::DerivedModels;
use crate::local::lock::{ChoosingGuard, SendingGuard};
use crate::local::ollama::{Model, Ollama};
use crate::local::runner::Runner;
use crate::wire::{RunnerOptions, ServerKind};

pub(super) struct Target<'io, Io> {
    pub request: WindowRequest,
    pub ollama: Ollama<'io, Io>,
    pub model: Model,
    pub options: RunnerOptions,
    /// Ollama lowers any window to this.
    pub trained_length: u64,
}

impl<'io, Io> Target<'io, Io> {
    /// The limit, within the trained length.
    pub fn large_window(&self) -> u64 {
        self.request.limit().min(self.trained_length)
    }

    /// Whether a loaded window is kept with no derived model to show that it is ours: the large one, on Ollama's own
    /// routes. At the trained length it may be a larger default that Ollama has lowered, and stating that loads it anew.
    pub fn keeps_on_sight(&self, window: u64) -> bool {
        let is_large = window == self.large_window();
        is_large && window < self.trained_length && self.request.route.is_ollamas()
    }

    /// The `num_ctx` of the request, or else of the model.
    pub fn own_window(&self) -> Option<u64> {
        let own = self.request.fields.own_window.or(self.model.info.window);
        own.map(|own| own.min(self.trained_length))
    }

    pub fn runner<'a>(&'a self, guard: &'a ChoosingGuard) -> Runner<'a, 'io, Io> {
        Runner {
            ollama: &self.ollama,
            model: &self.model,
            options: &self.options,
            guard,
        }
    }

    pub fn derived(&self) -> DerivedModels<'_, 'io, Io> {
        DerivedModels {
            ollama: &self.ollama,
            base: &self.model,
        }
    }

    /// A choice that sets no window.
    pub fn choice(&self, fit: Fit, window: Option<u64>) -> WindowChoice {
        WindowChoice {
            server: ServerKind::Ollama,
            is_asked_ollama: true,
            fit,
            window,
            digest: self.model.listed.digest_hash(),
            ..WindowChoice::default()
        }
    }
}

/// Where a request stands between two calls for its next window.
#[derive(Default)]
pub(super) enum Stage<Tried> {
    Unsent(ChoosingGuard),
    /// It has left with this window. Ollama may yet refuse it.
    Sent(SendingGuard, Tried),
    /// There is no further window to try.
    #[default]
    Over,
}
