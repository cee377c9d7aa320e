//! The handle for rewriting: settings, with their profile's rules worked out once.

use crate::base::reason::Reason;
use crate::settings::profile::ProfileSpec;
use crate::settings::rules::Rule;
use crate::settings::{self, Settings};
use std::sync::Arc;

/// Rewrites requests, results and schemas by one set of [`Settings`].
///
/// It keeps no state, is cheap to clone, and can be shared between threads.
#[derive(Clone, Debug)]
pub struct Rewriter {
    settings: Arc<Settings>,
    pub(super) spec: ProfileSpec,
    /// For some model, the strings of structured results count as texts.
    pub(super) may_edit_fields: bool,
    is_disabled: bool,
}

impl Rewriter {
    /// Takes [`Settings`] or a [`Profile`](crate::Profile). If `PROMPTPRESS_DISABLE=1` is set now, the
    /// rewriter changes nothing.
    pub fn new(settings: impl Into<Settings>) -> Self {
        let settings = settings.into();
        let may_edit_fields = settings.all_specs().any(|spec| !spec.keeps_facts);
        Self {
            spec: settings.spec(),
            may_edit_fields,
            settings: Arc::new(settings),
            is_disabled: settings::is_switched_off(),
        }
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.is_disabled
    }

    /// Fails if the tool's schema and results are to be left alone.
    pub(super) fn admit_tool(&self, name: &str) -> Result<(), Reason> {
        if self.is_disabled {
            Err(Reason::Disabled)
        } else if self.settings.leaves(name) {
            Err(Reason::Excluded)
        } else {
            Ok(())
        }
    }

    /// Whether file text is held back in this tool's results.
    pub(super) fn guards(&self, spec: &ProfileSpec, tool: &str) -> bool {
        spec.rules.has(Rule::FileGuard) && !self.settings.always_compacts(tool)
    }
}

impl Default for Rewriter {
    fn default() -> Self {
        Self::new(Settings::new())
    }
}
