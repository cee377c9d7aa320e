//! The runner on which a request starts, for a call of ours that comes before its window is chosen. On any other runner,
//! that call would cost a load.

use super::resize::Resizer;
use super::start::start;
use super::target::Target;
use crate::local::identify::OllamaModel;
use crate::local::io::SideCalls;
use crate::local::lock::ChoosingGuard;
use crate::local::request::LocalRequest;
use crate::wire::RunnerSize;

pub(crate) struct FirstRunner {
    /// What the call must state to get it.
    pub model: String,
    pub size: RunnerSize,
    _turn: Option<ChoosingGuard>,
}

impl FirstRunner {
    /// `None` if the model does not load.
    pub async fn load(
        io: &impl SideCalls,
        request: &LocalRequest,
        found: &OllamaModel,
    ) -> Option<Self> {
        let mut first = Self {
            model: found.listed.name.clone(),
            size: RunnerSize::default(),
            _turn: None,
        };
        let Ok(target) = Target::new(io, request.clone(), found).await else {
            return Some(first);
        };
        let guard = target.ollama.take_turn(&target.model).await;
        target.runner(&guard).look().await;
        let start = start(&target, &guard).await;
        let mut resizer = Resizer::new(target);
        if let Some(window) = resizer.window_at(&guard, start).await {
            if !resizer.have_loaded(&guard, &window).await {
                return None;
            }
            first.model = resizer.model_for(&window).to_owned();
            first.size = window.size();
        }
        first._turn = Some(guard);
        Some(first)
    }
}
