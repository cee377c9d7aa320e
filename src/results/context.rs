use super::earlier::Earlier;
use super::guard::{Access, CallFacts, LineClass, Stretches};
use crate::profile::ProfileSpec;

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

    pub(super) fn access(&self) -> Option<Access> {
        self.call.map(|call| call.access)
    }

    /// The text's lines by class. Without the guard, all are free.
    pub(super) fn stretches<'t>(&self, text: &'t str) -> Stretches<'t> {
        if self.call.is_some() {
            Stretches::of(text)
        } else {
            Stretches::whole(text, LineClass::Free)
        }
    }
}
