//! What a caller can say about one request.

use super::config::{Config, Job};
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// A request extension that steers the layers for one request.
///
/// ```
/// use promptpress::RequestOptions;
///
/// let request = http::Request::post("/v1/messages").extension(RequestOptions::new().tag("job-7").dry_run());
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct RequestOptions {
    pub(crate) bypass: bool,
    pub(crate) dry_run: bool,
    /// Set by `FailOnCutLayer::with_api_errors`.
    pub(crate) fail_on_cut: bool,
    pub(crate) rewriter: Option<Rewriter>,
    pub(crate) tenant: Option<Arc<Config>>,
    pub(crate) tag: Option<String>,
    pub(crate) scope: String,
}

// A detector only remembers whole entries, so a panic leaves nothing half done in it.
impl UnwindSafe for RequestOptions {}
impl RefUnwindSafe for RequestOptions {}

impl RequestOptions {
    /// Options that change nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Neither reads nor changes the request.
    pub fn bypass(mut self) -> Self {
        self.bypass = true;
        self
    }

    /// Reports what would change, and changes nothing.
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    /// Uses this rewriter's rules in place of the layer's. All other settings stay the layer's, such as the window
    /// and the cache markers. Keep to one rewriter for a whole conversation.
    pub fn rewriter(mut self, rewriter: Rewriter) -> Self {
        self.rewriter = Some(rewriter);
        self
    }

    /// Uses these settings, whole, in place of those of every layer: a tenant's, say. They come with a
    /// detector of their own, so make the options once for a tenant, and clone them for each request.
    pub fn settings(mut self, settings: impl Into<Settings>) -> Self {
        self.tenant = Some(Arc::new(Config::new(&settings.into(), Job::All)));
        self.rewriter = None;
        self
    }

    /// Compares this request, for cut detection, only with others of the same scope: a tenant, say.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scope = scope.into();
        self
    }

    /// A text of the caller's own, which comes back in what the layers report.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tag = Some(tag.into());
        self
    }
}

/// Leaves out the scope, which may be made from a credential.
impl std::fmt::Debug for RequestOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("RequestOptions");
        fields
            .field("bypass", &self.bypass)
            .field("dry_run", &self.dry_run)
            .field("tag", &self.tag)
            .finish_non_exhaustive()
    }
}
