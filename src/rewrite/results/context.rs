//! All that a rule may know of a result besides its text: the profile, its call, and the results before it.

use super::earlier::Earlier;
use super::guard::{self, CallFacts, Classed, LineClass, LineRuns, TextClass};
use super::table;
use crate::base::reason::Reason;
use crate::settings::profile::ProfileSpec;
use crate::settings::rules::Rules;

/// What the rules know besides a result's text.
#[derive(Clone, Copy)]
pub(crate) struct ResultContext<'c> {
    pub spec: &'c ProfileSpec,
    /// What the call does with files, or `None` if file text is not guarded.
    pub call: Option<CallFacts>,
    /// An output schema describes the result.
    pub is_declared: bool,
    /// What references may point to.
    pub earlier: Option<&'c Earlier<'c>>,
}

impl<'c> ResultContext<'c> {
    pub fn new(spec: &'c ProfileSpec) -> Self {
        Self {
            spec,
            call: None,
            is_declared: false,
            earlier: None,
        }
    }

    pub(super) fn classify(&self, text: &str) -> Result<Classed, Reason> {
        guard::classify(self.call, self.is_declared && self.spec.keeps_facts, text)
    }

    /// The rules that are on, and may change such a text.
    pub(super) fn rules_for(&self, class: TextClass) -> Rules {
        table::reaching(self.spec.rules, class)
    }

    /// The text's lines by class. Without the guard, all are free.
    pub(super) fn line_runs<'t>(&self, text: &'t str) -> LineRuns<'t> {
        if self.call.is_some() {
            LineRuns::of(text)
        } else {
            LineRuns::whole(text, LineClass::Free)
        }
    }
}
