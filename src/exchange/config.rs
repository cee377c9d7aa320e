//! What holds for a request, resolved once from the settings.
//!
//! A layer makes its `Config` when it is built. A request's options may change a copy of it. Every later step asks
//! only that copy, so no two steps can disagree about a dry run, a limit or the window.

use crate::base::reason::Reason;
use crate::cut::Detector;
use crate::rewrite::{Rewriter, Targets};
use crate::settings::{FoldMessages, OnOverflow, Routes, Settings};
use crate::wire::{Purpose, Route, Server, ServerKind};
use std::sync::Arc;

/// The part of the work that a layer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Job {
    All,
    Schemas,
    Results,
    /// Both of those.
    #[cfg_attr(
        not(all(feature = "reqwest-middleware", target_arch = "wasm32")),
        expect(dead_code, reason = "it is for a client that hides its responses")
    )]
    Rewrite,
    /// All but rewriting.
    Watch,
    /// What a local model needs: the window, and the repair of messages.
    Window,
}

impl Job {
    fn rewrites(self) -> bool {
        matches!(
            self,
            Self::All | Self::Schemas | Self::Results | Self::Rewrite
        )
    }

    fn watches(self) -> bool {
        matches!(self, Self::All | Self::Watch | Self::Window)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Config {
    /// `None` if nothing is rewritten.
    pub rules: Option<Rewriter>,
    pub targets: Targets,
    /// Remembers earlier exchanges, and counts tokens. `None` if nothing is watched.
    pub detector: Option<Detector>,

    pub routes: Arc<Routes>,
    pub body_limit: usize,
    pub refuse_oversize: bool,
    pub server: Option<Server>,
    /// `grow_window` is stated, which hints at an Ollama even to a layer that grows nothing.
    pub expects_ollama: bool,

    pub stated_window: Option<u64>,
    pub on_overflow: OnOverflow,
    pub fold_messages: FoldMessages,
    /// A server may be asked what it is, also where cuts are allowed.
    pub asks_server: bool,
    pub ask_for_usage: bool,
    pub watch_cache: bool,
    pub markers: bool,
    pub fail_on_cut: bool,

    pub dry_run: bool,
    /// By `PROMPTPRESS_DISABLE`.
    pub is_disabled: bool,
}

impl Config {
    /// What the settings say, as yet without rules or a detector.
    pub fn stated(settings: &Settings) -> Self {
        Self {
            rules: None,
            targets: Targets::ALL,
            detector: None,
            routes: Arc::new(settings.routes.clone()),
            body_limit: settings.body_limit(),
            refuse_oversize: settings.refuse_oversize,
            server: settings.server,
            expects_ollama: settings.grow_window.is_some(),
            stated_window: settings.stated_window(),
            on_overflow: settings.on_overflow(),
            fold_messages: settings.folding(),
            asks_server: settings.asks_server || settings.folding() == FoldMessages::Auto,
            ask_for_usage: settings.ask_for_usage,
            watch_cache: settings.watch_cache == Some(true) || settings.mark_cache,
            markers: settings.mark_cache,
            fail_on_cut: settings.fail_on_cut,
            dry_run: settings.dry_run,
            is_disabled: false,
        }
    }

    /// With the rules and the new detector that the job takes.
    pub fn new(settings: &Settings, job: Job) -> Self {
        let mut config = Self::stated(settings);
        if job.rewrites() {
            config = config.with_rules(Rewriter::new(settings.clone()));
        }
        if job.watches() {
            config = config.with_detector(Detector::new(settings.clone()));
        }
        config.limited_to(job)
    }

    /// Replaces only the rules. A dry run holds wherever it is set.
    pub fn with_rules(mut self, rules: Rewriter) -> Self {
        self.dry_run |= rules.settings().dry_run;
        self.is_disabled |= rules.is_disabled();
        self.rules = Some(rules);
        self
    }

    /// Replaces only the memory, and how tokens are counted.
    pub fn with_detector(mut self, detector: Detector) -> Self {
        self.dry_run |= detector.settings().dry_run;
        self.is_disabled |= detector.is_disabled();
        self.detector = Some(detector);
        self
    }

    /// Without what belongs to other jobs.
    pub fn limited_to(mut self, job: Job) -> Self {
        self.targets = match job {
            Job::Schemas => Targets::SCHEMAS,
            Job::Results => Targets::RESULTS,
            Job::All | Job::Rewrite | Job::Watch | Job::Window => Targets::ALL,
        };
        if !job.rewrites() {
            self.rules = None;
            self.refuse_oversize = false;
        }
        if !job.watches() {
            self.detector = None;
            self.stated_window = None;
            self.on_overflow = OnOverflow::Allow;
            self.fold_messages = FoldMessages::Never;
            self.fail_on_cut = false;
        }
        if !job.watches() || job == Job::Window {
            self.ask_for_usage = false;
            self.watch_cache = false;
            self.markers = false;
        }
        self
    }

    /// The names of the settings beyond the rules that `wanted` states, and that don't hold here.
    pub fn unmet(&self, wanted: &Settings) -> Vec<&'static str> {
        let folds_otherwise = wanted
            .fold_messages
            .is_some_and(|fold| fold != self.fold_messages);
        let wanted = Self::stated(wanted);
        let unstated = Self::stated(&Settings::new());
        macro_rules! is_unmet {
            ($field:ident) => {
                wanted.$field != unstated.$field && wanted.$field != self.$field
            };
        }
        let overflow_setting = match wanted.on_overflow {
            OnOverflow::Grow(_) => "grow_window",
            OnOverflow::Allow | OnOverflow::Refuse => "prevent_cut",
        };
        let settings = [
            ("routes", is_unmet!(routes)),
            ("max_body_bytes", is_unmet!(body_limit)),
            ("refuse_oversize", is_unmet!(refuse_oversize)),
            ("server", is_unmet!(server)),
            ("window", is_unmet!(stated_window)),
            (overflow_setting, is_unmet!(on_overflow)),
            ("fold_messages", folds_otherwise),
            ("ask_for_usage", is_unmet!(ask_for_usage)),
            ("watch_cache", is_unmet!(watch_cache) && !wanted.markers),
            ("mark_cache", is_unmet!(markers)),
            ("fail_on_cut", is_unmet!(fail_on_cut)),
        ];
        let unmet = settings.into_iter().filter(|&(_, is_unmet)| is_unmet);
        unmet.map(|(name, _)| name).collect()
    }

    pub fn changes_nothing(&self) -> bool {
        self.dry_run || self.is_disabled
    }

    /// Why no body on this route is rewritten, if so.
    pub fn skip_reason(&self, route: &Route) -> Option<Reason> {
        if matches!(route.purpose, Purpose::Embed | Purpose::Complete) {
            Some(Reason::UnknownRoute)
        } else if self.is_disabled {
            Some(Reason::Disabled)
        } else {
            route.is_signed().then_some(Reason::Signed)
        }
    }

    /// Whether the server can be trusted to show the model every message, so that a result may refer to an earlier one.
    pub fn keeps_history(&self, route: &Route) -> bool {
        // A gateway's URL does not tell where the request goes, so there the settings are all that we know.
        let may_hide_ollama = self.expects_ollama && !route.has_host() && self.server.is_none();
        match route.server_kind(self.server) {
            ServerKind::Ollama | ServerKind::Unidentified => false,
            ServerKind::LlamaServer | ServerKind::Other => !may_hide_ollama,
        }
    }

    /// Whether fields such as `truncate`, and cache markers, may be added to the request.
    pub fn may_edit_fields(&self, route: &Route) -> bool {
        self.detector.is_some() && !self.changes_nothing() && !route.is_signed()
    }

    pub fn forbids_cuts(&self) -> bool {
        self.on_overflow != OnOverflow::Allow
    }

    pub fn watches_cache(&self, route: &Route) -> bool {
        self.watch_cache && route.purpose != Purpose::Embed
    }

    pub fn marks_cache(&self, route: &Route) -> bool {
        self.markers && self.may_edit_fields(route)
    }

    /// Whether the settings show that the user counts on verdicts.
    pub fn asks_for_protection(&self) -> bool {
        self.forbids_cuts()
            || self.fold_messages != FoldMessages::Never
            || self.fail_on_cut
            || self.ask_for_usage
            || self.stated_window.is_some()
    }
}

/// Logs one warning, if there are settings that have no effect where they were given.
#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
pub(crate) fn warn_of_ignored(place: &str, settings: &[&str], cure: &str) {
    #[cfg(feature = "tracing")]
    if !settings.is_empty() {
        tracing::warn!(target: "promptpress", "{place} ignores {}. {cure}", settings.join(", "));
    }
}
