use super::ledger::Ledger;
use crate::exchange::options::RequestOptions;
use crate::observe::cut::Detector;
use crate::wire::{Route, Surface};
use std::sync::Arc;

/// What all requests share. Clones share it too.
#[derive(Clone)]
pub(crate) struct Grower {
    pub(super) largest_window: u64,
    pub(super) detector: Detector,
    pub(super) ledger: Arc<Ledger>,
}

/// A request whose head says that its window can grow.
#[derive(Clone)]
pub(crate) struct GrowthTarget {
    pub(super) grower: Grower,
    pub(super) route: Route,
    pub(super) surface: Surface,
    /// The URL before the route.
    pub(super) server: String,
}

impl Grower {
    /// `None` unless the detector's settings have `grow_window`, and let requests change.
    pub fn new(detector: Detector) -> Option<Self> {
        let settings = detector.settings();
        let may_change = !settings.dry_run && !detector.is_disabled();
        Some(Self {
            largest_window: settings.grow_window.filter(|_| may_change)?,
            detector,
            ledger: Arc::default(),
        })
    }

    pub fn admit<'h>(
        &self,
        options: &RequestOptions,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) -> Option<GrowthTarget> {
        let (surface, server) = Surface::of(url)?;
        let route = self.detector.settings().admit(method, url, headers).ok()?;
        let is_own_dry_run = options
            .rewriter
            .as_ref()
            .is_some_and(|own| own.settings().dry_run);
        let may_change =
            !options.bypass && !options.dry_run && !is_own_dry_run && route.sealed().is_none();
        may_change.then(|| GrowthTarget {
            grower: self.clone(),
            route: route.scoped(options.scope.clone()),
            surface,
            server: server.to_owned(),
        })
    }
}

impl GrowthTarget {
    pub fn body_limit(&self) -> usize {
        self.grower.detector.settings().body_limit()
    }

    #[cfg(feature = "capi")]
    pub fn is_own_api(&self) -> bool {
        self.surface == Surface::Own
    }
}

impl std::fmt::Debug for Grower {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Grower")
            .field("largest_window", &self.largest_window)
            .finish_non_exhaustive()
    }
}
