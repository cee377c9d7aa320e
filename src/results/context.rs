use super::earlier::Earlier;
use super::guard::{Access, LineClass, Stretches};
use crate::profile::ProfileSpec;

/// What the rules know besides a result's text.
#[derive(Clone, Copy)]
pub(crate) struct ResultContext<'c> {
    pub spec: &'c ProfileSpec,
    /// What the call does with files, or `None` if file text is not guarded.
    pub access: Option<Access>,
    /// An output schema describes the result.
    pub is_declared: bool,
    /// What references may point to.
    pub earlier: Option<&'c Earlier<'c>>,
}

impl<'c> ResultContext<'c> {
    pub fn new(spec: &'c ProfileSpec) -> Self {
        Self {
            spec,
            access: None,
            is_declared: false,
            earlier: None,
        }
    }

    /// The text's lines by class. Without the guard, all are free.
    pub(super) fn stretches<'t>(&self, text: &'t str) -> Stretches<'t> {
        if self.access.is_some() {
            Stretches::of(text)
        } else {
            Stretches::whole(text, LineClass::Free)
        }
    }
}
