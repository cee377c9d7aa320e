use super::offload::Offload;
use crate::exchange::Engine;
use crate::observe::cut::Verdict;
use crate::rewrite::Report;
use std::fmt;
use std::sync::Arc;

pub(super) type Hook<T> = Arc<dyn Fn(&T) + Send + Sync>;

/// What a layer shares with its services.
#[derive(Clone)]
pub(super) struct LayerState {
    pub engine: Engine,
    pub on_report: Option<Hook<Report>>,
    pub on_verdict: Option<Hook<Verdict>>,
    pub offload: Option<Offload>,
}

impl fmt::Debug for LayerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.fmt(f)
    }
}
