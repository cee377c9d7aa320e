//! What holds for one request. Later steps ask only this about dry runs, limits and the window.

use crate::base::reason::Reason;
use crate::observe::detector::Detector;
use crate::rewrite::{Rewriter, Targets};
use crate::settings::Settings;
use crate::wire::{FieldEdits, Purpose, Route, ServerKind};
use std::sync::Arc;

pub(super) struct Policy {
    pub rewriter: Option<Rewriter>,
    pub targets: Targets,
    pub detector: Option<Detector>,
    /// For all but the rules: the request's own, or else the detector's.
    pub settings: Arc<Settings>,
    /// Wherever it is set.
    pub is_dry_run: bool,
    pub is_disabled: bool,
    pub only_grows: bool,
    pub tag: Option<String>,
}

impl Policy {
    /// For a rewriter or a detector that is called directly.
    pub fn direct(settings: &Arc<Settings>, is_disabled: bool) -> Self {
        Self {
            rewriter: None,
            targets: Targets::ALL,
            detector: None,
            settings: Arc::clone(settings),
            is_dry_run: settings.dry_run,
            is_disabled,
            only_grows: false,
            tag: None,
        }
    }

    /// The settings that say which requests are read, and up to which size.
    pub fn reading_settings(&self) -> &Settings {
        self.rewriter
            .as_ref()
            .map_or(&self.settings, Rewriter::settings)
    }

    pub fn changes_nothing(&self) -> bool {
        self.is_dry_run || self.is_disabled
    }

    /// Why no body on this route is rewritten, if so.
    pub fn obstacle(&self, route: &Route) -> Option<Reason> {
        if matches!(route.purpose, Purpose::Embed | Purpose::Complete) {
            Some(Reason::UnknownRoute)
        } else if self.is_disabled {
            Some(Reason::Disabled)
        } else {
            route.sealed()
        }
    }

    pub fn may_edit_fields(&self, route: &Route) -> bool {
        self.detector.is_some() && !self.changes_nothing() && route.sealed().is_none()
    }

    /// How far a window may grow, if no prompt may be cut. At 0, it stays the server's own.
    pub fn largest_window(&self) -> Option<u64> {
        self.settings
            .grow_window
            .or(self.settings.prevent_cut.then_some(0))
    }

    /// The edits that need no word from the server.
    pub fn field_edits(&self, route: &Route, server: ServerKind) -> FieldEdits {
        let may_edit = self.may_edit_fields(route);
        FieldEdits {
            asks_for_usage: may_edit
                && (self.settings.ask_for_usage || server == ServerKind::Ollama),
            forbids_cut: may_edit && self.largest_window().is_some(),
            carrier: None,
        }
    }

    pub fn watches_cache(&self, route: &Route) -> bool {
        (self.settings.watch_cache == Some(true) || self.settings.mark_cache)
            && !self.only_grows
            && route.purpose != Purpose::Embed
    }

    pub fn marks_cache(&self, route: &Route) -> bool {
        self.settings.mark_cache && self.may_edit_fields(route)
    }

    /// Whether the settings show that the user counts on verdicts.
    pub fn asks_for_protection(&self) -> bool {
        self.largest_window().is_some()
            || self.settings.ask_for_usage
            || self.settings.stated_window().is_some()
    }
}
