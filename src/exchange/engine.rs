//! What outlives a request: a layer's config, and what it has learned of servers and conversations.

use super::admission::Admission;
use super::bound::BoundConversations;
use super::config::{Config, Job, warn_of_ignored};
use super::offload::Offload;
use super::options::RequestOptions;
use crate::base::reason::Reason;
use crate::local::KnownServers;
use crate::wire::{self, Route, ServerKind, ServerUrl};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Clones share what it has learned.
#[derive(Clone, Debug)]
pub(crate) struct Engine {
    pub config: Config,
    pub job: Job,
    pub offload: Option<Offload>,
    pub servers: Arc<KnownServers>,
    pub bound: Arc<BoundConversations>,
    /// Of settings that are ignored for a request, such as those of its own rewriter.
    pub has_warned: Arc<AtomicBool>,
}

impl Engine {
    pub fn new(config: Config, job: Job) -> Self {
        Self {
            config,
            job,
            offload: None,
            servers: Arc::default(),
            bound: Arc::default(),
            has_warned: Arc::default(),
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
        let config = self.config_for(&options);
        let route = if options.bypass {
            Err(Reason::Bypassed)
        } else {
            config.routes.admit(method, url, headers, config.body_limit)
        };
        let errors = route.as_ref().map_or_else(
            |_| wire::errors_for(url, config.routes.named_format(url)),
            Route::errors,
        );
        let may_be_local = route.as_ref().is_ok_and(|route| {
            let is_unnamed = !route.has_host() && config.server.is_none();
            is_unnamed || route.server_kind(config.server) != ServerKind::Other
        });
        Admission {
            server_url: may_be_local.then(|| ServerUrl::of_request(url)).flatten(),
            servers: Arc::clone(&self.servers),
            bound: Arc::clone(&self.bound),
            route: route.map(|route| route.scoped(options.scope)),
            offload: self.offload.clone(),
            errors,
            config,
            tag: options.tag,
        }
    }

    /// A tenant's config replaces the layer's, and a request's rewriter replaces the rules of either.
    fn config_for(&self, options: &RequestOptions) -> Config {
        let mut config = options.tenant.as_deref().unwrap_or(&self.config).clone();
        config.dry_run |= self.config.dry_run || options.dry_run;
        config.fail_on_cut |= options.fail_on_cut;
        config.is_disabled |= self.config.is_disabled;
        if let Some(rules) = &options.rewriter {
            if self.config.rules.is_some() && !self.has_warned.load(Ordering::Relaxed) {
                let ignored = config.unmet(rules.settings());
                if !ignored.is_empty() && !self.has_warned.swap(true, Ordering::Relaxed) {
                    let cure = "Set them on the layer, or use RequestOptions::settings";
                    warn_of_ignored("RequestOptions::rewriter", &ignored, cure);
                }
            }
            config = config.with_rules(rules.clone());
        }
        config.limited_to(self.job)
    }
}
