use super::ledger::Ledger;
use crate::exchange::options::RequestOptions;
use crate::observe::detector::Detector;
use crate::wire::{Route, Surface};
use std::sync::Arc;

/// What all requests share. Clones share it too.
#[derive(Clone, Debug)]
pub(crate) struct Grower {
    detector: Detector,
    ledger: Arc<Ledger>,
}

/// A request whose head says that its window can grow.
#[derive(Clone)]
pub(crate) struct GrowthTarget {
    pub(super) detector: Detector,
    pub(super) ledger: Arc<Ledger>,
    pub(super) largest_window: u64,
    /// The server's window, as the user has stated it.
    pub(super) stated_window: Option<u64>,
    pub(super) route: Route,
    pub(super) surface: Surface,
    /// The URL before the route.
    pub(super) server: String,
}

impl Grower {
    pub fn new(detector: Detector) -> Self {
        Self {
            detector,
            ledger: Arc::default(),
        }
    }

    /// `None` unless the settings have `grow_window`, and this request may change.
    pub fn admit<'h>(
        &self,
        options: &RequestOptions,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) -> Option<GrowthTarget> {
        let settings = options
            .detector
            .as_ref()
            .unwrap_or(&self.detector)
            .settings();
        let largest_window = settings.grow_window?;
        let (surface, server) = Surface::of(url)?;
        let route = settings.admit(method, url, headers).ok()?;
        let is_own_dry_run = options
            .rewriter
            .as_ref()
            .is_some_and(|own| own.settings().dry_run);
        let is_dry_run = settings.dry_run || options.dry_run || is_own_dry_run;
        let may_change = !is_dry_run
            && !options.bypass
            && !self.detector.is_disabled()
            && route.sealed().is_none();
        may_change.then(|| GrowthTarget {
            detector: self.detector.clone(),
            ledger: Arc::clone(&self.ledger),
            largest_window,
            stated_window: settings.stated_window(),
            route: route.scoped(options.scope.clone()),
            surface,
            server: server.to_owned(),
        })
    }
}

impl GrowthTarget {
    pub fn body_limit(&self) -> usize {
        self.detector.settings().body_limit()
    }

    #[cfg(feature = "capi")]
    pub fn is_own_api(&self) -> bool {
        self.surface == Surface::Own
    }
}
