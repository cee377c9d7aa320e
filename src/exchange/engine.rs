use super::admission::Admission;
use super::bound::BoundConversations;
use super::options::RequestOptions;
use super::policy::Policy;
use super::window::Ledger;
use crate::base::reason::Reason;
use crate::observe::detector::Detector;
use crate::rewrite::{Rewriter, Targets};
use crate::wire::{self, Route, ServerKind};
use std::sync::Arc;

/// What is to be done to requests. Clones share what it knows.
#[derive(Clone, Debug)]
pub(crate) struct Engine {
    pub rewriter: Option<Rewriter>,
    pub targets: Targets,
    pub detector: Option<Detector>,
    /// Its detector serves the window alone, and its verdicts go nowhere.
    pub only_grows: bool,
    pub ledger: Arc<Ledger>,
    pub bound: Arc<BoundConversations>,
}

impl Engine {
    pub fn new(rewriter: Option<Rewriter>, detector: Option<Detector>) -> Self {
        Self {
            rewriter,
            targets: Targets::ALL,
            detector,
            only_grows: false,
            ledger: Arc::default(),
            bound: Arc::default(),
        }
    }

    /// Looks at a request's head.
    pub fn admit<'h>(
        &self,
        options: RequestOptions,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) -> Admission {
        let policy = self.policy(&options);
        let settings = policy.reading_settings();
        let route = if options.bypass {
            Err(Reason::Bypassed)
        } else {
            settings.admit(method, url, headers)
        };
        let errors = route.as_ref().map_or_else(
            |_| wire::errors_for(url, settings.named_format(url)),
            Route::errors,
        );
        let kind = route
            .as_ref()
            .map(|route| route.server_kind(policy.settings.server));
        // A gateway's URL does not name its upstream, and a layer that only grows is put before an Ollama.
        let may_ask_any =
            policy.settings.server.is_none() && (self.only_grows || url.starts_with('/'));
        let may_ask = (may_ask_any || kind != Ok(ServerKind::Other)) && !options.is_guarded_outside;
        Admission {
            ollama_url: wire::ollama_server(url)
                .filter(|_| may_ask)
                .map(str::to_owned),
            ledger: Arc::clone(&self.ledger),
            bound: Arc::clone(&self.bound),
            route: route.map(|route| route.scoped(options.scope)),
            errors,
            policy,
        }
    }

    fn policy(&self, options: &RequestOptions) -> Policy {
        let own = options.rewriter.as_ref();
        let layers = [
            self.detector.as_ref().map(Detector::shared_settings),
            self.rewriter.as_ref().map(|rewriter| &rewriter.settings),
        ];
        let mut all = own
            .map(|own| &own.settings)
            .into_iter()
            .chain(layers.into_iter().flatten());
        // A rewriter that is no tenant's says nothing of a layer that only grows.
        let is_own_ruling = !self.only_grows || options.tenants_detector.is_some();
        let ruling = all
            .clone()
            .nth(usize::from(own.is_some() && !is_own_ruling));
        Policy {
            rewriter: self
                .rewriter
                .as_ref()
                .map(|usual| own.unwrap_or(usual).clone()),
            targets: self.targets,
            detector: self
                .detector
                .as_ref()
                .map(|usual| match &options.tenants_detector {
                    Some(tenants) if !self.only_grows => tenants.clone(),
                    _ => usual.clone(),
                }),
            settings: ruling.cloned().unwrap_or_default(),
            is_dry_run: options.dry_run || all.any(|settings| settings.dry_run),
            is_disabled: own
                .into_iter()
                .chain(&self.rewriter)
                .any(Rewriter::is_disabled)
                || self.detector.as_ref().is_some_and(Detector::is_disabled),
            only_grows: self.only_grows,
            tag: options.tag.clone(),
        }
    }
}
