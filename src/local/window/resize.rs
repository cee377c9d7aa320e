//! Gets a window for a request: by `num_ctx` or a derived model, and by loading the model with it.

use super::start::Start;
use super::target::Target;
use crate::base::notice::Notice;
use crate::local::io::SideCalls;
use crate::local::lock::ChoosingGuard;
use crate::local::runner::LoadError;
use crate::wire::{RunnerSize, SetWindowBy};

/// A window, and how the request gets it.
pub(super) struct Window {
    pub tokens: u64,
    /// `None` if it gets it as it is.
    pub set_by: Option<SetWindowBy>,
}

impl Window {
    /// What a call of ours states, to get the same runner as the request.
    pub fn size(&self) -> RunnerSize {
        RunnerSize {
            window: self.set_by.is_some().then_some(self.tokens),
            batch: None,
        }
    }
}

/// Why this request can't have a larger window.
pub(super) enum Obstacle {
    CannotDerive { status: u16 },
    DoesNotLoad { window: u64, error: String },
}

impl Obstacle {
    pub fn rules_out(&self, tokens: u64) -> bool {
        match self {
            Self::CannotDerive { .. } => true,
            Self::DoesNotLoad { window, .. } => tokens >= *window,
        }
    }

    /// The end of a sentence which says that the window can't grow.
    pub fn as_cause(&self) -> String {
        match self {
            Self::CannotDerive { status } => {
                format!(", since no larger model could be derived (status {status})")
            }
            Self::DoesNotLoad { window, error } => {
                format!(", since the model does not load with {window}: {error}")
            }
        }
    }
}

pub(super) struct Resizer<'io, Io> {
    pub target: Target<'io, Io>,
    pub obstacle: Option<Obstacle>,
}

impl<'io, Io: SideCalls> Resizer<'io, Io> {
    pub fn new(target: Target<'io, Io>) -> Self {
        Self {
            target,
            obstacle: None,
        }
    }

    /// `None` if the server does not tell its own window.
    pub async fn window_at(&mut self, guard: &ChoosingGuard, start: Start) -> Option<Window> {
        let kept = match start {
            Start::Loaded(tokens) => self.way_to(guard, tokens).await,
            Start::GrownBefore(tokens) => self.grow_to(guard, tokens).await,
            Start::Own | Start::Creeping | Start::Default => None,
        };
        match kept {
            Some(window) => Some(window),
            None => self.default_window(guard).await,
        }
    }

    /// The model that a call of ours names, to get the same runner as the request.
    pub fn model_for<'w>(&'w self, window: &'w Window) -> &'w str {
        match &window.set_by {
            Some(SetWindowBy::DerivedModel(name)) => name,
            _ => &self.target.model.listed.name,
        }
    }

    /// The window that the request gets as it is. Only a load tells the server's own, and it is the load that the
    /// request would have made.
    async fn default_window(&self, guard: &ChoosingGuard) -> Option<Window> {
        let tokens = match self.known_default(guard) {
            Some(tokens) => tokens,
            None => self.load_default(guard).await?,
        };
        Some(Window {
            tokens,
            set_by: None,
        })
    }

    fn known_default(&self, guard: &ChoosingGuard) -> Option<u64> {
        let servers = guard.with_facts(|facts| facts.default_window);
        self.target.own_window().or(servers)
    }

    async fn load_default(&self, guard: &ChoosingGuard) -> Option<u64> {
        let runner = self.target.runner(guard);
        let default = runner.load(RunnerSize::default()).await.ok()??.window;
        // The server may have been given a larger window since the model grew.
        guard.with_facts(|facts| {
            facts.default_window = Some(default);
            facts.last_default_window = Some(default);
            if facts.grown.window <= Some(default) {
                facts.grown = RunnerSize::default();
            }
        });
        let derived = self.target.derived();
        derived.remove_where(|window| window <= default).await;
        Some(default)
    }

    /// The last resort before a refusal: the server's own window may be over the limit.
    pub async fn default_above(&self, guard: &ChoosingGuard, tokens: u64) -> Option<Window> {
        if tokens >= self.target.trained_length {
            return None;
        }
        let default = self.default_window(guard).await;
        default.filter(|default| default.tokens > tokens)
    }

    /// Loads nothing. `None` if it takes a model that can't be derived.
    async fn way_to(&mut self, guard: &ChoosingGuard, tokens: u64) -> Option<Window> {
        let set_by = if self.known_default(guard) == Some(tokens) {
            None
        } else if self.target.request.route.is_ollamas() {
            Some(SetWindowBy::NumCtx(tokens))
        } else {
            match self.target.derived().name_for(tokens).await {
                Ok(name) => Some(SetWindowBy::DerivedModel(name)),
                Err(status) => {
                    self.target.ollama.io.warn(Notice::CannotDerive);
                    self.obstacle = Some(Obstacle::CannotDerive { status });
                    return None;
                }
            }
        };
        Some(Window { tokens, set_by })
    }

    /// `None` if that window can't be had, or is given up.
    pub async fn grow_to(&mut self, guard: &ChoosingGuard, tokens: u64) -> Option<Window> {
        let window = self.way_to(guard, tokens).await?;
        let (before, memory) = guard.with_facts(|facts| (facts.loaded, facts.memory));
        let was_on_gpu = before.is_some_and(|before| before.is_on_gpu);
        let runner = self.target.runner(guard);
        match runner.load(window.size()).await {
            Err(LoadError::Failed(error)) => {
                self.obstacle = Some(Obstacle::DoesNotLoad {
                    window: tokens,
                    error,
                });
            }
            // A model that is partly on the CPU is many times slower. Where memory is tight, no smaller step is left.
            Ok(Some(loaded)) if was_on_gpu && !loaded.is_on_gpu && !memory.is_tight() => {}
            // After another failure the request goes with this window all the same, and gets the server's own answer.
            Ok(_) | Err(LoadError::Unanswered) => {
                runner.assume_loaded(tokens);
                guard.with_facts(|facts| facts.grown = window.size());
                // Ollama's own routes need no derived model, but the next process learns the window from it.
                if !self.target.keeps_on_sight(tokens) {
                    let _ = self.target.derived().name_for(tokens).await;
                }
                return Some(window);
            }
        }
        self.give_up(guard, tokens).await;
        None
    }

    async fn give_up(&self, guard: &ChoosingGuard, tokens: u64) {
        guard.with_facts(|facts| {
            facts.memory.record_too_large(tokens);
            if facts.grown.window >= Some(tokens) {
                facts.grown = RunnerSize::default();
            }
        });
        // It would lead the next process straight to this window.
        let derived = self.target.derived();
        derived.remove_where(|window| window >= tokens).await;
    }

    /// Loads the window unless it is loaded, and tells whether that has not failed.
    pub async fn have_loaded(&self, guard: &ChoosingGuard, window: &Window) -> bool {
        if guard.with_facts(|facts| facts.loaded_window()) == Some(window.tokens) {
            return true;
        }
        let runner = self.target.runner(guard);
        let outcome = runner.load(window.size()).await;
        // If it has failed, the request will try again, and get the server's error.
        runner.assume_loaded(window.tokens);
        !matches!(outcome, Err(LoadError::Failed(_)))
    }
}
