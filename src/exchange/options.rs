use crate::observe::detector::Detector;
use crate::rewrite::Rewriter;
use crate::settings::Settings;
use std::panic::{RefUnwindSafe, UnwindSafe};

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
    pub(crate) rewriter: Option<Rewriter>,
    pub(crate) detector: Option<Detector>,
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
    pub fn bypass(self) -> Self {
        Self {
            bypass: true,
            ..self
        }
    }

    /// Reports what would change, and changes nothing.
    pub fn dry_run(self) -> Self {
        Self {
            dry_run: true,
            ..self
        }
    }

    /// Uses this rewriter instead of the layer's. What its settings state, such as a window or a
    /// dry run, holds for cut detection too. Keep to one rewriter for a whole conversation.
    pub fn rewriter(self, rewriter: Rewriter) -> Self {
        Self {
            rewriter: Some(rewriter),
            ..self
        }
    }

    /// Uses this detector instead of the layer's, with its settings, its floor and what it remembers.
    pub fn detector(self, detector: Detector) -> Self {
        Self {
            detector: Some(detector),
            ..self
        }
    }

    /// Uses these settings, whole, in place of those of every layer: a tenant's, say. They come with a
    /// detector of their own, so make the options once for a tenant, and clone them for each request.
    pub fn settings(self, settings: impl Into<Settings>) -> Self {
        let settings = settings.into();
        self.rewriter(Rewriter::new(settings.clone()))
            .detector(Detector::new(settings))
    }

    /// Compares this request, for cut detection, only with others of the same scope: a tenant, say.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self {
            scope: scope.into(),
            ..self
        }
    }

    /// A text of the caller's own, which comes back in what the layers report.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        Self {
            tag: Some(tag.into()),
            ..self
        }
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
