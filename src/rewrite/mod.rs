//! A request in, bytes and a report out; and the same rules for one result or one tool.

mod calls;
#[cfg(feature = "cli")]
pub mod inspect;
mod item;
mod reading;
mod report;
mod request;
mod sources;

pub use item::{Compacted, Minified, ToolCall, compact, minify_schema};
pub use report::{Report, Tally};
pub use request::Rewritten;
pub(crate) use request::Work;

use crate::rules::Rules;
use crate::settings::{self, Settings};
use std::sync::Arc;

/// Rewrites requests, results and schemas by one set of [`Settings`].
///
/// It keeps no state, is cheap to clone, and can be shared between threads.
#[derive(Clone, Debug)]
pub struct Rewriter {
    settings: Arc<Settings>,
    rules: Rules,
    disabled: bool,
}

impl Rewriter {
    /// Takes [`Settings`] or a [`Profile`](crate::Profile). If `PROMPTPRESS_DISABLE=1` is set now, the
    /// rewriter changes nothing.
    pub fn new(settings: impl Into<Settings>) -> Self {
        let settings = settings.into();
        Self {
            rules: settings.rules(),
            settings: Arc::new(settings),
            disabled: settings::is_switched_off(),
        }
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }
}

impl Default for Rewriter {
    fn default() -> Self {
        Self::new(Settings::new())
    }
}
