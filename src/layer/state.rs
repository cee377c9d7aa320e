//! What a layer shares with its services: its engine, and the caller's hooks.

use crate::cut::Verdict;
use crate::exchange::{Config, Engine, Job, warn_of_ignored};
use crate::rewrite::Report;
use crate::settings::Settings;
use std::fmt;
use std::sync::Arc;

pub(super) type Hook<T> = Arc<dyn Fn(&T) + Send + Sync>;

#[derive(Clone)]
pub(super) struct LayerState {
    pub engine: Engine,
    pub on_report: Option<Hook<Report>>,
    pub on_verdict: Option<Hook<Verdict>>,
}

impl LayerState {
    /// Warns of the settings that the layer of this name can't obey.
    pub fn new(name: &str, settings: &Settings, job: Job) -> Self {
        let config = Config::new(settings, job);
        let mut ignored = config.unmet(settings);
        if config.rules.is_none() && settings.states_rules() {
            ignored.push("the profile and the rules");
        }
        warn_of_ignored(name, &ignored, "PromptPressLayer obeys every setting");
        Self {
            engine: Engine::new(config, job),
            on_report: None,
            on_verdict: None,
        }
    }
}

impl fmt::Debug for LayerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.fmt(f)
    }
}
