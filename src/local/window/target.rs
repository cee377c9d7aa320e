//! A request with the model that it goes to, and its turn at that model.

use super::choice::{Fit, SendAsIs, WindowChoice};
use crate::local::derived::DerivedModels;
use crate::local::identify::OllamaModel;
use crate::local::io::SideCalls;
use crate::local::lock::{ChoosingGuard, SendingGuard};
use crate::local::ollama::{Model, Ollama};
use crate::local::request::LocalRequest;
use crate::local::runner::Runner;
use crate::wire::{RunnerOptions, ServerKind};

pub(super) struct Target<'io, Io> {
    pub request: LocalRequest,
    pub ollama: Ollama<'io, Io>,
    pub model: Model,
    pub options: RunnerOptions,
    /// Ollama lowers any window to this.
    pub trained_length: u64,
}

impl<'io, Io: SideCalls> Target<'io, Io> {
    /// Fails for a model that has no window for us to choose.
    pub async fn new(
        io: &'io Io,
        request: LocalRequest,
        found: &OllamaModel,
    ) -> Result<Self, SendAsIs> {
        if found.listed.is_never_cut() {
            return Err(SendAsIs::with(Fit::NeverCut));
        }
        let ollama = Ollama::new(io, &request, &found.list);
        let model = ollama.describe(found.listed.clone()).await;
        let model = model.ok_or_else(|| request.with_unknown_window())?;
        match model.info.trained_length {
            _ if model.info.is_never_cut => Err(SendAsIs::with(Fit::NeverCut)),
            None => Err(SendAsIs::with(Fit::LeftAlone)),
            Some(trained_length) => Ok(Self {
                request,
                ollama,
                model,
                options: found.options.clone(),
                trained_length,
            }),
        }
    }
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
