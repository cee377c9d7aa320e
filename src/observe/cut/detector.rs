use super::floor::Floor;
use super::rule::{self, Background, Stated};
use super::shape::Shape;
use super::shape_reader::ShapeReader;
use super::store::Store;
use super::verdict::{Outcome, Verdict};
use crate::doubt::Doubt;
use crate::reason::Reason;
use crate::response::{Ending, Usage};
use crate::settings::{self, Settings};
use crate::wire::{Route, Server};
use std::fmt;
use std::sync::Arc;

/// Judges exchanges, and keeps the anchors of their conversations. Clones share them, also between
/// threads.
#[derive(Clone)]
pub struct Detector {
    state: Arc<DetectorState>,
    floor: Option<Arc<dyn Floor>>,
}

struct DetectorState {
    settings: Settings,
    is_disabled: bool,
    store: Store,
}

impl Detector {
    /// A detector that has seen nothing yet.
    pub fn new(settings: Settings) -> Self {
        let state = DetectorState {
            store: Store::new(settings.anchor_bytes()),
            is_disabled: settings::is_switched_off(),
            settings,
        };
        Self {
            state: Arc::new(state),
            floor: None,
        }
    }

    /// Uses a floor of your own instead of the built-in one. It must hold for every model that is
    /// asked.
    #[must_use]
    pub fn with_floor(self, floor: impl Floor + 'static) -> Self {
        Self {
            floor: Some(Arc::new(floor)),
            ..self
        }
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.state.settings
    }

    /// Reads a request's shape with this detector's floor.
    pub fn shape(&self, route: &Route, body: &[u8]) -> Result<Shape, Reason> {
        if body.len() > self.settings().body_limit() {
            return Err(Reason::TooLarge);
        }
        self.shape_reader().read(route, body)
    }

    /// Whether `PROMPTPRESS_DISABLE` was set when it was built. It judges all the same.
    pub(crate) fn is_disabled(&self) -> bool {
        self.state.is_disabled
    }

    pub(crate) fn shape_reader(&self) -> ShapeReader {
        ShapeReader::new(self.floor.clone())
    }

    /// Judges one exchange, and keeps its anchor.
    pub(crate) fn judge(
        &self,
        shape: Result<&Shape, Doubt>,
        ending: Ending,
        stated: Stated,
    ) -> Verdict {
        let unjudged = |outcome| match shape {
            Ok(shape) => rule::about(shape, outcome, stated),
            Err(_) => Verdict::new(outcome),
        };
        match (ending, shape) {
            (Ending::Overflow { prompt, window }, _) => {
                let verdict = unjudged(Outcome::Overflow);
                Verdict {
                    expected: prompt,
                    window: window.or(verdict.window),
                    ..verdict
                }
            }
            (Ending::Usage(usage), Err(doubt)) => Verdict {
                processed: Some(usage.processed),
                ..unjudged(Outcome::Unknown(doubt))
            },
            (_, Err(doubt)) | (Ending::Unknown(doubt), _) => unjudged(Outcome::Unknown(doubt)),
            (Ending::Usage(usage), Ok(shape)) => self.judge_usage(shape, usage, stated),
        }
    }

    fn judge_usage(&self, shape: &Shape, usage: Usage, mut stated: Stated) -> Verdict {
        let store = &self.state.store;
        if usage.is_ollama {
            stated.server = Server::Ollama;
        }
        let background = Background {
            stated,
            model: store.recall(shape),
        };
        // The sum of several passes can't be compared with another request's size.
        if usage.is_sum {
            return rule::decide(shape, None, usage.processed, background).0;
        }
        let earlier = store.find(shape, usage.served);
        let (verdict, trend) = rule::decide(shape, earlier.as_ref(), usage.processed, background);
        store.remember(shape, usage.served, &verdict, trend, background.model);
        verdict
    }
}

impl Default for Detector {
    fn default() -> Self {
        Self::new(Settings::new())
    }
}

impl fmt::Debug for Detector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Detector")
            .field("settings", self.settings())
            .finish_non_exhaustive()
    }
}
