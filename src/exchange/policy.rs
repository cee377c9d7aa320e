//! The settings and a request's own options, merged. Later steps ask only this about dry runs,
//! limits and the window.

use crate::base::reason::Reason;
use crate::observe::cut::Stated;
use crate::observe::detector::Detector;
use crate::rewrite::{Rewriter, Targets};
use crate::wire::{Aim, Format, Purpose, Route, Server};

pub(super) struct Policy {
    pub rewriting: Option<Rewriting>,
    pub watching: Option<Watching>,
    pub tag: Option<String>,
}

impl Policy {
    pub fn route<'h>(
        &self,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) -> Result<Route, Reason> {
        Route::admit(
            method,
            url,
            headers,
            self.named_format(url),
            self.body_limit(),
        )
    }

    pub fn named_format(&self, url: &str) -> Option<Format> {
        match (&self.rewriting, &self.watching) {
            (Some(rewriting), _) => rewriting.rewriter.settings().named_format(url),
            (None, Some(watching)) => watching.named_format(url),
            (None, None) => None,
        }
    }

    /// The most bytes of a body that are buffered.
    pub fn body_limit(&self) -> usize {
        match (&self.rewriting, &self.watching) {
            (Some(rewriting), _) => rewriting.body_limit(),
            (None, Some(watching)) => watching.body_limit,
            (None, None) => 0,
        }
    }
}

pub(super) struct Rewriting {
    pub rewriter: Rewriter,
    pub targets: Targets,
    pub dry_run: bool,
}

impl Rewriting {
    pub fn new(rewriter: Rewriter, targets: Targets, dry_run: bool) -> Self {
        Self {
            dry_run: dry_run || rewriter.settings().dry_run,
            rewriter,
            targets,
        }
    }

    pub fn body_limit(&self) -> usize {
        self.rewriter.settings().body_limit()
    }

    /// Why no body on this route is rewritten, if so.
    pub fn obstacle(&self, route: &Route) -> Option<Reason> {
        if route.purpose == Purpose::Embed {
            Some(Reason::UnknownRoute)
        } else if self.rewriter.is_disabled() {
            Some(Reason::Disabled)
        } else {
            route.sealed()
        }
    }

    /// Whether a request that is passed over for this reason must not be sent.
    pub fn refuses(&self, reason: Reason) -> bool {
        let is_in_effect = !self.dry_run && !self.rewriter.is_disabled();
        is_in_effect && reason == Reason::TooLarge && self.rewriter.settings().refuse_oversize
    }
}

pub(super) struct Watching {
    pub detector: Detector,
    pub stated: Stated,
    pub body_limit: usize,
    pub may_amend: bool,
    ask_for_usage: bool,
    prevent_cut: bool,
    grows_window: bool,
    /// It only serves a growing window, so it gives no notices and leaves the cache alone.
    pub is_inner: bool,
    /// The request's own rewriter.
    own: Option<Rewriter>,
}

impl Watching {
    pub fn new(detector: Detector) -> Self {
        let settings = detector.settings();
        Self {
            stated: Stated {
                server: settings.server.unwrap_or_default(),
                window: settings.stated_window(),
                given_window: None,
            },
            body_limit: settings.body_limit(),
            may_amend: !settings.dry_run && !detector.is_disabled(),
            ask_for_usage: settings.ask_for_usage,
            prevent_cut: settings.prevent_cut,
            grows_window: settings.grow_window.is_some(),
            is_inner: false,
            own: None,
            detector,
        }
    }

    /// For one attempt of a growing window.
    pub fn for_growth(detector: Detector, window: Option<u64>) -> Self {
        let watching = Self::new(detector);
        Self {
            stated: Stated {
                server: Server::Ollama,
                given_window: window,
                ..watching.stated
            },
            ask_for_usage: true,
            prevent_cut: false,
            is_inner: true,
            ..watching
        }
    }

    /// What a request's own rewriter states goes before the detector's settings.
    pub fn follow(&mut self, own: &Rewriter) {
        let settings = own.settings();
        self.stated.server = settings.server.unwrap_or(self.stated.server);
        self.stated.window = settings.stated_window().or(self.stated.window);
        self.body_limit = settings.stated_body_limit().unwrap_or(self.body_limit);
        self.ask_for_usage |= settings.ask_for_usage;
        self.prevent_cut |= settings.prevent_cut;
        self.own = Some(own.clone());
    }

    fn named_format(&self, url: &str) -> Option<Format> {
        let own = self
            .own
            .as_ref()
            .and_then(|own| own.settings().named_format(url));
        own.or_else(|| self.detector.settings().named_format(url))
    }

    /// Whether the user counts on `prevent_cut` where it does nothing.
    pub fn cannot_prevent_cut(&self, route: &Route) -> bool {
        self.prevent_cut && !self.grows_window && !route.api().offers(Aim::PreventCut)
    }

    pub fn expects_growth(&self) -> bool {
        self.grows_window && self.may_amend
    }

    /// Whether the settings show that the user counts on verdicts.
    pub fn asks_for_protection(&self) -> bool {
        self.prevent_cut || self.grows_window || self.ask_for_usage || self.stated.window.is_some()
    }

    /// Whether requests on this route are amended to this end.
    pub fn amends(&self, route: &Route, aim: Aim) -> bool {
        let is_wanted = match aim {
            Aim::AskForUsage => self.ask_for_usage,
            Aim::PreventCut => self.prevent_cut,
        };
        is_wanted && self.may_amend && route.sealed().is_none()
    }
}
